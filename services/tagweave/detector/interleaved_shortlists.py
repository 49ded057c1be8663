"""One search of several scopes, in which a large one cannot crowd out a small one."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.search import Shortlists
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.matches import Candidate
from tagweave.domain.vision.meaning import MeaningQuery

Entry = TypeVar("Entry")


def interleaved(rankings: Iterable[Iterable[Entry]]) -> list[Entry]:
    """The first of each, then the second of each, and so on."""
    return [each for each in chain.from_iterable(zip_longest(*rankings)) if each is not None]


@dataclass(frozen=True)
class InterleavedShortlists:
    """The scopes share no picture. They share each shortlist evenly, and one that runs out leaves the others more."""

    scopes: Sequence[Shortlists]

    def by_features(
        self, descriptors: NDArray[np.uint8], limit: int, without: Set[int]
    ) -> Callable[[], list[Candidate]]:
        started = [each.by_features(descriptors, limit, without) for each in self.scopes]
        return lambda: interleaved(wait() for wait in started)[:limit]

    def by_appearance(
        self, direction: NDArray[np.float32], limit: int, without: Set[int]
    ) -> Callable[[], dict[int, StoredImage]]:
        started = [each.by_appearance(direction, limit, without) for each in self.scopes]
        return lambda: dict(interleaved(wait().items() for wait in started)[:limit])

    def by_meaning(self, query: MeaningQuery, without: Set[int]) -> dict[int, StoredImage]:
        return dict(interleaved(each.by_meaning(query, without).items() for each in self.scopes)[: query.limit])
