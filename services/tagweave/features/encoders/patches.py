"""Resizes a picture and cuts it into a vision transformer's patches."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Edges = tuple[float, float, float, float]

_LARGE, _AMPLE = 6_000_000, 3  # bytes, and times the size wanted, from which a picture is first halved


def resized(
    pixels: NDArray[np.uint8],
    size: tuple[int, int],
    part: Edges | None = None,
    resampling: Image.Resampling = Image.Resampling.BICUBIC,
) -> NDArray[np.float32]:
    """With values from 0 to 1."""
    if part is None and pixels.size > _LARGE and min(np.divide(pixels.shape[1::-1], size)) >= _AMPLE:
        # Pillow's filter reads every pixel several times over, and halving is almost free.
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    picture = Image.fromarray(pixels).resize(size, resampling, part)
    return np.asarray(picture, np.float32) / np.float32(255)


def cut(picture: NDArray[np.float32], patch: int) -> NDArray[np.float32]:
    """(rows, columns, channels * patch * patch), in the order of a convolution's weights."""
    rows, columns = picture.shape[0] // patch, picture.shape[1] // patch
    return picture.reshape(rows, patch, columns, patch, 3).transpose(0, 2, 4, 1, 3).reshape(rows, columns, -1)
