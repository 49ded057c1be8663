"""The `paper` preset's candidates and their matches (Ivanov et al. 2010, sections 3.2.2 and 3.2.3)."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import faiss
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.descriptors import UNIT_LENGTH
from tagweave.domain.local_features import LocalFeatures
from tagweave.domain.matches import Candidate, Matches
from tagweave.index.generation import Generation
from tagweave.index.paper_weights import TreeWeights, matching_scores, weigh_tree
from tagweave.index.search import is_small
from tagweave.index.tree import Turn
from tagweave.index.vocabulary import ReadFeatures


@dataclass(frozen=True)
class PaperOptions:
    max_image_score: float = 1.99  # T_I
    max_feature_distance: float = 0.4  # T_F, between descriptors of unit length


class PaperIndex:
    def __init__(self, read: ReadFeatures, turn: Turn, options: PaperOptions | None = None) -> None:
        self._read = read
        self._turn = turn
        self._options = options or PaperOptions()
        # The latest scope of each generation that is still in use.
        self._weights: WeakKeyDictionary[Generation, tuple[NDArray[np.bool_], TreeWeights]] = WeakKeyDictionary()

    def search(
        self, generation: Generation, in_scope: NDArray[np.bool_], descriptors: NDArray[np.uint8], skip: int, limit: int
    ) -> list[Candidate]:
        """Up to `limit` of the pictures within T_I, after the best `skip`. A match weighs its feature's IDF."""
        searched = in_scope & generation.live
        if not searched.any() or not len(descriptors):
            return []
        with self._turn():
            rows, idf = self._ranked(generation, searched, descriptors)
        candidates = []
        for row in rows[skip : skip + limit].tolist():
            picture = generation.picture(row)
            features = self._read(picture.image)
            with self._turn():
                matches = match_features(descriptors, idf, features, self._options.max_feature_distance)
            candidates.append(Candidate(picture.key, picture.image, matches))
        return candidates

    def _ranked(
        self, generation: Generation, searched: NDArray[np.bool_], descriptors: NDArray[np.uint8]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The candidates' rows, best first, and the IDF of each query feature."""
        if generation.vocabulary is None or is_small(generation.feature_counts[searched]):
            return np.flatnonzero(searched), np.ones(len(descriptors))
        tree, segments = generation.vocabulary.tree, generation.inverted_files
        cached = self._weights.get(generation)
        if cached is None or not np.array_equal(cached[0], searched):
            cached = self._weights[generation] = searched, weigh_tree(tree.first_child, segments, searched)
        words = tree.nearest_words(descriptors, 1)[:, 0]
        scores = matching_scores(tree.first_child, segments, cached[1], words)
        rows = np.flatnonzero(searched & (scores <= self._options.max_image_score))
        return rows[np.argsort(scores[rows], kind="stable")], cached[1].idf[words]


def match_features(
    descriptors: NDArray[np.uint8], idf: NDArray[np.float64], picture: LocalFeatures | None, max_distance: float
) -> Matches:
    """Each query feature with its nearest in the picture, if that is within T_F."""
    if not picture:
        return Matches(np.empty(0, np.int32), np.empty((0, 4), np.float32), np.empty(0, np.float32))
    squared, nearest = faiss.knn(descriptors.astype(np.float32), picture.descriptors.astype(np.float32), 1)
    kept = np.flatnonzero((squared[:, 0] <= (max_distance * UNIT_LENGTH) ** 2) & (idf > 0))
    return Matches(kept.astype(np.int32), picture.keypoints[nearest[kept, 0]], idf[kept].astype(np.float32))
