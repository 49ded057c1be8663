"""Which searches one picture is given. The shortlist keeps the order given, and each example finds itself."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tagweave.detector.exemplars import propagation, recognition, shortlist
from tagweave.detector.exemplars.records import Exemplar, KnownObject
from tagweave.detector.options import DetectorOptions
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tests.support.planted_features import BOX, HEIGHT, WIDTH

IMAGE = StoredImage("new", WIDTH, HEIGHT)
ABSENT = 1000  # and above: the keys of examples that find nothing


def example(key, box=BOX):
    return Exemplar(key, key, IMAGE, box)


@pytest.fixture
def recognised(monkeypatch):
    """A match stays as the search found it, whatever its object has been taught."""
    options = DetectorOptions()
    most = options.recognition.shortlist.pictures

    def hits_among(example, keys, least=None):
        return [] if example.key >= ABSENT else [Hit(0, example.box, 0.9, False, by_appearance=True)]

    search, taught = SimpleNamespace(hits_among=hits_among), options.propagation
    monkeypatch.setattr(shortlist, "shortlist", lambda search, image, exemplars, options: list(exemplars)[:most])
    monkeypatch.setattr(recognition, "ObjectModel", lambda *_: SimpleNamespace(judged=list))
    return lambda objects: recognition.recognise(search, 0, IMAGE, objects, options.recognition, taught)


def test_examples_and_rejections_do_not_use_up_the_searches_of_other_objects(recognised):
    def known(number):
        keys = range(3 * number + 1, 3 * number + 4)
        return KnownObject([example(key) for key in keys], [example(-key, Box(500, 500, 700, 700)) for key in keys])

    assert len(recognised({str(number): known(number) for number in range(70)})) == 70


def test_a_box_with_hundreds_of_tags_gets_them_all(recognised):
    assert len(recognised({str(number): KnownObject([example(1)], []) for number in range(200)})) == 200


def test_objects_beyond_a_full_shortlist_are_found(recognised):
    assert len(recognised({str(key): KnownObject([example(key)], []) for key in range(1, 701)})) == 700


def test_a_picture_of_many_objects_is_searched_past_a_run_of_absent_ones(recognised):
    keys = [*range(1, 11), *range(ABSENT, ABSENT + 12), *range(11, 21), *range(ABSENT + 12, ABSENT + 200), 21]
    found = recognised({str(key): KnownObject([example(key)], []) for key in keys})
    assert list(found) == [str(key) for key in range(1, 21)]  # and the search still ends


@pytest.mark.parametrize(
    ("marking", "crowd", "certain"),
    [(None, 1, True), (5, 1, False), (None, 30, False)],
    ids=["plain", "flavour", "rival"],
)
def test_reviews_make_a_match_certain_only_with_the_examples_and_rivals_of_a_search_of_the_library(
    monkeypatch, marking, crowd, certain
):
    """The fifth example alone shows other colours, and the thirtieth rival alone fits better."""

    def hits_among(own, keys, least=None):
        if own.key >= ABSENT or 0 not in keys:
            return []
        return [Hit(0, BOX, 0.6, False, differences=(0.9, 0)) if own.key == marking else Hit(0, BOX, 0.7, False, True)]

    def model(search, known, on_examples, options):
        def verdict(hit):
            sure = not any(hit.differences) and example(ABSENT + 29) not in known.others
            return replace(hit, certain=sure, taught=sure)

        return SimpleNamespace(known=known, judged=lambda found: [replace(e, hit=verdict(e.hit)) for e in found])

    monkeypatch.setattr(shortlist, "shortlist", lambda search, image, exemplars, options: list(exemplars))
    for module in (recognition, propagation):
        monkeypatch.setattr(module, "ObjectModel", model)
    search, options = SimpleNamespace(hits_among=hits_among, crop=lambda *_: None), DetectorOptions()
    objects = {"own": KnownObject([example(key) for key in range(1, 6)], [])}
    objects |= {str(key): KnownObject([example(key)], []) for key in range(ABSENT, ABSENT + crowd)}
    [found] = recognition.recognise(search, 0, IMAGE, objects, options.recognition, options.propagation)["own"]
    assert found.hit.certain == certain


@pytest.mark.parametrize("examples", [30, 700], ids=["at the top of the shortlist", "for a whole round"])
def test_two_objects_are_rivals_however_many_examples_one_has(recognised, monkeypatch, examples):
    rivals = {}

    def contested(search, matches, known, options):
        rivals[known.examples[0].key] = [each.key for each in known.others]
        return matches

    monkeypatch.setattr(recognition, "contested", contested)
    many = KnownObject([example(key) for key in range(2, 2 + examples)], [])
    recognised({"many": many, "one": KnownObject([example(1)], [])})
    assert rivals[1][0] == 2
    if examples < DetectorOptions().recognition.shortlist.pictures:
        assert rivals[2] == [1]
