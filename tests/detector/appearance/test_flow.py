import cv2
import numpy as np
import pytest

from tagweave.detector.appearance.flow import flow
from tagweave.detector.appearance.structure import bands_of
from tests.support.scenes import sample


@pytest.mark.parametrize("seed", range(5))
def test_the_flow_follows_a_smooth_bend_whatever_the_light(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(160, 340)), int(random.integers(160, 340))
    flat = np.asarray(sample("chelsea.png").convert("L").resize(size))
    moves = cv2.resize(random.uniform(-0.015, 0.015, (3, 3, 2)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    places = moves * np.float32(size)
    bent = cv2.remap(flat, places, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REFLECT)
    found = flow(bands_of(bent, False), bands_of(np.uint8(flat * 0.6 + 30), False))
    misses = np.linalg.norm(cv2.resize(found, size) * size - places, axis=2)
    assert np.median(misses) < 0.5 < np.median(np.linalg.norm(places, axis=2)) / 3


def test_a_plain_picture_does_not_move():
    plain = bands_of(np.full((64, 200), 90, np.uint8), False)
    assert np.abs(flow(plain, plain)).max() < 1e-4
