"""The picture that a camera embeds in its RAW file, and how it lies on the sensor's."""

import io
from contextlib import suppress

import rawpy
from PIL import Image

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's flips
_SHAPE_TOLERANCE = 0.02  # a preview's sides are rounded, and a sensor has a margin


def orientation_of(raw: rawpy.RawPy) -> int:
    return _ORIENTATIONS[raw.sizes.flip % 8]


def size_of(raw: rawpy.RawPy) -> tuple[int, int]:
    """Before it is turned, and without the margin that the camera's own pictures leave out."""
    sizes = raw.sizes
    if 0 < sizes.crop_width <= sizes.width and 0 < sizes.crop_height <= sizes.height:
        return sizes.crop_width, sizes.crop_height
    return sizes.width, sizes.height


def preview_of(raw: rawpy.RawPy, side: int) -> Image.Image | None:
    """As the sensor lies, and perhaps shrunk, to no less than `side`. None if there is none that can be read."""
    with suppress(rawpy.LibRawError, NotImplementedError, OSError, SyntaxError, ValueError):
        data = raw.extract_thumb().data
        preview = Image.open(io.BytesIO(data), formats=["JPEG"]) if isinstance(data, bytes) else Image.fromarray(data)
        shrinking = side / max(preview.size)
        preview.draft(None, (max(1, int(preview.width * shrinking)), max(1, int(preview.height * shrinking))))
        preview.load()
        size, turn = (
            size_of(raw),
            {6: Image.Transpose.ROTATE_90, 8: Image.Transpose.ROTATE_270}.get(orientation_of(raw)),
        )
        if turn and not same_shape(preview.size, size) and same_shape(preview.size, size[::-1]):
            return preview.transpose(turn)  # a few cameras store it upright
        return preview
    return None


def same_shape(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) <= _SHAPE_TOLERANCE
