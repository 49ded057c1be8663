"""How near a word's vector lies to a photo's. The embedding model weighs this beside what it has learned."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.records import Record
from tagweave.domain.tags.vocabulary import built_in_vocabulary

# Unit vectors by tag identity. Empty if the encoder reads no text.
WordVectors = Mapping[str, NDArray[np.float32]]

SHARPNESS = 50  # on cosines; SigLIP's own, about 117, lets a photo's best word crowd out its others
EVEN_ODDS = -3.4  # the affinity above which nearly half the tags are in Corel-5K's labels, which omit much

_LEVELLING = 1.3  # 1 takes the main axis out; more helps a photo's top five and harms each word's ranking
_DOUBT_SLOPE = 4  # how quickly a word that is short of even odds loses the benefit of its unlevelled share


class Levels(NamedTuple):
    """How photos stand to the built-in words as a whole. Each array is (..., 1)."""

    shift: NDArray[np.float64]  # along the words' main axis
    log_total: NDArray[np.float64]
    levelled_log_total: NDArray[np.float64]

    def log_shares(self, cosines: NDArray[np.floating]) -> NDArray[np.float64]:
        """Of each word's softmax against the built-in words. Other candidates play no part."""
        return np.asarray(SHARPNESS * cosines - self.log_total)

    def affinities(self, cosines: NDArray[np.floating], along: NDArray[np.float32]) -> NDArray[np.float64]:
        """Log shares, once the photo is levelled. A word that was likely before stays so."""
        plain, levelled = self.log_shares(cosines), SHARPNESS * (cosines - self.shift * along) - self.levelled_log_total
        return np.asarray(np.maximum(levelled, plain - _DOUBT_SLOPE * np.maximum(EVEN_ODDS - plain, 0)))


class Background:
    """The built-in words, against which any word is measured.

    Their main axis runs from creatures to places, so a photo of a fox draws every animal ahead of the snow that it
    stands in. The photo is therefore levelled along that axis.
    """

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self.vectors, self.axis = vectors, _main_axis(vectors)
        self._along = vectors @ self.axis

    def measure(self, photos: NDArray[np.float32]) -> tuple[NDArray[np.float32], Levels]:
        """With the cosines to the built-in words."""
        cosines, shift = photos @ self.vectors.T, _LEVELLING * (photos @ self.axis).astype(np.float64)[..., None]
        return cosines, Levels(shift, _log_total(cosines), _log_total(cosines - shift * self._along))


class Affinities:
    def __init__(self, vectors: WordVectors, candidates: Sequence[str]) -> None:
        self._candidates = len(candidates)
        self._columns = [column for column, word in enumerate(candidates) if word in vectors]
        self._words = np.array([vectors[candidates[column]] for column in self._columns], np.float32)
        built_in = [vectors[word] for word in built_in_vocabulary() if word in vectors]
        self._background = Background(np.array(built_in, np.float32)) if self._columns else None

    def of(self, photos: NDArray[np.float32]) -> NDArray[np.float32]:
        """(photos, candidates), with NaN for a candidate that has no vector."""
        affinities = np.full((len(photos), self._candidates), np.nan, np.float32)
        if self._background:
            _, levels = self._background.measure(photos)
            affinities[:, self._columns] = levels.affinities(
                photos @ self._words.T, self._words @ self._background.axis
            )
        return affinities


def _log_total(cosines: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.asarray(np.log(np.exp(SHARPNESS * cosines.astype(np.float64)).sum(axis=-1, keepdims=True)))


def _main_axis(vectors: NDArray[np.float32], steps: int = 16) -> NDArray[np.float32]:
    """The first principal component, by power iteration from the most outlying vector."""
    centred = vectors - vectors.mean(axis=0)
    axis = centred[np.einsum("wd,wd->w", centred, centred).argmax()]
    for _ in range(steps):
        axis = (centred @ axis) @ centred
        axis /= max(np.linalg.norm(axis), 1e-12)
    return np.asarray(axis, np.float32)


def word_vectors_to_bytes(vectors: WordVectors, words: Iterable[str]) -> bytes:
    kept = [word for word in words if word in vectors]
    return Record({"vectors": np.array([vectors[word] for word in kept], np.float32)}, {"words": kept}).to_bytes()


def word_vectors_from_bytes(data: bytes) -> WordVectors:
    record = Record.from_bytes(data)
    return dict(zip(record.texts["words"], record.arrays["vectors"], strict=True))
