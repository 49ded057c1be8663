"""The photos below a folder."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tagweave.interchange.kinds import Kind, kind_of
from tagweave.interchange.pairs import Pairs

SYSTEM_NAMES = {"@eaDir", "@Recycle", "@Recently-Snapshot", "#recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX"}
SYSTEM_NAMES |= {"System Volume Information", "lost+found"}
# Lightroom's, Apple's and Capture One's. They hold previews of every photo, and no sidecar belongs in them.
MANAGED_SUFFIXES = {".lrdata", ".lrlibrary", ".photoslibrary", ".photolibrary", ".aplibrary", ".cocatalog"}
NOT_UTF8 = "its name is not valid UTF-8; rename it"
OTHER_FORM = "another file has this name in the other Unicode form; rename one"


@dataclass
class Listing:
    photos: dict[str, Path] = field(default_factory=dict)  # by their path below the folder, with "/"
    paired: dict[str, str] = field(default_factory=dict)  # for each RAW file that is no photo of its own, its JPEG
    skipped: Counter[Kind] = field(default_factory=Counter)
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by path


def album_of(name: str) -> str:
    """The subfolder that a photo is in; empty at the top."""
    return "/".join(PurePosixPath(name).parts[:-1])


def beside(name: str, file: Path) -> str:
    """The path below the folder of a file that lies next to this one."""
    return f"{name[: name.rfind('/') + 1]}{file.name}"


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_NAMES


def is_managed(folder_name: str) -> bool:
    return PurePosixPath(folder_name).suffix.lower() in MANAGED_SUFFIXES


def is_walked(path: Path, top: Path) -> bool:
    """Whether a walk from the top comes to it by its own name. Both are resolved paths."""
    return path.is_relative_to(top) and not any(is_hidden(n) or is_managed(n) for n in path.relative_to(top).parts)


def shown(name: str) -> str:
    """Equal to the name only if that is valid UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def leads_back(folder: Path, above: Iterable[Path]) -> bool:
    """Whether a walk that entered a folder would come again to one that it is in. All are resolved paths."""
    return any(each.is_relative_to(folder) for each in above)


def list_photos(root: Path) -> Listing:
    listing = Listing()
    ids: dict[str, str] = {}

    def visit(folder: Path, above: set[Path]) -> None:
        for path in sorted(folder.iterdir()):
            name = path.relative_to(root).as_posix()
            try:
                if is_hidden(path.name):
                    listing.skipped[Kind.HIDDEN] += 1
                elif is_managed(path.name) and path.is_dir():
                    listing.skipped[Kind.MANAGED] += 1
                elif path.is_dir() and leads_back(path.resolve(), above):
                    listing.skipped[Kind.LINK] += 1
                elif path.is_dir():
                    visit(path, above | {path.resolve()})
                elif (kind := kind_of(path)) not in (Kind.PHOTO, Kind.RAW):
                    if kind is not Kind.SIDECAR:  # read with its photo
                        listing.skipped[kind] += 1
                elif shown(name) != name:
                    listing.failures[shown(name)] = NOT_UTF8
                elif ids.setdefault(unicodedata.normalize("NFC", name), name) != name:
                    listing.failures[name] = OTHER_FORM
                else:
                    listing.photos[name] = path
            except OSError as error:
                listing.failures[name] = f"cannot be read: {error.strerror}"

    visit(root, {root.resolve()})
    pairs = Pairs()
    for name, path in list(listing.photos.items()):
        for raw in pairs.raws_of(path):
            if listing.photos.pop(raw_name := beside(name, raw), None):
                listing.paired[raw_name] = name
    return listing


def is_photo(path: Path) -> bool:
    return kind_of(path) in (Kind.PHOTO, Kind.RAW)
