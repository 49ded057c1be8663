"""Keeps the stored arrays that searches have lately read.

A recommendation, the propagation that follows it and each search after a review all read much the same pictures.
"""

from functools import cache
from typing import Any

from numpy.typing import NDArray

from tagweave.store.blobs.storage import Blobs
from tagweave.store.cache.memory import MemoryTier

Arrays = dict[str, NDArray[Any]]


class RecentArrays:
    """Callers share what it gives, and must not change it."""

    def __init__(self, blobs: Blobs, max_bytes: int) -> None:
        self._blobs, self._held = blobs, MemoryTier[Arrays](max_bytes)

    def read_arrays(self, key: str) -> Arrays:
        if (arrays := self._held.get("", key)) is None:  # the key names the library
            arrays = self._blobs.read_arrays(key)
            self._held.put("", key, arrays, sum(array.nbytes for array in arrays.values()))
        return arrays

    def sweep(self, idle_seconds: float) -> None:
        """Drops the idle, and those of deleted pictures, which an index that lags may go on naming.

        A remote store is too slow to ask about each picture, so all of its arrays go.
        """
        self._held.forget_idle(idle_seconds)
        is_stored = cache(self._blobs.exists)
        self._held.forget_unless(lambda key: self._blobs.is_local and is_stored(str(key).rpartition("/")[0]))
