"""Which pictures a search may return."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.internal.v1 import index_pb2
from tagweave.runtime import wire


@dataclass(frozen=True)
class Scope:
    """The pictures to search, as of one change to their library."""

    library: str
    change_number: int
    allowed_keys: frozenset[int] | None = None  # None allows all
    excluded_keys: frozenset[int] = frozenset()

    def without(self, keys: Collection[int]) -> "Scope":
        return replace(self, excluded_keys=self.excluded_keys.union(keys))

    def request(self, limit: int, descriptors: NDArray[np.uint8] | None = None) -> index_pb2.SearchRequest:
        return index_pb2.SearchRequest(
            library=self.library,
            change_number=self.change_number,
            descriptors=None if descriptors is None else wire.array_message(descriptors),
            allowed=None if self.allowed_keys is None else _key_set(self.allowed_keys),
            excluded=_key_set(self.excluded_keys),
            limit=limit,
        )


def _key_set(keys: frozenset[int]) -> index_pb2.KeySet:
    numbers = np.fromiter(keys, np.int64, len(keys))
    bitmap = np.zeros(numbers.max(initial=0) // 8 + 1, np.uint8)
    np.bitwise_or.at(bitmap, numbers // 8, (1 << numbers % 8).astype(np.uint8))
    return index_pb2.KeySet(bitmap=zlib.compress(bitmap.tobytes(), 1))
