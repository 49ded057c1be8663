"""Keeps an array of bytes in half the space, with each value rounded to the nearest of 16 levels of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEVELS = 16
_ROUNDS = 40


def halved(array: NDArray[Any]) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Its codes and levels. It is (..., an even length) of int8 or uint8. One that has been halved loses no more."""
    values = np.arange(256, dtype=np.uint8).view(array.dtype)
    flat = np.ascontiguousarray(array).view(np.uint8).ravel()
    levels = _levels(values.astype(np.float64), np.bincount(flat, minlength=256))
    low, high = np.abs(values[:, None] - levels).argmin(axis=1).astype(np.uint8)[flat].reshape(2, -1)
    return (low | high << 4).reshape(*array.shape[:-1], array.shape[-1] // 2), levels.astype(array.dtype)


def restored(codes: NDArray[np.uint8], levels: NDArray[Any]) -> NDArray[Any]:
    tables = np.tile(levels, _LEVELS), np.repeat(levels, _LEVELS)
    data = bytearray(codes)  # translates faster than bytes
    both = bytearray().join(data.translate(table.tobytes()) for table in tables)
    return np.frombuffer(both, levels.dtype).reshape(*codes.shape[:-1], 2 * codes.shape[-1])


def _levels(values: NDArray[np.float64], counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Those of least squared error (Lloyd 1982), from the start that is best for many levels (Panter and Dite 1951)."""
    order = np.argsort(values)
    values, counts = values[order], counts[order]
    if np.count_nonzero(counts) <= _LEVELS:
        return np.resize(values[counts > 0], _LEVELS)
    below = np.cumsum(np.cbrt(counts))
    levels = np.interp((np.arange(_LEVELS) + 0.5) / _LEVELS * below[-1], below, values)
    for _ in range(_ROUNDS):
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        members = np.bincount(nearest, counts, _LEVELS)
        levels = np.divide(np.bincount(nearest, counts * values, _LEVELS), members, out=levels, where=members > 0)
    return np.asarray(np.rint(levels), np.float64)
