"""Immutable files under slash-separated keys."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from tagweave.domain.data_folder import refuse_if_moved
from tagweave.domain.errors import FailedPrecondition, NotFound
from tagweave.domain.files import replacing
from tagweave.store.blobs.arrays import DamagedArrays, unpacked
from tagweave.store.blobs.recent import RecentBlobs

_RECENT_BYTES = 256 * 2**20
_RECENT_SECONDS = 120


class MissingBlob(NotFound):
    pass


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they outlive a power cut."""
    if not folder.is_dir():
        refuse_if_moved(folder)
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def write_durably(path: Path, data: bytes) -> None:
    """Readers see all of the file or none of it, and it is on disk on return."""
    make_folder(path.parent)
    with replacing(path) as file:
        file.write(data)
    sync_folder(path.parent)


class Store(Protocol):
    def write(self, key: str, data: bytes) -> None: ...
    def read(self, key: str) -> bytes: ...  # or FileNotFoundError
    def exists(self, key: str) -> bool: ...
    def names(self, folder: str) -> list[str]: ...
    def delete(self, key: str) -> None: ...
    def delete_folder(self, folder: str) -> None: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def write(self, key: str, data: bytes) -> None:
        with self._in_place():
            write_durably(self._root / key, data)

    def read(self, key: str) -> bytes:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            refuse_if_moved(self._root)
            raise

    def exists(self, key: str) -> bool:
        with self._in_place():
            return (self._root / key).exists()

    def names(self, folder: str) -> list[str]:
        with self._in_place():
            return [path.name for path in (self._root / folder).glob("[!.]*")]

    def delete(self, key: str) -> None:
        with self._in_place():
            (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        with self._in_place():
            while (self._root / folder).exists():
                with suppress(FileNotFoundError):  # another collection took a part of it first
                    shutil.rmtree(self._root / folder)

    @contextmanager
    def _in_place(self) -> Iterator[None]:
        """Afterwards too: a blob that has been moved away must not pass for lost, nor for deleted."""
        refuse_if_moved(self._root)
        try:
            yield
        finally:
            refuse_if_moved(self._root)


@cache
def _bucket(url: str) -> tuple[Store, RecentBlobs]:
    """One client and one cache for each process, however many `Blobs` it makes."""
    from tagweave.store.blobs.s3 import Bucket  # slow to import

    return Bucket(url), RecentBlobs(_RECENT_BYTES, _RECENT_SECONDS)


def _inside(key: str) -> str:
    """Parts of keys come from the catalog, which may have come from a backup."""
    if any(part in ("", ".", "..") for part in key.split("/")):
        raise FailedPrecondition(f"{key!r} is not the key of a blob")
    return key


class Blobs:
    """In a folder, or at s3://BUCKET/PREFIX. Keys are made by the services, never from a caller's text."""

    def __init__(self, location: Path | str) -> None:
        self.location = location
        self._store: Store
        self._recent: RecentBlobs | None
        if isinstance(location, Path) or location.startswith("/"):
            self._store, self._recent = Folder(Path(location)), None
        else:
            self._store, self._recent = _bucket(location)
        self.is_local = self._recent is None

    def __reduce__(self) -> tuple[type["Blobs"], tuple[Path | str]]:
        """It travels to a worker as its location."""
        return Blobs, (self.location,)

    def write(self, key: str, data: bytes) -> None:
        self._store.write(_inside(key), data)
        if self._recent:
            self._recent.drop(key)

    def read(self, key: str) -> bytes:
        try:
            return self._store.read(_inside(key))
        except FileNotFoundError:
            raise MissingBlob("the stored data for this call is gone; it may just have been deleted") from None

    def exists(self, key: str) -> bool:
        return self._store.exists(_inside(key))

    def names(self, folder: str) -> list[str]:
        """The blobs and folders directly in a folder."""
        return sorted(self._store.names(_inside(folder)))

    def delete(self, key: str) -> None:
        self._store.delete(_inside(key))
        if self._recent:
            self._recent.drop(key)

    def delete_folder(self, folder: str) -> None:
        self._store.delete_folder(_inside(folder))
        if self._recent:
            self._recent.drop_folder(folder)

    def read_arrays(self, key: str) -> dict[str, NDArray[Any]]:
        """Arrays are always derived, so damaged ones are deleted, to be made again like any that are missing."""
        try:
            return unpacked(self._recent.read(key, self.read) if self._recent else self.read(key))
        except DamagedArrays:
            self.delete(key)
            raise MissingBlob("stored features were damaged; the next try makes them again") from None
