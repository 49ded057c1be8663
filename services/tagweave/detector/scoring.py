"""Scores a match, and decides whether it is certain: fit to be tagged with no review.

Each of four regressions gives a chance from a few measures. `python -m benchmarks.objects.fit` fits them and writes
`scorer.json`. No threshold is fitted.

- `copy`: that a place which local features have aligned shows the object, in any of its variants.
- `same`: that such a copy is the very same design, by `appearance/differences.py`. Only this makes a match certain
  before any review.
- `look_alike`: that a place which only looks like the object shows it.
- `taught`: that a match is the object as its reviews mean it (`exemplars/teaching.py`).

Later steps can take certainty away. `exemplars/rivals.py` does so where a rejection or another tag's object fits as
well. The gateway may still store a suggestion: see `gateway/tags/trust.py` and `tag_by_machine` in `tagging.py` there.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from tagweave.detector.geometry.scene import FREE_MATCHES
from tagweave.detector.regression import Regression, Routes

LIKELY = 0.5  # a copy that scores less is not worth comparing closely, nor learning from
SURE_TAUGHT = 0.9
# Even odds, but `same` is fitted on far more near misses than a library holds, and a wrong one counts double.
_SURE_SAME = 0.5
_WHOLE = 0.9  # the share of a copy that must be in its picture, since what is cut off cannot be compared
_NEW_COLOURS, _NEW_LETTERING = 0.14, 0.3  # beyond what a poor view gives
_PLACED = 1.6  # the logarithm of the support at which half of all alignments are right; plain things agree anyway
# Two houses of one style agree in their tokens and in many features, and too few sets show that for a fit to learn it.
# So a certain copy also agrees pixel by pixel in this share of the box, or has 15 matches that fit one pair of cameras.
_ALIKE, _ONE_SCENE = 0.05, math.log1p(15 - FREE_MATCHES)


class CopyMeasures(NamedTuple):
    """Those of its `Support`, its `Agreement`, the object's `Traits` and its picture's `Likeness`."""

    evidence: float  # the logarithm
    evenness: float
    balance: float
    second_hand: float
    aligned: float
    centre: float
    unordered: float
    detail: float
    visible: float
    size: float
    sameness: float
    patterning: float
    plain: float
    centred: float


class SameMeasures(NamedTuple):
    """Those of its `Differences`, and then the rest."""

    agreement: float
    extent: float
    conflict: float
    worst_conflict: float
    misprint: float
    wide_misprint: float
    colour: float
    hue: float
    graphic: float
    scene: float  # the logarithm of `geometry.scene.scene_matches`
    evidence: float
    evenness: float
    centre: float
    sameness: float
    visible: float


class LookAlikeMeasures(NamedTuple):
    """Those of its `Place`, its picture's `Likeness`, and the object's."""

    similarity_map: float  # its mean over the place
    surround: float  # its mean just outside
    floor: float  # the similarity that the rest of the picture has anyway
    top: float  # the picture's best
    peak: float  # the place's, against that
    steadiness: float  # how well it agrees with a place that was outlined in another way
    size: float  # the logarithm of the tokens covered. The larger a copy, the likelier local features find it.
    misshape: float  # the logarithm of its aspect against the object's, unsigned
    colour: float  # how surely its colours are the object's
    summary: float  # the cosine of the two photos' class tokens
    plain: float
    centred: float
    company: float
    rigidity: float  # from 0 to 1. Where local features find an object well, a place that they miss is suspect.
    patterning: float


class TaughtMeasures(NamedTuple):
    """Similarities are those of crops, unless they say otherwise."""

    found: float  # the logit of its score from the search
    aligned: float  # 1 if local features placed it
    nearest: float  # plain, to an example
    spread: float  # that between an example and its nearest other: low for a brand, and high for one dog
    nearest_photo: float  # centred, of its picture to an example's
    by_crop: float  # the object's own model, of crops
    by_photo: float  # and of pictures
    rejected: float  # by how much a rejection is nearer than any example
    other: float  # likewise, another tag's object
    colour: float  # how far its colours differ from an example's, beyond what examples do among themselves
    conflict: float  # likewise, its lettering
    examples: float  # the logarithm of their number

    @property
    def is_new_variant(self) -> bool:
        """Embeddings hardly tell two flavours or two invoices apart, so only a person can accept such a match."""
        return self.colour > _NEW_COLOURS or self.conflict > _NEW_LETTERING


Measures = CopyMeasures | SameMeasures | LookAlikeMeasures | TaughtMeasures
PARTS: Mapping[type[Measures], str] = {
    CopyMeasures: "copy",
    SameMeasures: "same",
    LookAlikeMeasures: "look_alike",
    TaughtMeasures: "taught",
}


@dataclass(frozen=True)
class Scorer:
    parts: Mapping[str, Routes]
    encoder: str  # the name of the one that it was fitted with. With another, `taught` makes nothing certain.

    @cached_property
    def _regressions(self) -> dict[type, Regression]:
        return {kind: Regression.of(kind._fields, self.parts[part]) for kind, part in PARTS.items()}

    def chances(self, measured: Sequence[Measures]) -> list[float]:
        """They are all of one kind."""
        return [*self._regressions[type(measured[0])].chances(np.array(measured)).tolist()] if measured else []

    def weigh_taught(self, measures: TaughtMeasures) -> tuple[float, bool]:
        """A match's score after reviews, and whether it is certain."""
        [chance] = self.chances([measures])
        return chance, chance >= SURE_TAUGHT and not measures.is_new_variant

    def weigh_copy(self, copy: float, measures: SameMeasures) -> tuple[float, bool]:
        """A copy's score, and whether it is certain. Another variant may well be meant, so a likely one stays so."""
        if copy < LIKELY:
            return copy, False
        [same] = self.chances([measures])
        is_certain = copy * same >= _SURE_SAME and measures.visible >= _WHOLE and measures.evidence >= _PLACED
        is_certain &= measures.extent >= _ALIKE or measures.scene >= _ONE_SCENE
        return LIKELY + (copy - LIKELY) * (2 + same) / 3, is_certain


@cache
def fitted_scorer() -> Scorer:
    stored = json.loads(files("tagweave.detector").joinpath("scorer.json").read_bytes())
    return Scorer(stored["parts"], stored["provenance"]["encoder"].partition("-")[0])
