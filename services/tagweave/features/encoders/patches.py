"""Pixels to the rows of patches that each image graph takes, as its model was trained to see them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIDE = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def siglip_patches(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The whole picture, squeezed into a square."""
    height, width, _ = pixels.shape
    return _cut(_square(pixels, (0, 0, width, height)) * 2 - 1, 16)


def dinov2_patches(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The middle square, of 7/8 of the shorter side."""
    height, width, _ = pixels.shape
    side = min(height, width) * _SIDE / 256
    x, y = (width - side) / 2, (height - side) / 2
    return _cut((_square(pixels, (x, y, x + side, y + side)) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, 14)


def _square(pixels: NDArray[np.uint8], box: tuple[float, float, float, float]) -> NDArray[np.float32]:
    resized = Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC, box)
    return np.asarray(resized, np.float32) / np.float32(255)


def _cut(square: NDArray[np.float32], patch: int) -> NDArray[np.float32]:
    """(patches, channels * patch * patch), in the order of a convolution's weights."""
    grid = _SIDE // patch
    return square.reshape(grid, patch, grid, patch, 3).transpose(0, 2, 4, 1, 3).reshape(grid * grid, -1)
