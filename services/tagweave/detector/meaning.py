"""Compares by meaning: the embedding of an object's crop against those of whole pictures, or of other crops."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.encoders import ENCODERS
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.meaning import Background, MeaningQuery

Vectors = NDArray[np.float32]

_HALF_TRUSTED = 10  # pictures, at which the library's mean counts for half
_COMPANY_COSINES = 0.05, 0.3


class Space:
    """Embeddings as one library sees them."""

    def __init__(self, background: Background) -> None:
        self.background = background
        self.encoder_name = background.encoder.partition("-")[0]
        self._unrelated = ENCODERS[self.encoder_name].unrelated_cosine
        self._trust = background.count / (background.count + _HALF_TRUSTED)

    def plain(self, these: Vectors, those: Vectors) -> Vectors:
        """Cosines, rescaled so that unrelated pictures are at about 0 with any encoder."""
        return np.asarray((these @ those.T - self._unrelated) / (1 - self._unrelated), np.float32)

    def centred(self, these: Vectors, those: Vectors) -> Vectors:
        """Cosines once the library's mean is taken out: what two things share that most of its pictures do not.

        The mean of a few pictures is mostly those pictures, so a small library leans on the plain cosine.
        """
        plain = self.plain(unit(these), unit(those))
        if not self._trust:
            return plain
        centred = unit(these - self.background.mean) @ unit(those - self.background.mean).T
        return np.asarray(self._trust * centred + (1 - self._trust) * plain, np.float32)

    def query(self, vector: Vectors, limit: int) -> MeaningQuery:
        mean = self.background.mean if self._trust else np.zeros_like(vector)
        return MeaningQuery(self.background.encoder, mean, unit(vector - mean), limit)


class Likeness(NamedTuple):
    """Of a whole picture."""

    plain: float  # to the object's crop
    centred: float
    company: float  # what that gains once the pictures that most likely show the object speak for it too


class Meaning:
    """What one search knows of its object's meaning."""

    def __init__(self, space: Space, crop: Callable[[], Vectors]) -> None:
        """`crop` waits for the object's embedding, so that the search can work meanwhile."""
        self.space, self._crop = space, crop
        self._company: dict[int, tuple[Vectors, float]] = {}  # by key, each with its weight

    def keep_company(self, embeddings: Mapping[int, Vectors]) -> None:
        """A picture counts as far as it is like the crop, so that a rare object is not lost among strangers."""
        for key, embedding in embeddings.items():
            weight = np.interp(self.space.centred(self._crop(), embedding), _COMPANY_COSINES, (0, 1))
            self._company[key] = embedding, float(weight)

    def vector(self, without: int | None = None) -> Vectors:
        """The mean of the crop and its company. No picture vouches for itself."""
        vectors, weights = zip(
            (self._crop(), 1.0), *(each for key, each in self._company.items() if key != without), strict=True
        )
        return np.asarray(np.array(weights) @ np.array(vectors) / sum(weights), np.float32)

    def of(self, keys: Sequence[int], embeddings: Vectors) -> list[Likeness]:
        """Of some pictures."""
        crop, centred = self._crop(), self.space.centred
        alone, together = centred(np.stack([crop, self.vector()]), embeddings)
        for row, key in enumerate(keys):
            if key in self._company:
                together[row] = centred(self.vector(key), embeddings[row])
        rows = np.column_stack([self.space.plain(crop, embeddings), alone, together - alone])
        return list(map(Likeness._make, rows.tolist()))
