"""What the index hands to the detector, and what the detector finds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box

DEFAULT_MIN_SCORE = 0.3  # below it a match is not worth a person's review
PAPER_MIN_SCORE = 0.5  # in the `paper` preset, the score at the paper's threshold of votes for an object
# An object is told from the first few examples of each other tag's object, taken in turn up to a bound.
EXAMPLES_A_RIVAL, RIVAL_EXAMPLES = 4, 200


@dataclass(frozen=True)
class Matches:
    """Tentative pairs of a query feature and a feature of one picture. Most are wrong."""

    features: NDArray[np.int32]  # (n,) rows of the query's features
    keypoints: NDArray[np.float32]  # (n, 4) their partners in the picture, laid out as in LocalFeatures
    weights: NDArray[np.float32]  # (n,) positive; larger for a closer and rarer match


@dataclass(frozen=True)
class Candidate:
    """A picture that may show the object."""

    key: int
    image: StoredImage
    matches: Matches


@dataclass(frozen=True)
class Hit:
    """One copy of the object."""

    key: int
    box: Box  # clipped to the photo
    score: float  # the chance that it is right
    certain: bool  # may be tagged with no review; `detector/scoring.py` decides
    by_appearance: bool = False  # alone: no local features place it
    # The next two stay in the detector.
    differences: tuple[float, float] = (0, 0)  # in colour and in lettering, if it was compared closely
    outdone: bool = False  # a rejection or another object is certainly there
    taught: bool = False  # it is certain only by what reviews have taught

    @property
    def rank(self) -> tuple[bool, float]:
        """Of two hits on one copy, the one that ranks higher is kept."""
        return self.certain, self.score

    def is_same_copy(self, other: "Hit") -> bool:
        """Whether most of the smaller box lies in the larger. A part of an object often resembles the whole."""
        return self.key == other.key and self.box.is_mostly_shared(other.box)

    def in_doubt(self) -> "Hit":
        return replace(self, certain=False, taught=False)

    def in_place_of(self, other: "Hit") -> "Hit":
        """A hit that outranks a closely compared one keeps what that showed, or another flavour would lose its mark."""
        is_unmarked = not (self.certain or any(self.differences))
        return replace(self, differences=other.differences) if is_unmarked and any(other.differences) else self


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Of several hits on one copy, the best. Best first."""
    kept: dict[int, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: hit.rank, reverse=True):
        others = kept.setdefault(hit.key, [])
        for place, other in enumerate(others):
            if hit.is_same_copy(other):
                others[place] = other.in_place_of(hit)
                break
        else:
            others.append(hit)
    return sorted((hit for others in kept.values() for hit in others), key=lambda hit: (-hit.score, hit.key))
