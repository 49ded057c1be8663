"""Compiles the kernels of the features service, or loads them from Numba's cache, before the first call needs them."""

import numpy as np

from tagweave.features import rootsift


def warm_up() -> None:
    rootsift.extract(np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8), 32, 32)
