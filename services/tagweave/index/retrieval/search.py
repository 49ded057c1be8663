"""One search of one generation."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.matches import Candidate
from tagweave.index.quantisation.quantiser import ReadFeatures
from tagweave.index.quantisation.tree import Turn
from tagweave.index.retrieval.ranking import RankingOptions, shortlist
from tagweave.index.retrieval.scan import ScanOptions, scan_exactly, scan_inverted_files
from tagweave.index.storage.generation import Generation

# Comparing a query with this many descriptors costs about as much as a search of the tree.
_EXACT_FEATURES = 10_000
_READING_COST = 100  # of opening one picture's blob, in descriptors


@dataclass(frozen=True)
class SearchOptions:
    matches: int = 60_000  # shared among the query's features; at 24 bytes each, they fit one message
    max_neighbours: int = 200  # of one feature, however few the query has
    neighbours_a_picture: int = 8  # in a narrow scope: enough for a picture that shows several copies
    scan: ScanOptions = field(default_factory=ScanOptions)
    ranking: RankingOptions = field(default_factory=RankingOptions)

    def neighbours(self, features: int, searched_pictures: int) -> int:
        """Kept for each of a query's features."""
        return min(self.matches // features, self.max_neighbours, self.neighbours_a_picture * (searched_pictures + 1))


def is_small(feature_counts: NDArray[np.int32]) -> bool:
    """Whether pictures with these numbers of features are cheaper to scan exactly."""
    return bool(feature_counts.sum() + _READING_COST * len(feature_counts) <= _EXACT_FEATURES)


def is_few(generation: Generation, searched: NDArray[np.bool_]) -> bool:
    """As `is_small`, without gathering the counts of a large scope."""
    pictures = int(np.count_nonzero(searched))
    return pictures * _READING_COST <= _EXACT_FEATURES and is_small(generation.feature_counts[searched])


def search(
    generation: Generation,
    in_scope: NDArray[np.bool_],
    descriptors: NDArray[np.uint8],
    limit: int,
    read: ReadFeatures,
    turn: Turn,
    options: SearchOptions,
) -> list[Candidate]:
    """`in_scope` has an entry for each of the generation's keys. Other pictures play no part, even in the weights."""
    searched = in_scope & generation.live
    if not searched.any() or not len(descriptors):
        return []
    count = options.neighbours(len(descriptors), int(np.count_nonzero(searched)))
    if generation.quantiser is None or is_few(generation, searched):
        rows = generation.rows_by_key(searched).tolist()
        stored = {row: features for row in rows if (features := read(generation.picture(row).image))}
        if not stored:
            return []
        with turn():
            neighbours = scan_exactly(generation, stored, descriptors, count)
            return shortlist(generation, descriptors, neighbours, limit, options.ranking)
    with turn():
        neighbours = scan_inverted_files(generation, searched, descriptors, count, options.scan)
        return shortlist(generation, descriptors, neighbours, limit, options.ranking)
