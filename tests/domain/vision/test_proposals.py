import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.proposals import PROPOSAL_WIDTH, Proposals
from tagweave.store.blobs.arrays import packed, unpacked

PHOTO = Box(0, 0, 100, 100)
WORDS = unit(np.random.default_rng(0).normal(size=(200, PROPOSAL_WIDTH)).astype(np.float32))

edges = st.lists(st.integers(0, 100), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.builds(lambda across, down: Box(across[0], down[0], across[1], down[1]), edges, edges)


def proposals(boxes, vectors=None):
    """Each box's objectness and bias are its number."""
    if vectors is None:
        vectors = np.random.default_rng(1).normal(size=(len(boxes), PROPOSAL_WIDTH))
    shares = np.array([box.area / PHOTO.area for box in boxes], np.float32)
    numbers = np.arange(len(boxes), dtype=np.float32)
    return Proposals.encoded(np.array(boxes, np.float32), shares, numbers, numbers, vectors.astype(np.float32))


@given(st.integers(0, 2**32), st.integers(2, 48), st.floats(0.1, 10))
def test_four_bits_keep_a_logit_to_an_eighth_of_its_spread_whatever_the_boxes_share(seed, count, spread):
    random = np.random.default_rng(seed)
    own = random.normal(0, spread, (count, PROPOSAL_WIDTH)) * random.uniform(0.5, 2, (count, 1))
    vectors = own + random.normal(0, 50, PROPOSAL_WIDTH)
    found = proposals([PHOTO] * count, vectors)
    errors = found.logits(WORDS) - (vectors @ WORDS.T + found.biases[:, None])
    assert np.sqrt((errors**2).mean()) < own.std() / 8


@pytest.mark.parametrize("count", [1, 3])
def test_boxes_that_are_all_alike_are_kept_exactly(count):
    found = proposals([PHOTO] * count, np.tile(WORDS[0], (count, 1)))
    assert found.logits(WORDS)[0] == pytest.approx(WORDS @ WORDS[0], abs=1e-5)


def test_they_are_stored_under_names_that_stay():
    found = proposals([PHOTO] * 2)
    stored = unpacked(packed(vars(found)))
    assert set(stored) == {"boxes", "shares", "objectness", "biases", "centre", "steps", "codes"}
    assert np.array_equal(Proposals(**stored).logits(WORDS), found.logits(WORDS))


def test_a_part_has_the_boxes_inside_it_and_those_on_the_same_object():
    inside, mostly_inside, half_inside = Box(0, 0, 10, 10), Box(41, 0, 51, 10), Box(45, 0, 55, 10)
    part = proposals([PHOTO, inside, half_inside, mostly_inside, Box(0, 0, 60, 60)]).within(Box(0, 0, 50, 50))
    assert part.objectness.tolist() == [1, 3, 4]
    assert part.shares == pytest.approx([0.04, 0.036, 1])


def test_a_part_may_have_none():
    part = proposals([Box(0, 0, 10, 10)]).within(Box(50, 50, 60, 60))
    assert part.logits(WORDS).shape == (0, len(WORDS))


@given(st.lists(boxes, min_size=1, max_size=10), boxes)
def test_a_box_keeps_its_place_and_its_logits_in_a_part(boxes, box):
    whole = proposals(boxes)
    part = whole.within(box)
    rows = part.objectness.astype(int)
    assert {row for row, each in enumerate(boxes) if each.intersection(box) == each} <= set(rows)
    assert np.array_equal(part.boxes, whole.boxes[rows])
    assert np.allclose(part.logits(WORDS), whole.logits(WORDS)[rows], atol=1e-4)
    assert ((part.shares > 0) & (part.shares <= 1)).all()
    assert np.array_equal(whole.within(PHOTO).shares, whole.shares)
