"""How near a word's vector lies to a photo's. The embedding model weighs this beside what it has learned."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.records import Record
from tagweave.domain.tags.vocabulary import built_in_vocabulary

# Unit vectors by tag identity. Empty if the encoder reads no text.
WordVectors = Mapping[str, NDArray[np.float32]]


@dataclass(frozen=True)
class AffinityOptions:
    sharpness: float = 50  # on cosines; SigLIP's own, about 117, lets a photo's best word crowd out its others
    even_odds_affinity: float = -3.4  # above it, nearly half the tags are in Corel-5K's labels, which omit much
    levelling: float = 1.3  # 1 takes the main axis out; more helps a photo's top five and harms each word's ranking
    doubt_slope: float = 4  # how quickly a word that is short of even odds loses the benefit of its unlevelled share


class Affinities:
    """A word's affinity is the log of its softmax share against the built-in vocabulary.

    The other candidates play no part, so a word scores the same in a list of two as in a list of thousands.

    The vocabulary's main axis runs from creatures to places, so a photo of a fox draws every animal ahead of the snow
    that it stands in. The photo is therefore levelled along that axis. A word that was likely before stays so.
    """

    def __init__(self, vectors: WordVectors, candidates: Sequence[str], options: AffinityOptions | None = None) -> None:
        self._options = options or AffinityOptions()
        self._candidates = len(candidates)
        self._columns = [column for column, word in enumerate(candidates) if word in vectors]
        self._words = np.array([vectors[candidates[column]] for column in self._columns], np.float32)
        self._background = np.array([vectors[word] for word in built_in_vocabulary() if word in vectors], np.float32)
        self._axis = _main_axis(self._background) if self._columns else np.empty(0, np.float32)

    def of(self, photos: NDArray[np.float32]) -> NDArray[np.float32]:
        """(photos, candidates), with NaN for a candidate that has no vector."""
        affinities = np.full((len(photos), self._candidates), np.nan, np.float32)
        if self._columns:
            options = self._options
            plain = self._log_shares(photos)
            levelled = self._log_shares(photos - options.levelling * np.outer(photos @ self._axis, self._axis))
            doubt = options.doubt_slope * np.maximum(options.even_odds_affinity - plain, 0)
            affinities[:, self._columns] = np.maximum(levelled, plain - doubt)
        return affinities

    def _log_shares(self, photos: NDArray[np.floating]) -> NDArray[np.float32]:
        sharpened = np.asarray(photos * self._options.sharpness, np.float32)
        total = np.exp(sharpened @ self._background.T).sum(axis=1, keepdims=True)
        return np.asarray(sharpened @ self._words.T - np.log(total))


def _main_axis(vectors: NDArray[np.float32], steps: int = 16) -> NDArray[np.float32]:
    """The first principal component, by power iteration from the most outlying vector."""
    centred = vectors - vectors.mean(axis=0)
    axis = centred[np.einsum("wd,wd->w", centred, centred).argmax()]
    for _ in range(steps):
        axis = (centred @ axis) @ centred
        axis /= max(np.linalg.norm(axis), 1e-12)
    return np.asarray(axis, np.float32)


def logistic(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """In double precision, so that very sure tags still have an order."""
    return np.asarray(1 / (1 + np.exp(-logits.astype(np.float64))))


def word_vectors_to_bytes(vectors: WordVectors, words: Iterable[str]) -> bytes:
    kept = [word for word in words if word in vectors]
    return Record({"vectors": np.array([vectors[word] for word in kept], np.float32)}, {"words": kept}).to_bytes()


def word_vectors_from_bytes(data: bytes) -> WordVectors:
    record = Record.from_bytes(data)
    return dict(zip(record.texts["words"], record.arrays["vectors"], strict=True))
