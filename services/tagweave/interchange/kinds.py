"""Tells photos from the other files in a folder, by their first bytes where a name may mislead."""

import re
from enum import StrEnum
from pathlib import Path

from tagweave.domain.photos.images import JPEG_XL_START
from tagweave.domain.photos.raw_files import RAW_START, is_raw
from tagweave.domain.photos.tiff import TIFF_START
from tagweave.interchange.takeout import TAKEOUT_MARK


class Kind(StrEnum):
    PHOTO = "photo"
    SIDECAR = "sidecar"
    VIDEO = "video"
    RAW = "RAW file"
    JPEG_XL = "unsupported JPEG XL photo"
    HIDDEN = "hidden or system item"
    MANAGED = "photo manager's own folder"
    LINK = "broken or looping link"
    OTHER = "other file"


def _suffixes(text: str) -> set[str]:
    return {f".{suffix}" for suffix in text.split()}


IMAGE_SUFFIXES = _suffixes("avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp")
RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
)
ONLY_RAW_SUFFIXES = RAW_SUFFIXES - {".raw"}  # which much that is no photo has too
_VIDEO_SUFFIXES = _suffixes("3gp avi lrv m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv")
PREVIEW_SUFFIXES = _suffixes("thm mjpeg mjpg")  # they start as a JPEG does, and belong to a video
_TAKEOUT_BYTES = 2**14  # a caption may come before its mark
# In order: the last takes every ISO media file that the others leave.
STARTS = {
    Kind.PHOTO: rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"
    rb"|....ftyp(hei[cx]|hevc|m[is]f1|avi[fs])",
    Kind.RAW: RAW_START,
    Kind.JPEG_XL: JPEG_XL_START,
    Kind.VIDEO: rb"....(ftyp(?!M4[AB])|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3|\0\0\x01\xba",
}


def kind_of(path: Path) -> Kind:
    if not path.is_file():
        return Kind.LINK if path.is_symlink() else Kind.OTHER
    suffix = path.suffix.lower()
    if suffix == ".xmp":
        return Kind.SIDECAR
    if suffix in PREVIEW_SUFFIXES:
        return Kind.OTHER
    with path.open("rb") as file:
        start = file.read(32)
        if suffix == ".json" and TAKEOUT_MARK in start + file.read(_TAKEOUT_BYTES):
            return Kind.SIDECAR
        for kind, pattern in STARTS.items():
            if re.match(pattern, start, re.DOTALL):
                return kind
        if start.startswith(TIFF_START):
            return Kind.RAW if suffix in RAW_SUFFIXES or is_raw(file) else Kind.PHOTO
    if suffix in ONLY_RAW_SUFFIXES:
        return Kind.RAW
    if suffix == ".jxl":
        return Kind.JPEG_XL
    if suffix in IMAGE_SUFFIXES:
        return Kind.PHOTO  # a damaged one, which must fail by name
    return Kind.VIDEO if suffix in _VIDEO_SUFFIXES else Kind.OTHER
