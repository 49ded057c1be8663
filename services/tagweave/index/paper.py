"""The `paper` preset's candidates and their matches (Ivanov et al. 2010, sections 3.2.2 and 3.2.3)."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.descriptors import UNIT_LENGTH
from tagweave.domain.matches import Candidate, Matches
from tagweave.index.generation import Generation
from tagweave.index.paper_weights import TreeWeights, matching_scores, shared_nodes, weigh_tree
from tagweave.index.search import is_small
from tagweave.index.tree import Turn, VocabularyTree
from tagweave.index.vocabulary import ReadFeatures

_PATHS = 3  # tried to find a feature's one word, as when a picture is filed


@dataclass(frozen=True)
class PaperOptions:
    max_image_score: float = 1.98  # T_I, out of 2. Loose: a small object hardly moves its photo's vector
    max_feature_distance: float = 0.45  # T_F, between descriptors of unit length


class PaperIndex:
    def __init__(self, read: ReadFeatures, turn: Turn, options: PaperOptions | None = None) -> None:
        self._read = read
        self._turn = turn
        self._options = options or PaperOptions()
        # For the latest scope of each generation that is still in use.
        self._cache: WeakKeyDictionary[Generation, tuple[NDArray[np.bool_], TreeWeights]] = WeakKeyDictionary()

    def search(
        self, generation: Generation, in_scope: NDArray[np.bool_], descriptors: NDArray[np.uint8], skip: int, limit: int
    ) -> list[Candidate]:
        """Up to `limit` of the pictures within T_I, after the best `skip`. A match's weight is its vote.

        A handful of pictures has no tree, or no meaningful IDF. All of them are candidates, and a match has one vote.
        """
        searched = in_scope & generation.live
        if not searched.any() or not len(descriptors):
            return []
        rows, tree = np.flatnonzero(searched), None
        if generation.vocabulary is not None and not is_small(generation.feature_counts[searched]):
            tree = generation.vocabulary.tree
            with self._turn():
                weights, words = self._weights(generation, tree, searched), _words(tree, descriptors)
                scores = matching_scores(tree.first_child, generation.inverted_files, weights, words)
            rows = rows[scores[rows] <= self._options.max_image_score]
            rows = rows[np.argsort(scores[rows], kind="stable")]
        candidates = []
        for row in rows[skip : skip + limit].tolist():
            picture = generation.picture(row)
            # A picture that has just been deleted keeps its place, so that a short page is the last.
            matches = Matches(np.empty(0, np.int32), np.empty((0, 4), np.float32), np.empty(0, np.float32))
            if stored := self._read(picture.image):
                with self._turn():
                    here, there = match_features(descriptors, stored.descriptors, self._options.max_feature_distance)
                    votes = np.ones(len(here))
                    if tree is not None:
                        their_words = _words(tree, stored.descriptors[there])
                        votes = weights.idf[shared_nodes(tree.first_child, words[here], their_words)]
                cast = votes > 0
                matches = Matches(here[cast], stored.keypoints[there[cast]], votes[cast].astype(np.float32))
            candidates.append(Candidate(picture.key, picture.image, matches))
        return candidates

    def _weights(self, generation: Generation, tree: VocabularyTree, searched: NDArray[np.bool_]) -> TreeWeights:
        cached = self._cache.get(generation)
        if cached is None or not np.array_equal(cached[0], searched):
            weights = weigh_tree(tree.first_child, generation.inverted_files, searched)
            cached = self._cache[generation] = searched, weights
        return cached[1]


def match_features(
    query: NDArray[np.uint8], stored: NDArray[np.uint8], max_distance: float
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Rows of each: a query feature and its nearest stored one, if within T_F. A stored feature is matched once."""
    ours, theirs = query.astype(np.float32), stored.astype(np.float32)
    excess = (-2 * ours) @ theirs.T
    excess += np.square(theirs).sum(axis=1)  # the squared distance, less a constant in each row
    nearest = excess.argmin(axis=1)
    distances = np.linalg.norm(ours - theirs[nearest], axis=1) / UNIT_LENGTH
    closest_first = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= max_distance)]
    there, first = np.unique(nearest[closest_first], return_index=True)
    return closest_first[first].astype(np.int32), there


def _words(tree: VocabularyTree, descriptors: NDArray[np.uint8]) -> NDArray[np.int32]:
    return tree.nearest_words(descriptors, _PATHS)[:, 0]
