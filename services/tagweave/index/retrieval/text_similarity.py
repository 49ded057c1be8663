"""The chance that a picture shows what a text says: that with which it would be tagged so."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.affinity import Levels
from tagweave.contexts.words.detections import WORD_BOXES, Boxes, detections, padded
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import PreparedWords, Setting, WordModel, WordScorer
from tagweave.domain.network import logistic
from tagweave.domain.tags.terms import terms_in
from tagweave.domain.tags.vocabulary import concept_of
from tagweave.domain.vision.proposals import Proposals

GIBBERISH = (
    *("xq", "vrmp", "oulak", "tzeni", "brafu", "kjhwe", "ipsoda", "nuvrek"),
    *("hdkslw", "aemoti", "zorbixa", "plmqwzt", "felduran", "ycguhtre", "wrongtaki", "mbvcxlkjq"),
)
_MEANINGLESS = 0.9  # cosine to the mean gibberish, which no built-in word reaches
_RELATED = 2  # built-in words that are nearest to a text, for each of the two models
_CLEAR_GAIN, _GAIN_SLOPE = 0.035, 100  # in cosine, of a phrase over the best of its words


class Pictures(NamedTuple):
    """All that any text is scored by, with a row for each picture: 16 KB with SigLIP."""

    embeddings: NDArray[np.float32]
    built_in_chances: NDArray[np.float16]  # worked out once, since a word such as `animal` has a hundred kinds
    settings: NDArray[np.float64]  # the three `Levels`, and the detector's say
    objectness: NDArray[np.float32]
    log_shares: NDArray[np.float32]
    biases: NDArray[np.float32]
    centres: NDArray[np.float32]
    steps: NDArray[np.float32]
    codes: NDArray[np.uint8]


Chances = Callable[[Pictures], NDArray[np.float64]]


class TextScorer:
    """No sum over a picture's numbers goes through BLAS in a batch, where its rounding would depend on the row's place:
    a page token must meet its score again on any replica."""

    def __init__(self, model: WordModel, gibberish: NDArray[np.float32]) -> None:
        self._model, self._gibberish = model, gibberish
        self._built_in = WordScorer(model, Lexicon.joined([]), model.built_in.lexicon.words)

    def picture(self, embedding: NDArray[np.float32], proposals: Proposals) -> Pictures:
        cosines, setting = self._model.measure(embedding, proposals)
        arrays: Sequence[NDArray[Any]] = (
            embedding,
            self._built_in.score_measured(embedding, proposals, cosines, setting).chances.astype(np.float16),
            np.concatenate([*setting.levels, setting.detector_say]),
            *Boxes.of(proposals),
            padded(proposals.biases),
            proposals.centre,
            padded(proposals.steps, 0),
            padded(proposals.codes, 0),
        )
        return Pictures._make(array[None] for array in arrays)

    def means_something(self, text: Lexicon) -> bool:
        """It must be nearer to some built-in word than to any gibberish, and not near gibberish as a whole.

        Digits and punctuation alone are part of a name, not a description.
        """
        [word], [vector], mean = text.words, text.vectors, self._gibberish.mean(axis=0)
        return bool(
            any(character.isalpha() or unicodedata.category(character) == "So" for character in word)
            and vector @ mean < _MEANINGLESS * np.linalg.norm(mean)
            and (self._model.background.vectors @ vector).max() > (self._gibberish @ vector).max()
        )

    def parts(self, text: str) -> list[int]:
        """The built-in words that make up the text, as columns of `built_in_chances`. Empty if it has others."""
        named = self._named(text)
        return [] if None in named else [row for row in named if row is not None]

    def related(self, text: str, whole: Lexicon) -> list[int]:
        """The built-in words in the text, and those that are nearest to it."""
        built_in, own = self._model.built_in.lexicon, self._model.prepare(whole).lexicon
        cosines = built_in.vectors @ own.vectors[0], built_in.detector_vectors @ own.detector_vectors[0]
        nearest = (row for each in cosines for row in np.argsort(-each)[:_RELATED].tolist())
        return sorted({*(row for row in self._named(text) if row is not None), *nearest})

    def chances(self, parts: list[int], whole: Lexicon) -> Chances:
        """Of a text that means something and is not one built-in word.

        Several built-in words ask for each: `beach dog`. They may also be one idea, as `snow leopard` is. That counts
        where each has some chance, or where the whole fits the picture clearly better than any of them.
        """
        words = self._model.prepare(whole)
        if not parts:
            return partial(self._of_word, words)

        def of_parts(pictures: Pictures) -> NDArray[np.float64]:
            each = np.asarray(pictures.built_in_chances[:, parts].min(axis=1), np.float64)
            gains = np.einsum("pd,wd->pw", pictures.embeddings, whole.vectors - self._model.background.vectors[parts])
            limits = np.maximum(2 * each, logistic(_GAIN_SLOPE * (gains.min(axis=1) - _CLEAR_GAIN)))
            return np.asarray(np.maximum(each, np.minimum(self._of_word(words, pictures), limits)))

        return of_parts

    def _named(self, text: str) -> list[int | None]:
        rows = self._model.built_in.lexicon.rows
        return [rows[concept.word] if concept else None for concept in map(concept_of, terms_in(text.split()))]

    def _of_word(self, word: PreparedWords, pictures: Pictures) -> NDArray[np.float64]:
        vector = word.lexicon.detector_vectors[0].copy()  # writable, as the kernel was compiled for
        of_centres = np.einsum("pd,d->p", pictures.centres, vector)[:, None]
        logits = level_products(pictures.codes, vector) * pictures.steps + of_centres + pictures.biases
        found = detections(logits[..., None], Boxes(pictures.objectness, pictures.log_shares))
        *levels, say = np.hsplit(pictures.settings, pictures.settings.shape[1])
        cosines = np.einsum("pd,wd->pw", pictures.embeddings, word.lexicon.vectors)
        return self._model.chances(word, Setting(Levels(*levels), say), cosines, found)[:, 0]


@numba.njit(nogil=True, cache=True, fastmath=True)
def level_products(codes: NDArray[np.uint8], word: NDArray[np.float32]) -> NDArray[np.float32]:
    """(pictures, boxes): of each box's levels, as `Proposals` packs them, with the word's vector."""
    products, half = np.empty((len(codes), WORD_BOXES), np.float32), codes.shape[2]
    low, high, middle = word[:half], word[half:], np.float32(7.5) * word.sum()
    for picture in range(len(codes)):
        for box in range(WORD_BOXES):
            total, row = np.float32(0), codes[picture, box]
            for place in range(half):
                total += np.float32(row[place] & 15) * low[place] + np.float32(row[place] >> 4) * high[place]
            products[picture, box] = total - middle
    return products
