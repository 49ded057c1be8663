"""The folders that a library's photos were imported from. The server records each as a URI, and never opens it."""

import itertools
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes
from urllib.request import url2pathname

from tagweave import client as api
from tagweave.client.uploads import checksum_of
from tagweave.interchange.s3.paths import BucketPath
from tagweave.v1.photos_pb2 import StoredFile

UNKNOWN = "unknown"  # of a photo that release 0.1.0 stored

_SCHEME = "file://"
_IDS_A_CALL = 500
_SAMPLE = 50


def folder_named(source_folder: str, imported: Path | None) -> Path | None:
    """None for a source that is no folder of this machine, nor in the bucket of the one that is being imported."""
    if isinstance(imported, BucketPath) and (in_bucket := imported.named(source_folder)):
        return in_bucket
    if not source_folder.startswith(f"{_SCHEME}/"):
        return None
    path = source_folder.removeprefix(_SCHEME)
    return Path(url2pathname(path) if os.name == "nt" else os.fsdecode(unquote_to_bytes(path)))


def enclosing(folder: Path) -> Iterator[tuple[Path, str]]:
    """Each folder above this one, outermost first, with the start that ids then have. Links are tried both ways."""
    as_given = folder if isinstance(folder, BucketPath) else Path(os.path.abspath(folder))  # noqa: PTH100
    for path in dict.fromkeys([as_given, folder.resolve()]):
        for parent in reversed(path.parents):
            yield parent.resolve(), unicodedata.normalize("NFC", f"{path.relative_to(parent).as_posix()}/")


def root_of(client: api.Client, folder: Path, files: Mapping[str, Path]) -> tuple[Path, str]:
    """The folder that these files' ids are paths in, and the start of each id: it may have been imported whole."""
    sources = set(client.photos.source_folders())
    for parent, start in enclosing(folder):
        if parent.as_uri() in sources:
            return parent, start
    own = folder.resolve(), ""
    disk = Disk()
    unplaced = {
        name for name in sources if name == UNKNOWN or ((path := folder_named(name, folder)) and disk.is_empty(path))
    }
    if not unplaced or own[0].as_uri() in sources:
        return own
    sample = dict(itertools.islice(files.items(), 0, None, len(files) // _SAMPLE + 1))
    return next((each for each in (own, *enclosing(folder)) if _was_imported(client, each[1], sample, unplaced)), own)


def stored_files(client: api.Client, photo_ids: Sequence[str]) -> Iterator[StoredFile]:
    """Of those that the library has."""
    for start in range(0, len(photo_ids), _IDS_A_CALL):
        some = photo_ids[start : start + _IDS_A_CALL]
        try:
            yield from client.photos.files(photo_ids=some)
        except (api.InvalidArgument, UnicodeEncodeError):  # a name that can be no id, which its own upload reports
            for half in (some[: len(some) // 2], some[len(some) // 2 :]) if len(some) > 1 else ():
                yield from stored_files(client, half)


def _was_imported(client: api.Client, start: str, files: Mapping[str, Path], sources: set[str]) -> bool:
    paths = {unicodedata.normalize("NFC", start + name): path for name, path in files.items()}
    for stored in stored_files(client, list(paths)):
        with suppress(OSError):
            if stored.source_folder in sources and stored.checksum == checksum_of(paths[stored.photo_id]):
                return True
    return False


class Disk:
    """Tells which files are gone, and reads each folder once. An id is in NFC, and a name on disk may not be."""

    def __init__(self) -> None:
        self._names: dict[Path, dict[str, str] | None] = {}

    def is_gone(self, folder: Path, photo_id: str) -> bool:
        """What cannot be read is not gone."""
        for part in photo_id.split("/"):
            if (names := self._names_in(folder)) is None:
                return False
            if part not in names:
                return True
            folder /= names[part]
        return False

    def spelled(self, folder: Path, photo_id: str) -> Path:
        """In the Unicode form that it has on disk, as far as it is there."""
        for part in filter(None, photo_id.split("/")):
            folder /= (self._names_in(folder) or {}).get(part, part)
        return folder

    def is_empty(self, folder: Path) -> bool:
        """Or missing."""
        return self._names_in(folder) == {}

    def _names_in(self, folder: Path) -> dict[str, str] | None:
        if folder not in self._names:
            try:
                self._names[folder] = {unicodedata.normalize("NFC", path.name): path.name for path in folder.iterdir()}
            except (FileNotFoundError, NotADirectoryError):
                self._names[folder] = {}
            except OSError:
                self._names[folder] = None
        return self._names[folder]
