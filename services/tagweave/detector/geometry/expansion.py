"""Query expansion (Chum et al. 2007): the best copies show the object in other light and from other sides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.geometry.detection import Detection
from tagweave.detector.geometry.pose import carry
from tagweave.detector.geometry.query import Query
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.descriptors import contrast_flipped
from tagweave.domain.vision.local_features import LocalFeatures


@dataclass(frozen=True)
class ExpansionOptions:
    min_score: float = 0.65  # of a source; a wrong one would bring in its own look-alikes
    sources: int = 8  # the most copies that lend features, so that each lends enough to verify by
    features: int = 300  # from all sources together; twice as many find no more
    # From a verified match, in the box's frame. Farther off lies the source's background, or what hides the object.
    reach: float = 0.12


def expand(
    query: Query,
    detections: Sequence[Detection],
    read: Callable[[StoredImage], LocalFeatures | None],
    options: ExpansionOptions,
) -> tuple[LocalFeatures, list[int]]:
    """Features from the best detections, in the query photo's pixels, and the keys that they come from."""
    best = {each.hit.key: each for each in reversed(detections) if each.hit.score >= options.min_score}
    # Taken from all down the list, since the very best are the query over again.
    ranked = sorted(best.items(), key=lambda pair: -pair[1].hit.score)
    sources = dict(ranked[:: math.ceil(len(ranked) / options.sources) or 1])
    keypoints, descriptors, keys = [np.empty((0, 4), np.float32)], [np.empty((0, 128), np.uint8)], []
    for key, detection in sources.items():
        if photo := read(detection.image):
            box_from_photo = np.linalg.inv(detection.alignment.photo_from_box).astype(np.float64)
            carried = carry(box_from_photo, photo.keypoints.astype(np.float64))
            inside = np.flatnonzero((np.abs(carried[:, :2]) <= query.half_sides).all(axis=1))
            verified = carried[detection.alignment.partners]
            inside = inside[_near(carried[inside], verified, options.reach)][: options.features // len(sources)]
            seen = LocalFeatures(query.in_pixels(carried[inside]), photo.descriptors[inside])
            seen = contrast_flipped(seen) if detection.alignment.flipped else seen
            keypoints.append(seen.keypoints)
            descriptors.append(seen.descriptors)
            keys += [key] if len(inside) else []
    return LocalFeatures(np.concatenate(keypoints), np.concatenate(descriptors)), keys


@numba.njit(nogil=True, cache=True)
def _near(keypoints: NDArray[np.float64], anchors: NDArray[np.float64], reach: float) -> NDArray[np.bool_]:
    near = np.zeros(len(keypoints), np.bool_)
    for i in range(len(keypoints)):
        for j in range(len(anchors)):
            near[i] |= (keypoints[i, 0] - anchors[j, 0]) ** 2 + (keypoints[i, 1] - anchors[j, 1]) ** 2 <= reach**2
    return near
