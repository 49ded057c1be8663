"""The distance between descriptors, for Numba kernels."""

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(nogil=True, cache=True, inline="always")
def squared_distance(these: NDArray[np.uint8], i: int, those: NDArray[np.uint8], j: int) -> int:
    """Between row `i` of `these` and row `j` of `those`. The casts keep the loop in narrow SIMD lanes."""
    total = np.int32(0)
    for axis in range(128):
        difference = np.int16(np.int16(these[i, axis]) - np.int16(those[j, axis]))
        total = np.int32(total + np.int32(np.int32(difference) * np.int32(difference)))
    return int(total)
