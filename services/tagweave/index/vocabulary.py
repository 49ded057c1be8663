"""What a generation learns from its library: the tree and the codes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tagweave.domain.images import StoredImage
from tagweave.domain.local_features import IndexedFeatures
from tagweave.index.codes import Quantiser, train_quantiser
from tagweave.index.tree import Turn, VocabularyTree, train_tree

# Gives None for a picture that has been deleted.
ReadFeatures = Callable[[StoredImage], IndexedFeatures | None]


@dataclass(frozen=True)
class TrainingOptions:
    postings_a_word: int = 64  # when trained; four times as many by the next training
    # Past this many features, words and their lists each grow as the root. The centres take 128 bytes a word.
    large_library: int = 1_000_000
    samples_a_word: int = 16  # enough to place a centre
    min_sample: int = 20_000  # a young library is used whole
    max_sample: int = 4_000_000  # 512 MB; past it, inverted lists grow instead of the tree
    max_pictures: int = 20_000  # read for the sample


@dataclass(frozen=True)
class Picture:
    key: int
    image: StoredImage
    feature_count: int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tree: VocabularyTree
    quantiser: Quantiser


def train_vocabulary(
    pictures: Sequence[Picture], read: ReadFeatures, turn: Turn, options: TrainingOptions
) -> Vocabulary:
    total = sum(picture.feature_count for picture in pictures)
    postings_a_word = options.postings_a_word * math.sqrt(max(total / options.large_library, 1))
    wanted = total * options.samples_a_word / postings_a_word
    wanted = min(max(wanted, options.min_sample), options.max_sample)
    chosen = pictures[:: math.ceil(len(pictures) / options.max_pictures)]
    share = min(wanted / max(sum(picture.feature_count for picture in chosen), 1), 1)
    random = np.random.default_rng(0)
    sample = np.zeros((math.ceil(wanted) + len(chosen), 128), np.uint8)
    filled = 0
    for picture in chosen:
        if features := read(picture.image):
            with turn():
                rows = random.permutation(len(features))[: math.ceil(picture.feature_count * share)]
                sample[filled : filled + len(rows)] = features.descriptors[rows]
                filled += len(rows)
    with turn():
        # Equal descriptors cannot be split, and a thousand copies of one should not draw centres from the rest.
        digests = sample[: max(filled, 1)].view(np.uint64) @ (random.integers(2**62, size=16, dtype=np.uint64) | 1)
        sample = sample[random.permutation(np.unique(digests, return_index=True)[1])]
    leaf_size = max(options.samples_a_word, postings_a_word * share * len(chosen) / len(pictures))
    return Vocabulary(train_tree(sample, leaf_size, turn), train_quantiser(sample, turn))
