"""Pixels to the patches that each image graph takes, as its model was trained to see them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_Edges = tuple[float, float, float, float]

_SIDE = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def siglip_patches(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The whole picture, squeezed into a square."""
    return _cut(_resized(pixels, (_SIDE, _SIDE)) * 2 - 1, 16).reshape(-1, 3 * 16 * 16)


def dinov2_patches(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The middle square, of 7/8 of the shorter side."""
    height, width, _ = pixels.shape
    side = min(height, width) * _SIDE / 256
    x, y = (width - side) / 2, (height - side) / 2
    return dinov2_grid(pixels, _SIDE // 14, _SIDE // 14, (x, y, x + side, y + side))


def dinov2_grid(pixels: NDArray[np.uint8], rows: int, columns: int, part: _Edges | None = None) -> NDArray[np.float32]:
    return _cut((_resized(pixels, (14 * columns, 14 * rows), part) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, 14)


def _resized(pixels: NDArray[np.uint8], size: tuple[int, int], part: _Edges | None = None) -> NDArray[np.float32]:
    resized = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, part)
    return np.asarray(resized, np.float32) / np.float32(255)


def _cut(picture: NDArray[np.float32], patch: int) -> NDArray[np.float32]:
    """(rows, columns, channels * patch * patch), in the order of a convolution's weights."""
    rows, columns = picture.shape[0] // patch, picture.shape[1] // patch
    return picture.reshape(rows, patch, columns, patch, 3).transpose(0, 2, 4, 1, 3).reshape(rows, columns, -1)
