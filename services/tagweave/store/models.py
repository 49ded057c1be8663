"""The parts of a library's trained models, each under its content hash: in memory, else in Redis, else in storage."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.images import library_folder
from tagweave.store.blobs import Blobs, MissingBlob
from tagweave.store.cache import RedisCache, content_hash
from tagweave.store.memory_tier import MemoryTier

Part = TypeVar("Part")

_SUFFIX = ".safetensors"
_LOADING_LOCKS = 64


class LostModel(FailedPrecondition):
    def __init__(self) -> None:
        super().__init__("the trained model's stored data is gone or damaged; run `tagweave train` again")


class ModelStore:
    def __init__(self, blobs: Blobs, cache: RedisCache, memory_bytes: int) -> None:
        self._blobs = blobs
        self._cache = cache
        self._memory: MemoryTier[Any] = MemoryTier(memory_bytes)
        self._loading = [threading.Lock() for _ in range(_LOADING_LOCKS)]

    def write(self, library: str, data: bytes) -> str:
        """Returns the content hash. A part that is already there is left alone, unless it is damaged."""
        digest = content_hash(data)
        if not self.holds(library, digest):
            self._blobs.write(_key(library, digest), data)
        return digest

    def holds(self, library: str, digest: str) -> bool:
        """Whether storage has the part, and it is whole."""
        return self._stored(library, digest) is not None

    def read(self, library: str, digest: str, parse: Callable[[bytes], Part]) -> Part:
        """The parsed part is shared between calls, and must not be changed. It may state its size as `nbytes`."""
        # Calls that want the same large part wait for one copy of it.
        with self._loading[hash(digest) % _LOADING_LOCKS]:
            part: Part | None = self._memory.get(library, digest)
            if part is None:
                data = self._bytes(library, digest)
                part = parse(data)
                self._memory.put(library, digest, part, getattr(part, "nbytes", len(data)))
            return part

    def keep_only(self, library: str, digests: Collection[str]) -> None:
        for name in self._blobs.names(_folder(library)):
            if name.removesuffix(_SUFFIX) not in digests:
                self._blobs.delete(f"{_folder(library)}/{name}")

    def forget(self, library: str) -> None:
        self._memory.forget(library)
        self._cache.forget(library)

    def _bytes(self, library: str, digest: str) -> bytes:
        data = self._cache.get(library, digest)
        if data is None:
            data = self._stored(library, digest)
            if data is None:
                raise LostModel
            self._cache.put(library, digest, data)
        return data

    def _stored(self, library: str, digest: str) -> bytes | None:
        with suppress(MissingBlob):
            data = self._blobs.read(_key(library, digest))
            if content_hash(data) == digest:
                return data
        return None


def _folder(library: str) -> str:
    return f"{library_folder(library)}/models"


def _key(library: str, digest: str) -> str:
    return f"{_folder(library)}/{digest}{_SUFFIX}"
