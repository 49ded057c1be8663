"""Generated DNG files. No test has a RAW file from a real camera."""

import io
import struct

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from tests.support.scenes import encoded

_TURNS = {3: Image.Transpose.ROTATE_180, 6: Image.Transpose.ROTATE_90, 8: Image.Transpose.ROTATE_270}
_XYZ_TO_SRGB = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)  # in ten thousandths
_FORMATS = {1: "B", 3: "H", 4: "I", 10: "i"}


def as_stored(picture, orientation):
    return picture.transpose(_TURNS[orientation]) if orientation in _TURNS else picture


def dng(jpeg, *, orientation=1, preview=0.5, exif=None, xmp=b"", margin=0):
    """Of an upright picture. `preview` is a share of its size, a picture to embed as it is, or None.

    `exif` has texts by their tags, and `margin` is a border of the sensor that is no part of the picture.
    """
    picture = as_stored(Image.open(io.BytesIO(jpeg)).convert("RGB"), orientation)
    light = np.pad((np.asarray(picture) / 255) ** 2.2 * 4095, [(margin, margin), (margin, margin), (0, 0)])
    rows, columns = np.indices(light.shape[:2])
    mosaic = light[rows, columns, rows % 2 + columns % 2].astype("<u2")
    file = bytearray(b"II*\0\0\0\0\0")
    sensor = _image(file, mosaic.tobytes(), mosaic.shape[::-1]) | {254: (4, [0]), 258: (3, [16]), 259: (3, [1])}
    sensor |= {262: (3, [32803]), 277: (3, [1]), 33421: (3, [2, 2]), 33422: (1, [0, 1, 1, 2]), 50717: (4, [4095])}
    sensor |= {50719: (4, [margin, margin]), 50720: (4, picture.size)}
    first = sensor
    if preview:
        size = [round(side * preview) for side in picture.size] if isinstance(preview, int | float) else preview.size
        small = encoded(picture.resize(size) if isinstance(preview, int | float) else preview, "JPEG", quality=90)
        first = _image(file, small, size) | {254: (4, [1]), 258: (3, [8, 8, 8]), 259: (3, [7]), 262: (3, [6])}
        first |= {277: (3, [3]), 330: (4, [_directory(file, sensor)])}
    first |= {Base.Make: "Generated", Base.Model: "Camera", Base.Orientation: (3, [orientation])}
    first |= {50706: (1, [1, 4, 0, 0]), 50721: (10, [part for each in _XYZ_TO_SRGB for part in (each, 10_000)])}
    first |= {700: (1, xmp)} if xmp else {}
    first |= {34665: (4, [_directory(file, exif)])} if exif else {}
    file[4:8] = struct.pack("<I", _directory(file, first))
    return bytes(file)


def _placed(file, data):
    file += data + bytes(len(data) % 2)
    return len(file) - len(data) - len(data) % 2


def _image(file, data, size):
    places = {256: size[0], 257: size[1], 273: _placed(file, data), 278: size[1], 279: len(data)}
    return {tag: (4, [value]) for tag, value in places.items()}


def _directory(file, fields):
    entries = b""
    for tag, field in sorted(fields.items()):
        kind, values = (2, field.encode() + b"\0") if isinstance(field, str) else field
        data = struct.pack(f"<{len(values)}{_FORMATS.get(kind, 'B')}", *values)
        value = data if len(data) <= 4 else struct.pack("<I", _placed(file, data))
        entries += struct.pack("<HHI4s", tag, kind, len(values) // (2 if kind == 10 else 1), value)
    return _placed(file, struct.pack("<H", len(fields)) + entries + bytes(4))
