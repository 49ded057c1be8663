"""The photos below a folder."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

_IMAGE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".gif",
    ".heic",
    ".heif",
    ".hif",
    ".jpeg",
    ".jpg",
    ".mpo",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
}
# For files with another name. Not TIFF's signature, which most RAW formats have too.
_IMAGE_START = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftyp(hei[cx]|mif1|avi[fs])", re.DOTALL)
_SIDE_FILES = {".thm"}  # a video's JPEG preview
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"}


@dataclass
class Listing:
    photos: dict[str, Path] = field(default_factory=dict)  # by their path below the folder, with "/"
    skipped: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by path


def album_of(name: str) -> str:
    """The subfolder that a photo is in; empty at the top."""
    return "/".join(PurePosixPath(name).parts[:-1])


def list_photos(root: Path) -> Listing:
    listing = Listing()
    ids: dict[str, str] = {}

    def visit(folder: Path, above: set[Path]) -> None:
        for path in sorted(folder.iterdir()):
            name = path.relative_to(root).as_posix()
            try:
                if path.name.startswith(".") or path.name in _SYSTEM_FOLDERS:
                    listing.skipped += 1
                elif path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):  # no link loop
                    visit(path, above | {path.resolve()})
                elif not is_photo(path):
                    listing.skipped += 1
                elif (shown := os.fsencode(name).decode(errors="replace")) != name:
                    listing.failures[shown] = "its name is not valid UTF-8; rename it"
                elif ids.setdefault(unicodedata.normalize("NFC", name), name) != name:
                    listing.failures[name] = "another file has this name in the other Unicode form; rename one"
                else:
                    listing.photos[name] = path
            except OSError as error:
                listing.failures[name] = f"cannot be read: {error.strerror}"

    visit(root, {root.resolve()})
    return listing


def is_photo(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or suffix in _SIDE_FILES:
        return False
    if suffix in _IMAGE_SUFFIXES:
        return True
    with path.open("rb") as file:
        return bool(_IMAGE_START.match(file.read(12)))
