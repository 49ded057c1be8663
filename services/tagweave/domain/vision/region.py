"""A boxed object, as a search knows it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import Appearance
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures

_MIN_FEATURES = 4  # fewer cannot be told from chance
_MIN_CONTRAST = 3  # the deviation of a box's grey levels; a blank wall looks like every other
_PATCH_PIXELS = 340**2  # enough for the small print of a page
_MONOCHROME = 6  # levels: the most that a channel strays from what the green one predicts
_MOST_TINT = 64  # levels between two channels; more is a design in one colour


@dataclass(frozen=True)
class Region:
    features: LocalFeatures
    appearance: Appearance
    box: Box
    patch: NDArray[np.uint8]  # its RGB pixels
    is_monochrome: bool  # its whole photo is
    image: StoredImage | None = None  # unless it came from a file

    @property
    def has_texture(self) -> bool:
        return len(self.features) >= _MIN_FEATURES

    @property
    def is_blank(self) -> bool:
        """Whether it has nothing to be searched for by."""
        return not (self.has_texture or self.appearance.grey_levels.std() >= _MIN_CONTRAST)


def patch_in(pixels: NDArray[np.uint8], part: Box, most_pixels: int = _PATCH_PIXELS) -> NDArray[np.uint8]:
    """`part` is in shares of the picture's sides."""
    x0, y0, x1, y1 = part.scaled(pixels.shape[1], pixels.shape[0])
    top, left = min(round(y0), pixels.shape[0] - 1), min(round(x0), pixels.shape[1] - 1)
    crop = pixels[top : max(round(y1), top + 1), left : max(round(x1), left + 1)]
    scale = min(math.sqrt(most_pixels / (crop.shape[0] * crop.shape[1])), 1)
    size = max(round(crop.shape[1] * scale), 1), max(round(crop.shape[0] * scale), 1)
    return np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_AREA), np.uint8)


def is_monochrome(pixels: NDArray[np.uint8]) -> bool:
    """Whether an RGB picture is in greys, or in one tint as a sepia print is."""
    step = max(round(math.sqrt(pixels.size / 3) / 48), 1)
    some = pixels[::step, ::step].reshape(-1, 3).astype(np.float32)
    if np.abs(some - some[:, (1, 2, 0)]).max() >= _MOST_TINT:
        return False
    green = np.column_stack([some[:, 1], some[:, 1] ** 2 / 255, np.ones_like(some[:, 1])])
    strays = some[:, ::2] - green @ np.linalg.lstsq(green, some[:, ::2])[0]
    return bool(np.quantile(np.abs(strays), 0.995) < _MONOCHROME)
