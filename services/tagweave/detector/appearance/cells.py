"""Square cells over a picture of a box."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.appearance import cell_shares

Floats = NDArray[np.float32]


def cell_grid(shape: Sequence[int], count: int) -> tuple[int, int]:
    """The rows and columns of about that many cells."""
    step = math.sqrt(shape[0] * shape[1] / count)
    return max(round(shape[0] / step), 2), max(round(shape[1] / step), 2)


def cell_means(planes: Floats, grid: tuple[int, int]) -> Floats:
    """Over the last two axes."""
    return np.asarray(_averaging(planes.shape[-2], grid[0]) @ planes @ _averaging(planes.shape[-1], grid[1]).T)


def weighted_quantiles(values: Floats, weights: Floats, shares: Sequence[float]) -> list[float]:
    order = values.argsort(axis=None)
    below = weights.ravel()[order].cumsum(dtype=np.float64)
    return [*values.ravel()[order[below.searchsorted(np.multiply(shares, below[-1]))]].tolist()]


@lru_cache(maxsize=512)
def _averaging(length: int, cells: int) -> Floats:
    """(cells, length). Products with it are several times as quick as OpenCV's resizing by area."""
    return cell_shares((np.arange(cells + 1) / cells).tolist(), length) * np.float32(cells / length)
