"""Compiles the detector's kernels, or loads them from Numba's cache, before the first call needs them."""

from contextlib import nullcontext

import numpy as np

from tagweave.detector.appearance import look_alikes
from tagweave.detector.appearance.differences import Template
from tagweave.detector.geometry.detection import detect
from tagweave.detector.geometry.expansion import expand
from tagweave.detector.geometry.query import prepare_query
from tagweave.detector.search import SearchOptions
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.matches import Candidate, Matches

_DEFAULTS = SearchOptions()


def warm_up(options: SearchOptions = _DEFAULTS) -> None:
    """Finds a made-up picture in itself."""
    look_alikes.compile_kernels()
    pixels = np.zeros((40, 40, 3), np.uint8)
    Template(pixels).differences(pixels, np.diag([40.0, 40, 1]), flipped=False, in_colour=True)
    random, count = np.random.default_rng(0), 100
    keypoints = random.uniform((0, 0, 2, 0), (100, 100, 6, 6), (count, 4)).astype(np.float32)
    features = LocalFeatures(keypoints, random.integers(90, size=(count, 128), dtype=np.uint8))
    query = prepare_query(features, Box(0, 0, 100, 100), options.query)
    matches = Matches(np.arange(count, dtype=np.int32), keypoints, np.ones(count, np.float32))
    candidate = Candidate(1, StoredImage("warm-up", 100, 100), matches)
    found = detect(query, None, [candidate], lambda _: features, nullcontext, options.detection)
    expand(query, found, lambda _: features, options.expansion)
