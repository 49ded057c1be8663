"""Words as the encoder and the open-vocabulary detector see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Lexicon:
    words: Sequence[str]  # tag identities
    vectors: NDArray[np.float32]  # (words, d), of unit length
    detector_vectors: NDArray[np.float32]  # (words, 512), of unit length

    @classmethod
    def joined(cls, parts: Iterable["Lexicon"]) -> "Lexicon":
        filled = [part for part in parts if part.words]
        if not filled:
            return cls((), np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))
        return cls(
            [word for part in filled for word in part.words],
            np.concatenate([part.vectors for part in filled]),
            np.concatenate([part.detector_vectors for part in filled]),
        )

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def only(self, words: Sequence[str]) -> "Lexicon":
        rows = [self.rows[word] for word in words]
        return Lexicon(words, self.vectors[rows], self.detector_vectors[rows])

    def by_word(self) -> dict[str, NDArray[np.float32]]:
        """The encoder's vectors."""
        return dict(zip(self.words, self.vectors, strict=True))
