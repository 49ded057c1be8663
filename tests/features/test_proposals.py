import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from tagweave.domain.vision.box import Box
from tagweave.features.proposals import choose, extract


def chosen(boxes, logits):
    boxes = np.array(boxes, np.float32)
    return choose(boxes, (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), np.array(logits, np.float32))


@given(st.integers(0, 2**32), st.integers(1, 200), st.integers(1, 100))
def test_few_boxes_are_kept_each_once_and_the_clearest_is_among_them(seed, count, words):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 0.7, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(0.01, 0.3, (count, 2))])
    logits = random.normal(-6, 2, (count, words))
    kept = chosen(boxes, logits)
    assert len(kept) == len(set(kept)) <= 48
    assert logits.max(axis=1).argmax() in kept


def test_a_box_on_the_same_object_is_kept_only_if_it_is_the_best_for_some_word():
    boxes = [(0, 0, 0.5, 0.5), (0, 0, 0.5, 0.52), (0, 0, 0.52, 0.5)]
    assert chosen(boxes, [(-2, -9), (-9, -1), (-3, -3)]) == [1, 0]


def test_a_speck_is_kept_as_an_object_but_never_stands_for_a_word():
    assert chosen([(0.9, 0.9, 0.95, 0.95), (0, 0, 0.5, 0.5)], [(3,), (-4,)]) == [1, 0]


def test_a_faint_box_is_not_displaced_by_a_clear_one_that_is_about_another_word():
    assert chosen([(0, 0, 1, 0.5), (0, 0, 1, 0.6)], [(2, -3), (-9, -4)]) == [0, 1]


def test_a_word_finds_its_object_in_pixels_of_the_full_size_photo(proposer):
    found = extract(skimage.data.coffee(), 6000, 4000, proposer)
    cup, giraffe = found.logits(proposer.words.embed(["cup", "giraffe"])).T
    assert found.box(cup.argmax()).overlap(Box(1700, 180, 4100, 3050)) > 0.8
    assert giraffe.max() < cup.max() - 2
    assert found.shares == pytest.approx([Box(*box).area / (6000 * 4000) for box in found.boxes], rel=1e-3)
    assert sum(array.nbytes for array in vars(found).values()) < 16_000


@pytest.mark.parametrize(("width", "height"), [(1, 1), (2048, 1), (1, 2048)])
def test_a_blank_picture_of_any_shape_has_boxes_inside_it_even_on_the_smallest_grid(
    proposer, monkeypatch, width, height
):
    monkeypatch.setattr(proposer, "grid", 2)
    found = extract(np.zeros((height, width, 3), np.uint8), width, height, proposer)
    assert len(found.boxes) and (found.boxes >= 0).all() and (found.boxes <= (width, height, width, height)).all()
    assert np.isfinite(found.logits(proposer.words.built_in)).all()
