"""What is below a folder now, from its listings and `stat` alone."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tagweave.interchange.folders import is_hidden, is_managed, is_walked, leads_back
from tagweave.interchange.kinds import IMAGE_SUFFIXES, RAW_SUFFIXES

# What browsers and copying programs call a file until it is whole.
_UNFINISHED = (".part", ".partial", ".crdownload", ".filepart", ".tmp", "_exiftool_tmp")
_PHOTO_SUFFIXES = (*IMAGE_SUFFIXES, *RAW_SUFFIXES)


def stamp_of(status: os.stat_result) -> str:
    """The change time shows an edit by a program that keeps the size and puts the modification time back."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def stamp_at(path: Path) -> str:
    """Empty if there is no file."""
    try:
        return stamp_of(path.stat()) if path.is_file() else ""
    except OSError:
        return ""


def has_photo_suffix(name: str) -> bool:
    return name.lower().endswith(_PHOTO_SUFFIXES)


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def lineage(path: str) -> Iterator[str]:
    """The folders above a file or folder, innermost first."""
    parts = path.removesuffix("/").split("/")
    for depth in reversed(range(len(parts) if path else 0)):
        yield "".join(f"{part}/" for part in parts[:depth])


def _device_of(folder: Path) -> int | None:
    try:
        return folder.stat().st_dev
    except OSError:
        return None


@dataclass
class Folder:
    path: str  # below the top and as on disk, such as "2024/Rome/"; empty for the top
    is_mount: bool = False
    stamps: dict[str, str] = field(default_factory=dict)  # of its files, by name
    subfolders: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # the cause, by name; "" stands for the folder itself

    @property
    def digest(self) -> str:
        listing = "\0".join(sorted(map("\0".join, self.stamps.items())))
        return hashlib.sha256(os.fsencode(listing)).hexdigest()


class Snapshot:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.folders: dict[str, Folder] = {}  # by their path in NFC
        self._visit("", _device_of(top.resolve().parent), [top.resolve()])
        self.has_photos = any(has_photo_suffix(name) for folder in self.folders.values() for name in folder.stamps)
        filled = [path for path, folder in self.folders.items() if folder.stamps]
        self._filled = {*filled, *(above for path in filled for above in lineage(path))}

    def refresh(self, path: str) -> None:
        """Lists one folder again, without those below it."""
        old = self.folders[path]
        self.folders[path] = self._listed(Folder(old.path, old.is_mount))

    def hiding(self, path: str) -> str | None:
        """The unreadable or empty place that may account for the absence of a file."""
        if not self.has_photos:
            return ""
        above = next(each for each in lineage(path) if each in self.folders)
        name, unread = path.removeprefix(above).partition("/")[0], self.folders[above].unread
        if "" in unread or above not in self._filled:
            return above
        return above + name if name in map(composed, unread) else None

    def _visit(self, path: str, outer_device: int | None, above: list[Path]) -> None:
        folder = Folder(path)
        try:
            status = (self.top / path).stat()
        except OSError as error:
            folder.unread[""] = error.strerror or ""
            self.folders[composed(path)] = folder
            return
        if composed(path) in self.folders:
            parent, _, name = path.removesuffix("/").rpartition("/")
            cause = "another folder has this name in the other Unicode form; rename one"
            self.folders[composed(parent and f"{parent}/")].unread[name] = cause
            return
        folder.is_mount = outer_device not in (None, status.st_dev)
        self.folders[composed(path)] = self._listed(folder)
        for name in sorted(folder.subfolders):
            real = above[-1] / name
            if real.is_symlink() and leads_back(real := real.resolve(), above):
                continue
            self._visit(f"{path}{name}/", status.st_dev, [*above, real])

    def _is_second_name(self, link: Path) -> bool:
        """Two photos with one sidecar would take each other's tags out of it for ever."""
        return link.suffix.lower() != ".xmp" and is_walked(link.resolve(), self.top.resolve())

    def _listed(self, folder: Folder) -> Folder:
        try:
            with os.scandir(self.top / folder.path) as entries:
                for entry in entries:
                    if is_hidden(name := entry.name) or name.endswith(_UNFINISHED):
                        continue
                    try:
                        status = entry.stat()
                    except OSError as error:
                        if entry.is_symlink():
                            folder.unread[name] = ""  # it may lead to a drive that is away
                        elif not isinstance(error, FileNotFoundError):
                            folder.unread[name] = error.strerror or ""
                        continue
                    if entry.is_symlink() and self._is_second_name(Path(entry.path)):
                        folder.unread[name] = ""  # so a photo that was imported under it is not gone
                    elif stat.S_ISREG(status.st_mode):
                        folder.stamps[name] = stamp_of(status)
                    elif stat.S_ISDIR(status.st_mode) and not is_managed(name):
                        folder.subfolders.append(name)
        except OSError as error:
            return Folder(folder.path, folder.is_mount, unread={"": error.strerror or ""})
        return folder
