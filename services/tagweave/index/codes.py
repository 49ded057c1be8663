"""Twelve-byte codes of descriptors, by product quantisation (Jégou et al. 2011)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.descriptors import UNIT_LENGTH, mirrored, negated
from tagweave.index.tree import Turn, k_means

CODE_BYTES = 12
_PART_AXES = 8  # so the 96 principal axes are coded, and the 32 weakest are dropped
_LEVELS = 256
_SAMPLE_SIZE = 5000  # with its reflections, about 80 points a centre


@dataclass(frozen=True)
class Quantiser:
    mean: NDArray[np.float32]  # (128,)
    projection: NDArray[np.float32]  # (128, 96), which also scales descriptors to unit length
    centres: NDArray[np.float32]  # (12, 256, 8)

    def encode(self, descriptors: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(n, 12)"""
        parts = zip(self._lifted(descriptors), self._lifted_centres, strict=True)
        return np.stack([(part @ centres).argmin(axis=1) for part, centres in parts], axis=1).astype(np.uint8)

    def distance_tables(self, descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(12, n, 256). The squared distance to a coded descriptor is the sum of one entry for each byte."""
        return self._lifted(descriptors) @ self._lifted_centres

    # |x - c|² is the dot product of (x, |x|², 1) and (-2c, 1, |c|²), so one matrix product makes a table.
    def _lifted(self, descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
        parts = _parts((descriptors - self.mean) @ self.projection)
        norms = np.square(parts).sum(axis=2, keepdims=True)
        return np.concatenate([parts, norms, np.ones_like(norms)], axis=2)

    @cached_property
    def _lifted_centres(self) -> NDArray[np.float32]:
        norms = np.square(self.centres).sum(axis=2, keepdims=True)
        lifted = np.concatenate([-2 * self.centres, np.ones_like(norms), norms], axis=2)
        return np.ascontiguousarray(lifted.transpose(0, 2, 1))


def train_quantiser(sample: NDArray[np.uint8], turn: Turn) -> Quantiser:
    """`sample` is in random order. Its reflections fit the codes to more than the few photos of a young library."""
    sample = sample[:_SAMPLE_SIZE]
    sample = np.concatenate([sample, negated(sample)])
    sample = np.concatenate([sample, mirrored(sample)])
    points = np.resize(sample, (max(len(sample), _LEVELS), 128)).astype(np.float32)
    mean = points.mean(axis=0)
    points -= mean
    with turn():
        axes = np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]
    # Deal the axes out back and forth, so that each byte has a like share of the variance (Ge et al. 2013).
    dealt = np.arange(CODE_BYTES * _PART_AXES).reshape(_PART_AXES, CODE_BYTES)
    dealt[1::2] = dealt[1::2, ::-1]
    projection = np.ascontiguousarray(axes[:, dealt.T.ravel()] / UNIT_LENGTH, np.float32)
    centres = []
    for part in _parts(points @ projection):
        with turn():
            centres.append(k_means(part, _LEVELS))
    return Quantiser(mean, projection, np.stack(centres))


def _parts(projected: NDArray[np.float32]) -> NDArray[np.float32]:
    return projected.reshape(-1, CODE_BYTES, _PART_AXES).transpose(1, 0, 2)
