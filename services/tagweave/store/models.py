"""The parts of a library's trained models, each under its content hash: in memory, else in Redis, else in storage."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from tagweave.domain.errors import DataLoss, Unavailable
from tagweave.domain.photos.images import library_folder
from tagweave.store.blobs.storage import Blobs, MissingBlob
from tagweave.store.cache.memory import MemoryTier
from tagweave.store.cache.shared import RedisCache, content_hash

Part = TypeVar("Part")

RETIRED_SECONDS = 20  # how often a replica looks for versions that it caches and storage no longer has

_IDLE_SECONDS = 600  # after which a part leaves memory
_SUFFIX = ".safetensors"
_LOADING_LOCKS = 64


@dataclass(frozen=True)
class ModelFiles:
    """One library's parts in storage."""

    blobs: Blobs
    library: str

    def write(self, data: bytes) -> str:
        """Returns the content hash. A part that is already there is left alone, unless it is damaged."""
        digest = content_hash(data)
        if not self.holds(digest):
            self.blobs.write(self._key(digest), data)
        return digest

    def read(self, digest: str) -> bytes:
        with suppress(MissingBlob):
            data = self.blobs.read(self._key(digest))
            if content_hash(data) == digest:
                return data
        raise DataLoss("the trained model's stored data is gone or damaged")

    def holds(self, digest: str) -> bool:
        """Whether the part is there, and whole."""
        with suppress(DataLoss):
            self.read(digest)
            return True
        return False

    def exists(self, digest: str) -> bool:
        return self.blobs.exists(self._key(digest))

    def digests(self) -> list[str]:
        return [name.removesuffix(_SUFFIX) for name in self.blobs.names(self._folder)]

    def delete(self, digest: str) -> None:
        self.blobs.delete(self._key(digest))

    @property
    def _folder(self) -> str:
        return f"{library_folder(self.library)}/models"

    def _key(self, digest: str) -> str:
        return f"{self._folder}/{digest}{_SUFFIX}"


class ModelStore:
    """A part is cached under the version that it was read for, and leaves with that version's manifest."""

    def __init__(self, blobs: Blobs, cache: RedisCache, memory_bytes: int) -> None:
        self._blobs = blobs
        self._cache = cache
        self._memory: MemoryTier[Any] = MemoryTier(memory_bytes)
        self._loading = [threading.Lock() for _ in range(_LOADING_LOCKS)]

    def files(self, library: str) -> ModelFiles:
        return ModelFiles(self._blobs, library)

    def read(self, library: str, digest: str, parse: Callable[[bytes], Part], version: str = "") -> Part:
        """A manifest or a codebook is its own `version`.

        The parsed part is shared between calls, and must not be changed. It may state its size as `nbytes`.
        """
        version = version or digest
        # Calls that want the same large part wait for one copy of it.
        with self._loading[hash(digest) % _LOADING_LOCKS]:
            part: Part | None = self._memory.get(f"{library}/{version}", digest)
            if part is None:
                data = self._cache.get(library, version, digest)
                if data is None:
                    data = self.files(library).read(digest)
                    self._cache.put(library, version, digest, data)
                part = parse(data)
                self._memory.put(f"{library}/{version}", digest, part, getattr(part, "nbytes", len(data)))
            return part

    def forget(self, library: str, kept_versions: Collection[str] = ()) -> None:
        """From this process and from Redis. `Unavailable` if Redis may still hold some."""
        for owner, version in self._held():
            if owner == library and version not in kept_versions:
                self._memory.forget(f"{library}/{version}")
        self._cache.forget(library, lambda version: version not in kept_versions)

    def forget_retired(self) -> None:
        """No call reaches every replica, so each finds out from storage what has been deleted."""
        self._memory.forget_idle(_IDLE_SECONDS)
        for library, version in self._held():
            if not self.files(library).exists(version):
                self._memory.forget(f"{library}/{version}")
                with suppress(Unavailable):  # a call that outlasted the pruning may have put a part back
                    self._cache.forget(library, version.__eq__)

    def _held(self) -> list[list[str]]:
        return [name.split("/") for name in self._memory.libraries()]
