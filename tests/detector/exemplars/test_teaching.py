"""The fitted scorer and an object's own model, on made-up embeddings of a few dogs among other things."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.search import crop_of
from tagweave.detector.exemplars.teaching import ObjectModel, TeachingOptions, worth_judging
from tagweave.detector.meaning import Space
from tagweave.detector.search import SearchOptions
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tagweave.domain.vision.meaning import Background
from tests.support.planted_groups import World, unit

BOX = Box(0, 0, 100, 100)
REX, FIDO, SPOT = range(6), range(6, 12), range(12, 18)


def judge(seed, examples, rejections=(), differences=(0, 0), on_examples=(), encoder="siglip-1"):
    """The chance and the certainty of each picture, all of which the search found equally likely."""
    world = World(seed)

    def picture(key):
        kind, own = ("dog", f"dog {key // 6}") if key < 18 else (f"kind {key}", f"thing {key}")
        shares = {"any photo": 0.58, kind: 0.23, own: 0.14, f"view {key}": 0.05}
        return unit(sum(share**0.5 * world.direction(name) for name, share in shares.items()))

    pictures = np.array([picture(key) for key in range(150)])
    space = Space(Background(encoder, len(pictures), pictures.mean(axis=0), pictures[::2]))
    search = SimpleNamespace(
        space=lambda *_: space,
        pictures=range(150),
        crop=lambda key, box: pictures[key],
        embedding=pictures.__getitem__,
        resources=SimpleNamespace(turn=nullcontext),
        options=SearchOptions(),
    )
    known = KnownObject(*([Exemplar(key, key, key, BOX) for key in keys] for keys in (examples, rejections)))
    hits = [ExampleHit(Hit(key, BOX, 0.7, False, not any(differences), differences), None) for key in range(30)]
    return {each.hit.key: each.hit for each in ObjectModel(search, known, on_examples, TeachingOptions()).judged(hits)}


def certain(judged):
    return {key for key, hit in judged.items() if hit.certain}


@pytest.mark.parametrize("seed", range(2))
def test_one_dog_s_examples_make_that_dog_certain_and_no_other(seed):
    judged = judge(seed, REX[:3], FIDO[:1])
    assert certain(judged) == set(REX)
    assert not judged.keys() & {*FIDO, *range(18, 30)}


def test_examples_of_several_dogs_widen_the_object():
    narrow, wide = judge(0, REX[:4]), judge(0, [*REX[:2], *FIDO[:2]])
    assert certain(wide) >= {*REX, *FIDO} > certain(narrow)


@pytest.mark.parametrize("differences", [(0.9, 0), (0, 0.7)], ids=["colours", "lettering"])
def test_another_variant_is_certain_only_once_such_a_variant_has_been_accepted(differences):
    assert not certain(judge(0, REX[:3], differences=differences))
    accepted = [Hit(1, BOX, 0.7, False, differences=differences)]
    assert certain(judge(0, REX[:3], differences=differences, on_examples=accepted)) >= set(REX)


def test_with_an_encoder_that_the_scorer_was_not_fitted_for_reviews_make_nothing_certain():
    judged = judge(0, REX[:3], FIDO[:1], encoder="siglip2-1")
    assert judged.keys() >= set(REX)
    assert not certain(judged)


def test_every_likely_match_is_judged_and_one_faint_match_of_a_few_other_pictures():
    scores = [(1, 0.9), (1, 0.5), (1, 0.1), (2, 0.2), (2, 0.1), (3, 0.05), (4, 0.15), (5, 0.01)]
    found = [ExampleHit(Hit(key, BOX, score, False), None) for key, score in scores]
    kept = worth_judging(found, TeachingOptions(faint_matches=2))
    assert [(each.hit.key, each.hit.score) for each in kept] == [(1, 0.9), (1, 0.5), (2, 0.2), (4, 0.15)]
    with_tagged = worth_judging(found, TeachingOptions(faint_matches=1), {1, 3})
    assert [each.hit.key for each in with_tagged] == [1, 1, 3, 2]


@given(st.floats(0, 980), st.floats(0, 780), st.floats(0.1, 1000), st.floats(0.1, 800))
def test_a_crop_lies_in_its_picture_and_near_its_box(x, y, width, height):
    box = Box(x, y, min(x + width, 1000), min(y + height, 800))
    crop = crop_of(box, StoredImage("", 1000, 800))
    assert crop.area > 0
    assert crop.intersection(Box(0, 0, 1000, 800)) == crop
    assert min(box.width, box.height) < 10 or crop.overlap(box) > 0.5
