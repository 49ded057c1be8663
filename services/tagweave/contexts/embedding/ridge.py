"""Kernel ridge regression from embeddings to tags, over a bounded set of landmarks (the Nystroem method)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.family import Features
from tagweave.contexts.records import Record

_BATCH = 512  # photos in one update of the normal equations
_JITTER = 1e-6  # equal photos make equal landmarks, and the equations singular


@dataclass(frozen=True)
class Kernel:
    unrelated_cosine: float
    sharpness: float

    def similarity(self, photos: Features, others: Features) -> NDArray[np.float32]:
        return np.asarray((photos @ others.T - self.unrelated_cosine) / (1 - self.unrelated_cosine), np.float32)

    def of(self, similarity: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.exp(self.sharpness * (similarity - 1)), np.float32)


@dataclass(frozen=True)
class Ridge:
    kernel: Kernel
    landmarks: Features
    tags: Sequence[str]
    weights: NDArray[np.float32]  # (landmarks, tags)

    def similarity(self, photos: Features) -> NDArray[np.float32]:
        """(photos, landmarks)."""
        return self.kernel.similarity(photos, self.landmarks)

    def to_record(self, **extra: NDArray[np.number]) -> Record:
        kernel = np.array([self.kernel.unrelated_cosine, self.kernel.sharpness])
        arrays = {"kernel": kernel, "landmarks": self.landmarks.astype(np.float16), "weights": self.weights}
        return Record({**arrays, **extra}, {"tags": self.tags})

    @classmethod
    def from_record(cls, record: Record) -> "Ridge":
        kernel, landmarks = (
            Kernel(*record.arrays["kernel"].tolist()),
            np.asarray(record.arrays["landmarks"], np.float32),
        )
        return cls(kernel, landmarks, record.texts["tags"], record.arrays["weights"])


class RidgeFit:
    """Solves (Kmn Knm + ridge Kmm) W = Kmn Y, in memory that does not depend on the number of photos, n.

    With every photo a landmark, this is exact kernel ridge regression.
    """

    def __init__(self, kernel: Kernel, landmarks: Features, tags: Sequence[str], ridge: float) -> None:
        self._kernel = kernel
        self._landmarks = landmarks.astype(np.float16).astype(np.float32)  # as they will be stored
        self._rows = {tag: row for row, tag in enumerate(tags)}
        self._left = ridge * self._kernel_rows(self._landmarks) + _JITTER * np.eye(len(landmarks))
        self._right = np.zeros((len(tags), len(landmarks)))
        self._waiting: list[tuple[NDArray[np.float32], Sequence[str]]] = []

    def add(self, embedding: NDArray[np.float32], tags: Sequence[str]) -> None:
        self._waiting.append((embedding, tags))
        if len(self._waiting) == _BATCH:
            self._absorb()

    def solve(self) -> Ridge:
        self._absorb()
        weights = np.linalg.solve(self._left, self._right.T).astype(np.float32)
        return Ridge(self._kernel, self._landmarks, list(self._rows), weights)

    def _absorb(self) -> None:
        if self._waiting:
            rows = self._kernel_rows(np.stack([embedding for embedding, _ in self._waiting]))
            self._left += rows.T @ rows
            for row, (_, tags) in zip(rows, self._waiting, strict=True):
                self._right[[self._rows[tag] for tag in tags if tag in self._rows]] += row
            self._waiting.clear()

    def _kernel_rows(self, photos: Features) -> NDArray[np.float64]:
        return self._kernel.of(self._kernel.similarity(photos, self._landmarks)).astype(np.float64)
