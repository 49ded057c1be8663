import numpy as np
import pytest

from tagweave.detector.appearance.outlines import Outlining, outlines

SHAPE = 60, 90


@pytest.mark.parametrize("seed", range(10))
def test_each_strong_patch_is_outlined_the_strongest_first_and_a_weak_one_is_not(seed):
    random = np.random.default_rng(seed)
    plane, boxes = random.uniform(0, 0.05, SHAPE).astype(np.float32), []
    for third, height in zip(random.permutation(3), (1, 0.85, 0.4), strict=True):
        x, y, width, tall = third * 30 + random.integers(2, 8), random.integers(2, 40), *random.integers(6, 18, 2)
        plane[y : y + tall, x : x + width] += height
        boxes.append((x, y, x + width, y + tall))
    found = outlines(plane, np.ones_like(plane), Outlining(0.0, 0.5)) * (SHAPE[::-1] * 2)
    assert found == pytest.approx(np.array(boxes[:2]))


def test_colour_trims_an_outline_and_a_flat_map_has_none():
    plane, odds = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.float32)
    assert not len(outlines(plane, odds, Outlining(0.0, 0.5)))
    plane[12:36, 9:45], odds[:, :27] = 1, 1
    assert outlines(plane, odds, Outlining(0.8, 0.5)).tolist() == [[0.1, 0.2, 0.3, 0.6]]
