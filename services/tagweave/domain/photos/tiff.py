"""The first directory of a TIFF file or an EXIF block."""

import struct
import warnings
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

TIFF_START = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def first_directory(file: BinaryIO) -> "ImageFileDirectory_v2":
    """ValueError if it is damaged."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2  # most commands never need Pillow

    file.seek(0)
    header = file.read(16)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # how Pillow reports damage
            fields = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
            file.seek(fields.next)
            fields.load(file)
    except (SyntaxError, UserWarning, struct.error, OverflowError, OSError) as error:
        raise ValueError(str(error).strip()) from None
    return fields
