"""Finds every copy of the object in one picture."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.query import Query
from tagweave.detector.refinement import Aligner, Alignment, RefinementOptions
from tagweave.detector.scoring import ScoringOptions, judge
from tagweave.detector.voting import Ballot, VotingOptions
from tagweave.domain.box import Box
from tagweave.domain.local_features import LocalFeatures
from tagweave.domain.matches import Candidate, Hit

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True)
class DetectionOptions:
    patience: int = 2  # peaks that may come to nothing before a picture is left
    promising_score: float = 0.1  # a peak that scores less came to nothing
    max_copies: int = 64  # in one picture
    min_side: float = 6  # pixels; nothing smaller has features to be recognised by
    max_stretch: float = 4  # between the directions of a pose; SIFT does not survive a steeper view
    max_depth_change: float = 0.7  # from the box's centre to a corner
    voting: VotingOptions = field(default_factory=VotingOptions)
    refinement: RefinementOptions = field(default_factory=RefinementOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)


@dataclass(frozen=True)
class Detection:
    hit: Hit
    alignment: Alignment


def detect(
    query: Query, candidate: Candidate, photo: LocalFeatures, second_hand: bool, options: DetectionOptions
) -> list[Detection]:
    """Best first. `photo` holds all of the candidate's features."""
    ballot, aligner = Ballot(query, candidate.matches, options.voting), Aligner(query, photo, options.refinement)
    frame = Box(0, 0, candidate.image.width, candidate.image.height)
    found: list[Detection] = []
    failures = 0
    while failures < options.patience and len(found) < options.max_copies and (peak := ballot.take_peak()):
        alignment = aligner.align(*ballot.pairs(peak))
        box = _outline(query, alignment.photo_from_box, frame, options) if len(alignment.weights) else None
        if box is None:
            failures += 1
            continue
        hit = Hit(candidate.key, box, *judge(query, alignment, second_hand, options.scoring))
        rivals = [other.hit for other in found if hit.is_same_copy(other.hit)]
        if all(hit.score > rival.score for rival in rivals):
            found = [*(other for other in found if other.hit not in rivals), Detection(hit, alignment)]
        failures += bool(rivals) or hit.score < options.promising_score
        if hit.certain:
            ballot.withdraw(*box)
    return sorted(found, key=lambda detection: -detection.hit.score)


def _outline(query: Query, pose: NDArray[np.float64], frame: Box, options: DetectionOptions) -> Box | None:
    """The query's box in the photo, unless no camera would give such a view of it."""
    corners = _CORNERS * query.half_sides @ pose[:, :2].T + pose[:, 2]
    (a, b), (c, d) = (pose[:2, :2] - np.outer(pose[:2, 2], pose[2, :2])).tolist()
    # The sum of squares over the determinant is the ratio of the singular values plus its inverse.
    rigid = a * a + b * b + c * c + d * d < (a * d - b * c) * (options.max_stretch + 1 / options.max_stretch)
    if not rigid or corners[:, 2].min() < 1 - options.max_depth_change:
        return None
    x, y = (corners[:, :2] / corners[:, 2:]).T.tolist()
    box = Box(min(x), min(y), max(x), max(y)).intersection(frame)
    return box if box.area and max(box.width, box.height) >= options.min_side else None
