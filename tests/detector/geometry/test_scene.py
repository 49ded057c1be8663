import numpy as np
import pytest

from tagweave.detector.geometry.scene import scene_matches
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures
from tests.support.planted_features import BOX, only, thing, together


@pytest.mark.parametrize("seed", range(3))
def test_a_second_view_agrees_on_one_scene_and_the_same_parts_elsewhere_or_repeated_do_not(seed):
    random = np.random.default_rng(seed)
    first, box = thing(random, 120), Box(0, 0, BOX.x1 + 30, BOX.y1)
    parallax = np.outer(random.uniform(0, 30, len(first)), (1, 0, 0, 0)).astype(np.float32)
    second = LocalFeatures(first.keypoints + parallax, first.descriptors)
    elsewhere = LocalFeatures(random.permutation(first.keypoints), first.descriptors)
    assert scene_matches(first, second, box) > 100
    assert scene_matches(first, elsewhere, box) < 15
    assert scene_matches(first, together(second, elsewhere), box) == 0
    assert scene_matches(only(first, slice(3)), second, box) == 0


def test_matches_on_one_line_show_no_scene():
    found = thing(np.random.default_rng(0), 60)
    found.keypoints[:, 1] = (BOX.y0 + BOX.y1) / 2
    assert [scene_matches(found, found, BOX) for _ in range(5)] == [0] * 5
