"""Keeps the stored arrays that searches have lately read.

A recommendation, the propagation that follows it and each search after a review all read much the same pictures.
"""

from typing import Any

from numpy.typing import NDArray

from tagweave.runtime.clients.stored_features import ArrayBlobs
from tagweave.store.cache.memory import MemoryTier

Arrays = dict[str, NDArray[Any]]


class RecentArrays:
    """Callers share what it gives, and must not change it.

    Use does not prolong an entry's life: an index that lags goes on naming a deleted picture, and a blob may be mended.
    """

    def __init__(self, blobs: ArrayBlobs, max_bytes: int) -> None:
        self._blobs, self._held = blobs, MemoryTier[Arrays](max_bytes)
        self.forget_idle = self._held.forget_idle

    def read_arrays(self, key: str) -> Arrays:
        if (arrays := self._held.get("", key, renew=False)) is None:  # the key names the library
            arrays = self._blobs.read_arrays(key)
            self._held.put("", key, arrays, sum(array.nbytes for array in arrays.values()))
        return arrays
