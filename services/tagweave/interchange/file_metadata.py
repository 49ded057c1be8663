"""Opens a photo's file for its dates and place. No pixel is decoded."""

import io
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pillow_heif
from PIL import Image

from tagweave.domain.photos.exif import Metadata
from tagweave.domain.photos.raw_files import is_raw
from tagweave.domain.photos.raw_metadata import raw_metadata

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # or a 200-megapixel photo would not open, and count as undated

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_NOTES = (b"IHDR", b"eXIf", b"iTXt", b"tEXt", b"zTXt")
_MAX_NOTE_BYTES = 32 * 2**20


def metadata_in(path: Path) -> Metadata | None:
    """None for a file that cannot be read, which is reported by whatever needs its pixels."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if is_raw(file):
            return raw_metadata(file)
        file.seek(0)
        with Image.open(_png_notes(file) if file.read(8) == _PNG_START else file) as picture:
            return Metadata.of(picture)
    return None


def _png_notes(file: BinaryIO) -> BinaryIO:
    """The PNG without its pixels, which Pillow would decode to reach the notes that follow them."""
    kept = [_PNG_START]
    while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
        size, kind = struct.unpack(">I4s", header)
        if kind in _PNG_NOTES and size <= _MAX_NOTE_BYTES:
            kept += [header, file.read(size + 4)]
        else:
            file.seek(size + 4, io.SEEK_CUR)
    return io.BytesIO(b"".join([*kept, b"\0\0\0\0IDAT"]))
