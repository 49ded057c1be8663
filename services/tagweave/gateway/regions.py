"""The described regions of examples, which are searched for again and again."""

from tagweave.domain.errors import NotFound
from tagweave.gateway.object_search import ObjectSearch, Region
from tagweave.store.catalog.examples import Example
from tagweave.store.memory_tier import MemoryTier

_KEPT = 512


class Regions:
    def __init__(self, search: ObjectSearch) -> None:
        self._search = search
        self._kept: MemoryTier[Region] = MemoryTier(_KEPT)  # each counts as 1

    def of(self, library: str, example: Example) -> Region | None:
        """None if its picture has been deleted. A key is never reused, so no entry goes stale."""
        place = example.key, example.box
        region = self._kept.get(library, place)
        if region is None:
            try:
                region = self._search.describe(example.image, example.box)
            except NotFound:
                return None
            self._kept.put(library, place, region, 1)
        return region

    def forget(self, library: str) -> None:
        self._kept.forget(library)
