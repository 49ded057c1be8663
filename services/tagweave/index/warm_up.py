"""Compiles the index's kernels, or loads them from Numba's cache, before the first call needs them."""

from contextlib import nullcontext

import numpy as np

from tagweave.contexts.words.detections import WORD_BOXES
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import CODE_WORDS, TOKEN_WIDTH
from tagweave.domain.vision.local_features import IndexedFeatures
from tagweave.index.quantisation.quantiser import Picture, Sample, TrainingOptions, train_quantiser
from tagweave.index.retrieval.binary_codes import most_alike
from tagweave.index.retrieval.paper_weights import count_holders
from tagweave.index.retrieval.ranking import RankingOptions, shortlist
from tagweave.index.retrieval.scan import ScanOptions, WordLists, limit_visits, merge_neighbours, scan_inverted_files
from tagweave.index.retrieval.text_similarity import level_products
from tagweave.index.storage.generation import Generation
from tagweave.index.storage.segment import encode


def warm_up() -> None:
    descriptors = np.random.default_rng(0).integers(90, size=(128, 128), dtype=np.uint8)
    features = IndexedFeatures(
        np.ones((len(descriptors), 4), np.float32), descriptors, np.zeros((1, CODE_WORDS), np.uint64)
    )
    picture = Picture(1, StoredImage("warm-up", 2, 2), len(features))
    quantiser = train_quantiser(Sample.of([picture]), lambda _: features, nullcontext, TrainingOptions())
    encoded = [encode(picture, features, quantiser)]
    generation = Generation(quantiser=quantiser).adding(encoded).adding(encoded)  # the second time is a merge
    neighbours = scan_inverted_files(generation, generation.live, descriptors, 2, ScanOptions())
    shortlist(generation, descriptors, neighbours, 1, RankingOptions())
    lists, words = WordLists(generation), quantiser.tree.nearest_words(descriptors, 2)
    longest = int(limit_visits(words, lists.lengths(words), 2, 2, ScanOptions()).max())
    merge_neighbours([lists.share(generation.live, descriptors, words, longest, 2)], 2)
    most_alike(generation, generation.live, np.ones(TOKEN_WIDTH, np.float32), 1, lambda _: features, nullcontext)
    count_holders(quantiser.tree.first_child, generation.inverted_files, generation.live)
    level_products(np.zeros((1, WORD_BOXES, 1), np.uint8), np.zeros(2, np.float32))
