"""Finds every copy of the object in the shortlisted pictures, by local features."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.geometry.pose import fit_pose, outline
from tagweave.detector.geometry.query import Query
from tagweave.detector.geometry.refinement import Aligner, Alignment, RefinementOptions, Target
from tagweave.detector.geometry.support import Support, SupportOptions, support_of
from tagweave.detector.geometry.voting import Ballot, Peak, VotingOptions
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.matches import Candidate, Hit

# Hold `with turn():` while computing. It waits for a free core; see runtime/rpc/cores.py.
Turn = Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True)
class DetectionOptions:
    failed_pictures: int = 10  # in a row, before the rest of the shortlist is left
    failed_peaks: int = 3  # that a picture is allowed: one for each copy found in it, up to this many
    promising_score: float = 0.16  # a peak that scores less came to nothing
    confirmable_score: float = 0.4  # an expansion's hit below this is not worth trying with the query itself
    max_copies: int = 64  # in one picture, which bounds the time spent on a repeating pattern
    min_side: float = 6  # pixels; nothing smaller has features to be recognised by
    max_stretch: float = 4  # between the directions of a pose; SIFT does not survive a steeper view
    max_depth_change: float = 0.7  # from the box's centre to a corner
    voting: VotingOptions = field(default_factory=VotingOptions)
    refinement: RefinementOptions = field(default_factory=RefinementOptions)
    support: SupportOptions = field(default_factory=SupportOptions)


@dataclass(frozen=True)
class Detection:
    hit: Hit  # provisional, until `fusion` scores it: its score is the support's strength, and `certain` means whole
    image: StoredImage
    alignment: Alignment
    support: Support


def detect(
    query: Query,
    expansion: Query | None,
    candidates: Sequence[Candidate],
    read: Callable[[StoredImage], LocalFeatures | None],
    turn: Turn,
    options: DetectionOptions,
) -> list[Detection]:
    """Best first. Pictures are refined in the order of their votes, until a long run of them has come to nothing.

    The candidates were matched with the expansion if there is one, and otherwise with the query.
    """
    with turn():
        ballots = [(Ballot(expansion or query, each.matches, options.voting), each) for each in candidates]
    ballots.sort(key=lambda pair: -pair[0].peak.votes if pair[0].peak else 0)
    found: list[Detection] = []
    failures = 0
    for ballot, candidate in ballots:
        if failures == options.failed_pictures:
            break
        if photo := read(candidate.image):
            with turn():
                target = Target.of(photo)
                aligners = [Aligner(each, target, options.refinement) for each in (expansion, query) if each]
                copies = _copies(candidate, ballot, aligners, options)
            found += copies
            failures = 0 if any(copy.hit.score >= options.promising_score for copy in copies) else failures + 1
    return sorted(found, key=lambda detection: -detection.hit.score)


def _copies(
    candidate: Candidate, ballot: Ballot, aligners: Sequence[Aligner], options: DetectionOptions
) -> list[Detection]:
    found: list[Detection] = []
    failures = 0
    while ballot.peak and len(found) < options.max_copies:
        explained, is_new = None, False
        if detection := _verified(candidate, ballot.peak, aligners, options):
            hit = detection.hit
            rivals = [other.hit for other in found if hit.is_same_copy(other.hit)]
            if all(hit.rank > rival.rank for rival in rivals):
                found = [*(other for other in found if other.hit not in rivals), detection]
            explained, is_new = (
                (hit.box if detection.support.is_whole else None),
                not rivals and hit.score >= options.promising_score,
            )
        failures += not is_new
        if failures > min(options.failed_peaks, sum(copy.hit.score >= options.promising_score for copy in found)):
            break
        ballot.advance(explained)
    return found


def _verified(
    candidate: Candidate, peak: Peak, aligners: Sequence[Aligner], options: DetectionOptions
) -> Detection | None:
    """Each aligner starts where the last one ended, so what an expansion finds can be confirmed by the query."""
    frame = Box(0, 0, candidate.image.width, candidate.image.height)
    pose, found = fit_pose(peak.here, peak.there, np.ones(len(peak.here))), []
    for aligner in aligners:
        alignment = aligner.align(pose, peak.flipped)
        pose = alignment.photo_from_box
        if not len(alignment.weights) or not (box := _outline(aligner.query, pose, frame, options)):
            break
        support = support_of(aligner.query, alignment, options.support)
        hit = Hit(candidate.key, box, support.strength, support.is_whole)  # ranks whole matches first; see Detection
        found.append(Detection(hit, candidate.image, alignment, support))
        if hit.score < options.confirmable_score:
            break
    return max(found, key=lambda detection: detection.hit.rank, default=None)


def _outline(query: Query, pose: NDArray[np.float64], frame: Box, options: DetectionOptions) -> Box | None:
    """The query's box in the photo, unless no camera would give such a view of it."""
    x0, y0, x1, y1, stretch, nearest = outline(pose, query.half_sides)
    if not stretch < options.max_stretch + 1 / options.max_stretch or nearest < 1 - options.max_depth_change:
        return None
    box = Box(x0, y0, x1, y1).intersection(frame)
    return box if box.area and max(box.width, box.height) >= options.min_side else None
