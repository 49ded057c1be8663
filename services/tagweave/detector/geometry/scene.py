"""Whether two views of a solid thing agree on one scene.

Two houses of one style share their windows, and one window fits many. Only the same house has matches that are each
the one best, and that one pair of cameras explains.
"""

import cv2
import numpy as np

from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import UNIT_LENGTH
from tagweave.domain.vision.local_features import LocalFeatures

_RATIO = 0.8  # of the distances to the nearest and the next feature (Lowe 2004)
_MARGIN = 0.15  # of the box's side, for parts that parallax takes outside it
_TOLERANCE = 0.005  # of the box's side, from an epipolar line
FREE_MATCHES = 7  # that any fundamental matrix fits


def scene_matches(region: LocalFeatures, picture: LocalFeatures, box: Box) -> int:
    """How many distinctive matches in the picture's box fit one fundamental matrix, beyond those that always do."""
    side, places = box.area**0.5, picture.keypoints[:, :2]
    inside = ((places >= np.array(box[:2]) - _MARGIN * side) & (places <= np.array(box[2:]) + _MARGIN * side)).all(1)
    if min(inside.sum(), len(region)) <= FREE_MATCHES:
        return 0
    ours, theirs = (each.astype(np.float32) / UNIT_LENGTH for each in (region.descriptors, picture.descriptors[inside]))
    cosines, rows = ours @ theirs.T, np.arange(len(ours))
    nearest = cosines.argmax(axis=1)
    best, cosines[rows, nearest] = cosines[rows, nearest], -1
    clear = np.flatnonzero(np.maximum(1 - best, 0) < _RATIO**2 * (1 - cosines.max(axis=1)))
    clear = clear[np.unique(nearest[clear], return_index=True)[1]]
    if len(clear) <= FREE_MATCHES:
        return 0
    here, there = region.keypoints[clear, :2], places[inside][nearest[clear]]
    here = here * (side / max(float(np.ptp(region.keypoints[:, :2], axis=0).prod()) ** 0.5, 1))
    matrix, fitting = cv2.findFundamentalMat(here, there, cv2.FM_RANSAC, max(_TOLERANCE * side, 1), 0.99, 200)
    if matrix is None:  # as for points on one line. OpenCV then leaves the mask uninitialised.
        return 0
    return max(cv2.countNonZero(fitting) - FREE_MATCHES, 0)
