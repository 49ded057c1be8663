"""Resizes a picture and cuts it into a vision transformer's patches."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Edges = tuple[float, float, float, float]
Colour = tuple[float, float, float]  # red, green and blue, from 0 to 1

_LARGE, _AMPLE = 6_000_000, 3  # bytes, and times the size wanted, from which a picture is first halved


def halved_if_ample(pixels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """A first step towards `size`. Halving is almost free, while a filter is slow for every pixel that it reads."""
    if pixels.size <= _LARGE or min(np.divide(pixels.shape[1::-1], size)) < _AMPLE:
        return pixels
    return np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def resized(
    pixels: NDArray[np.uint8],
    size: tuple[int, int],
    part: Edges | None = None,
    resampling: Image.Resampling = Image.Resampling.BICUBIC,
) -> NDArray[np.uint8]:
    if part is None:
        pixels = halved_if_ample(pixels, size)
    return np.asarray(Image.fromarray(pixels).resize(size, resampling, part))


def cut(picture: NDArray[np.uint8], patch: int, mean: Colour, deviation: Colour) -> NDArray[np.float32]:
    """(rows, columns, channels * patch * patch), in the order of a convolution's weights, and standardised."""
    rows, columns = picture.shape[0] // patch, picture.shape[1] // patch
    planes = picture.reshape(rows, patch, columns, patch, 3).transpose(0, 2, 4, 1, 3).reshape(rows, columns, 3, -1)
    # Only now, since NumPy is slow along a last axis of three.
    values = planes.astype(np.float32)
    values /= 255
    values -= np.array(mean, np.float32)[:, None]
    values /= np.array(deviation, np.float32)[:, None]
    return values.reshape(rows, columns, -1)
