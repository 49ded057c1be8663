import numpy as np
import pytest

from tagweave.detector.meaning import Meaning, Space
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.meaning import Background

WIDTH = 768


def pictures(seed):
    """What all share, and a function that gives the embedding of a new picture of one of three subjects."""
    random = np.random.default_rng(seed)
    common, *subjects = unit(random.normal(size=(4, WIDTH)))
    return common, lambda subject: unit(1.2 * common + 0.7 * subjects[subject] + 0.7 * unit(random.normal(size=WIDTH)))


def space_of(embeddings):
    return Space(Background("siglip-0-1", len(embeddings), np.mean(embeddings, axis=0), np.empty((0, WIDTH), "f")))


@pytest.mark.parametrize("seed", range(5))
def test_centring_takes_out_what_every_picture_shares(seed):
    _, of = pictures(seed)
    space, crop = space_of([of(number % 3) for number in range(90)]), of(0)
    same, other = Meaning(space, lambda: crop).of([1, 2], np.stack([of(0), of(1)]))
    assert crop @ of(1) > 0.5
    assert same.centred > 0.25 > 0 > other.centred
    assert same.company == other.company == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_company_lifts_further_copies_and_strangers_have_no_say(seed):
    _, of = pictures(seed)
    space, crop = space_of([of(number % 3) for number in range(90)]), of(0)
    among_copies, among_strangers = Meaning(space, lambda: crop), Meaning(space, lambda: crop)
    among_copies.keep_company({key: of(0) for key in range(5)})
    among_strangers.keep_company({key: of(1) for key in range(5)})
    assert among_copies.of([9], of(0)[None])[0].company > 0.1
    assert among_strangers.vector() == pytest.approx(crop)


def test_no_picture_vouches_for_itself():
    _, of = pictures(0)
    crop, copy = of(0), of(0)
    meaning = Meaning(space_of([of(number % 3) for number in range(90)]), lambda: crop)
    meaning.keep_company({1: copy})
    itself, twin = meaning.of([1, 2], np.stack([copy, copy]))
    assert itself.company == pytest.approx(0, abs=1e-6)
    assert twin.company > 0.2


def test_a_library_of_two_copies_still_finds_them_alike():
    _, of = pictures(0)
    crop, copy = of(0), of(0)
    assert Meaning(space_of([crop, copy]), lambda: crop).of([1], copy[None])[0].centred > 0.15
