"""Finds the EXIF and XMP in a RAW file, without reading its picture. LibRaw passes on no zone and no place."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import Base

from tagweave.domain.photos.exif import Metadata
from tagweave.domain.photos.xmp import Xmp

_HEAD_BYTES = 2**20  # the formats that are not plain TIFF have their metadata at the start
_TIFF_FOR = {b"IIRO": b"II*\0", b"IIRS": b"II*\0", b"IIU\0": b"II*\0", b"MMOR": b"MM\0*"}  # Olympus and Panasonic
_FUJI_PREVIEW = slice(84, 88)  # where the header has the offset of the JPEG, which holds the EXIF


def raw_metadata(file: BinaryIO) -> Metadata:
    """Empty if it is damaged, or in a form that is not known."""
    with suppress(Exception):
        file.seek(0)
        start = file.read(_FUJI_PREVIEW.stop)
        file.seek(0)
        if start.startswith(b"FUJIFILM"):
            file.seek(int.from_bytes(start[_FUJI_PREVIEW]))
            return Metadata.of(Image.open(io.BytesIO(file.read(_HEAD_BYTES)), formats=["JPEG"]))
        if start[4:8] == b"ftyp":
            head = file.read(_HEAD_BYTES)
            return Metadata(
                _canon_directory(head, b"CMT1") | _canon_directory(head, b"CMT2"), _canon_directory(head, b"CMT4")
            )
        if start.startswith(b"\0MRM"):  # Minolta's has a block that is a TIFF
            file = io.BytesIO(file.read(_HEAD_BYTES).partition(b"\0TTW")[2][4:])
        elif start[:4] in _TIFF_FOR:
            file = io.BytesIO(_TIFF_FOR[start[:4]] + file.read(_HEAD_BYTES)[4:])
        exif = Image.Exif()
        exif.load_from_fp(file)
        packet = exif.get(Base.XMLPacket)
        return replace(Metadata.of_exif(exif), xmp=Xmp(packet if isinstance(packet, bytes) else b""))
    return Metadata()


def _canon_directory(head: bytes, box: bytes) -> dict[int, Any]:
    """A CR3 has each EXIF directory as a TIFF of its own, in a box."""
    exif = Image.Exif()
    exif.load(head.partition(box)[2])
    return dict(exif)
