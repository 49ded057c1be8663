"""A RAW file's picture: its embedded preview, or where that is a poor one, the sensor's data developed."""

import io
from collections.abc import Callable

import rawpy
from PIL import Image

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.raw_previews import orientation_of, preview_of, same_shape, size_of
from tagweave.domain.photos.working_copies import WORKING_SIDE

_LEAST_PREVIEW_SIDE = 1024  # phones embed a thumbnail at most, in which no object can be found


def read(data: bytes, admit: Callable[[int, int], None]) -> tuple[Image.Image, tuple[int, int], int]:
    """The picture and the photo's full size, both before they are turned, and the orientation."""
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            size, orientation = size_of(raw), orientation_of(raw)
            admit(*size)
            picture = _picture(raw, size)
    except rawpy.LibRawError:
        cause = "the RAW file is damaged or cut short, or comes from a camera that cannot be read"
        raise InvalidArgument("image", cause) from None
    if not same_shape(picture.size, size):  # a cropped preview, or a sensor whose pixels are not square
        scale = min(size[0] / picture.width, size[1] / picture.height)
        size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture, size, orientation


def _picture(raw: rawpy.RawPy, size: tuple[int, int]) -> Image.Image:
    preview = preview_of(raw, WORKING_SIDE)
    if preview and same_shape(preview.size, size) and max(preview.size) >= min(_LEAST_PREVIEW_SIDE, max(size) / 2):
        return preview
    try:
        return _developed(raw, size)
    except rawpy.LibRawError:
        if preview is None:
            raise
        return preview


def _developed(raw: rawpy.RawPy, size: tuple[int, int]) -> Image.Image:
    sizes = raw.sizes
    halved = max(size) >= 2 * _LEAST_PREVIEW_SIDE  # which needs no demosaicing
    picture = Image.fromarray(raw.postprocess(half_size=halved, use_camera_wb=True, user_flip=0))
    if size == (sizes.width, sizes.height) or not same_shape(picture.size, (sizes.width, sizes.height)):
        return picture
    left = min(max(sizes.crop_left_margin - sizes.left_margin, 0), sizes.width - size[0])
    top = min(max(sizes.crop_top_margin - sizes.top_margin, 0), sizes.height - size[1])
    scale = picture.width / sizes.width
    return picture.crop((left * scale, top * scale, (left + size[0]) * scale, (top + size[1]) * scale))
