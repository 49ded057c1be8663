"""Patches on a regular grid, described by DCT coefficients and by SIFT (Ulges et al. 2011, section IV-A)."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Descriptors = NDArray[np.float32]  # (patches, d)

_AREA = 192 * 128  # every picture is scaled to this, so each has about 2,500 patches of each kind
_STEP = 3
_DCT_SIDE, _FREQUENCIES = 8, 3  # the lowest 3 x 3 coefficients of each channel
_CHANNEL_WEIGHTS = np.array([1, 3, 3], np.float32)  # brightness varies far more than colour, and says less
_DETAIL_WEIGHT = 2  # of every coefficient but the mean, which would otherwise decide the word alone
_CELL, _CELLS, _ORIENTATIONS = 4, 4, 8
_FLAT = 16  # summed gradient below which a SIFT descriptor fades out, so that noise in a clear sky is one word


def dense_patches(pixels: NDArray[np.uint8]) -> tuple[Descriptors, Descriptors]:
    """The DCT and the SIFT descriptors of an RGB picture."""
    height, width = pixels.shape[:2]
    aspect = min(max(width / height, 1 / 16), 16)
    size = round(math.sqrt(_AREA * aspect)), round(math.sqrt(_AREA / aspect))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    channels = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), np.float32)
    return dct_descriptors(channels), sift_descriptors(np.ascontiguousarray(channels[..., 0]))


def dct_descriptors(channels: NDArray[np.float32]) -> Descriptors:
    cosines = np.cos(np.pi * np.outer(np.arange(_DCT_SIDE) + 0.5, np.arange(_FREQUENCIES)) / _DCT_SIDE)
    cosines /= np.linalg.norm(cosines, axis=0)
    basis = np.kron(cosines, cosines).astype(np.float32)
    basis[:, 1:] *= _DETAIL_WEIGHT
    windows = sliding_window_view(channels * _CHANNEL_WEIGHTS, (_DCT_SIDE, _DCT_SIDE), axis=(0, 1))[::_STEP, ::_STEP]
    return np.asarray((windows.reshape(-1, _DCT_SIDE**2) @ basis).reshape(-1, 3 * _FREQUENCIES**2))


def sift_descriptors(grey: NDArray[np.float32]) -> Descriptors:
    """Upright RootSIFT. The patches overlap, so each orientation is pooled once for the whole picture."""
    down, across = np.gradient(grey)
    turns = np.arctan2(down, across) * np.float32(_ORIENTATIONS / (2 * np.pi))
    apart = np.abs(turns[..., None] - np.arange(_ORIENTATIONS, dtype=np.float32))
    votes = np.hypot(down, across)[..., None] * np.maximum(1 - np.minimum(apart, np.abs(_ORIENTATIONS - apart)), 0)
    tent = (1 - np.abs(np.arange(1 - _CELL, _CELL, dtype=np.float32)) / _CELL) / _CELL
    pooled = np.pad(cv2.sepFilter2D(votes, -1, tent, tent), ((2, 3), (2, 3), (0, 0)), "edge")
    span = _CELL * (_CELLS - 1) + 1
    cells = sliding_window_view(pooled, (span, span), axis=(0, 1))[::_STEP, ::_STEP, :, ::_CELL, ::_CELL]
    histograms = cells.reshape(-1, _ORIENTATIONS * _CELLS**2)
    return np.asarray(np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), _FLAT)), np.float32)
