"""The `paper` preset's Hough transform over a box's centre and scale (Ivanov et al. 2010, section 3.2.3)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.box import Box
from tagweave.domain.matches import Candidate, Hit


@dataclass(frozen=True)
class HoughOptions:
    position_bin: float = 0.25  # of the side of the box at the bin's scale
    scale_bin: float = 1.0  # octaves
    object_threshold: float = 10.0  # T_O: the votes that score 0.5


def detect_as_paper(
    keypoints: NDArray[np.float32], box: Box, candidates: Iterable[Candidate], options: HoughOptions | None = None
) -> list[Hit]:
    """Every local maximum of each candidate's histogram, best first."""
    options = options or HoughOptions()
    hits = []
    for candidate in candidates:
        photo = Box(0, 0, candidate.image.width, candidate.image.height)
        matches = candidate.matches
        for found, votes in peaks(keypoints[matches.features], matches.keypoints, matches.weights, box, options):
            if (shown := found.intersection(photo)).area:
                hits.append(Hit(candidate.key, shown, votes / (votes + options.object_threshold), certain=False))
    return sorted(hits, key=lambda hit: (-hit.score, hit.key))


def peaks(
    here: NDArray[np.float32], there: NDArray[np.float32], weights: NDArray[np.float32], box: Box, options: HoughOptions
) -> list[tuple[Box, float]]:
    """The local maxima and their votes, given matched keypoints in the query and in the photo."""
    if not len(weights):
        return []
    scales = there[:, 2] / here[:, 2]
    centres = there[:, :2] + scales[:, None] * ([(box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2] - here[:, :2])
    poses = np.column_stack([centres, np.log2(scales)])
    layers = np.rint(poses[:, 2] / options.scale_bin)
    steps = options.position_bin * box.area**0.5 * np.exp2(layers * options.scale_bin)
    bins, members = np.unique(np.column_stack([np.rint(centres / steps[:, None]), layers]), axis=0, return_inverse=True)
    votes = np.bincount(members, weights)
    means = np.column_stack([np.bincount(members, weights * each) for each in poses.T]) / votes[:, None]
    near = (np.abs(bins[:, None] - bins) <= 1).all(axis=2)
    found = []
    for peak in np.argsort(-votes)[:8]:
        if votes[peak] >= votes[near[peak]].max():
            x, y, octaves = means[peak].tolist()
            across, down = box.width * 2**octaves / 2, box.height * 2**octaves / 2
            found.append((Box(x - across, y - down, x + across, y + down), float(votes[peak])))
    return found
