"""provisional"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.affinity import logistic
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.tags.vocabulary import concept_of, kinds_of
from tagweave.domain.vision.proposals import Proposals

NO_BOX = -1


@dataclass(frozen=True)
class WordScores:
    chances: NDArray[np.float64]
    boxes: NDArray[np.intp]  # rows of the photo's proposals, or NO_BOX


class BuiltInWords:
    def __init__(self, encoder_version: str, lexicon: Lexicon) -> None:
        self.lexicon = lexicon


class WordScorer:
    def __init__(self, built_in: BuiltInWords, others: Lexicon, candidates: Sequence[str]) -> None:
        self._all = Lexicon.joined([built_in.lexicon, others])
        self._count = len(built_in.lexicon.words)
        ideas = [concept_of(tag) for tag in candidates]
        rows = self._all.rows
        self._rows = [
            [rows[c.word] for c in (idea, *kinds_of(idea))] if idea else [rows[tag]] if tag in rows else []
            for tag, idea in zip(candidates, ideas, strict=True)
        ]
        self._things = [idea.is_thing if idea else True for idea in ideas]

    def score(self, embedding: NDArray[np.float32], proposals: Proposals) -> WordScores:
        cosines = 50 * self._all.vectors @ embedding
        shares = cosines - np.log(np.exp(cosines[: self._count]).sum())
        logits = proposals.logits(self._all.detector_vectors) - 0.7 * proposals.objectness[:, None]
        logits = np.vstack([logits, np.full(len(shares), -3)])
        chances = logistic(2.6 * logits.max(axis=0) + 0.8 * shares + 6)
        best = [max(rows, key=lambda row: chances[row]) if rows else -1 for rows in self._rows]
        boxes = [logits[:, row].argmax() if thing else NO_BOX for row, thing in zip(best, self._things, strict=True)]
        return WordScores(
            np.append(chances, 0)[best], np.where(np.array(boxes) < len(proposals.boxes), np.array(boxes), NO_BOX)
        )
