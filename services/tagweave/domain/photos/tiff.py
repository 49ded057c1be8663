"""The directories of a TIFF file or an EXIF block."""

import struct
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

TIFF_START = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_EXIF_DIRECTORY = 34665


def first_directory(file: BinaryIO) -> "ImageFileDirectory_v2":
    """ValueError if it is damaged."""
    return _directory(file, None)


def exif_fields(file: BinaryIO) -> dict[int, bytes]:
    """Those of the first directory and of EXIF's own, as bytes, since writers disagree on their types."""
    first = first_directory(file)
    fields = dict(first._tagdata)
    if isinstance(offset := first.get(_EXIF_DIRECTORY), int):
        with suppress(ValueError):
            fields = _directory(file, offset)._tagdata | fields
    return fields


def _directory(file: BinaryIO, offset: int | None) -> "ImageFileDirectory_v2":
    from PIL.TiffImagePlugin import ImageFileDirectory_v2  # most commands never need Pillow

    file.seek(0)
    header = file.read(16)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # how Pillow reports damage
            fields = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
            file.seek(fields.next if offset is None else offset)
            fields.load(file)
    except (SyntaxError, UserWarning, struct.error, OverflowError, OSError) as error:
        raise ValueError(str(error).strip()) from None
    return fields
