from types import SimpleNamespace

import numpy as np
import pytest

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import RivalOptions, best_of_each, contested, weigh, yielding
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit, distinct

BOX, CORNER = Box(0, 0, 100, 100), Box(0, 0, 40, 40)


def weighed(hits, rivals):
    return [each.hit for each in weigh(best_of_each([ExampleHit(hit, None) for hit in hits]), rivals)]


@pytest.mark.parametrize("rival", [0.99, 1.0])
def test_a_match_that_a_rival_equals_or_beats_is_never_certain(rival):
    [hit] = weighed([Hit(1, BOX, 0.99, True)], [Hit(1, BOX, rival, True)])
    assert not hit.certain
    assert 0.3 <= hit.score <= 0.5


def test_the_best_example_of_a_copy_is_what_a_rival_must_beat():
    best = Hit(1, BOX, 0.99, True)
    rivals = [Hit(1, BOX, 0.9, True), Hit(2, BOX, 1.0, True), Hit(1, CORNER, 1.0, True)]
    assert weighed([Hit(1, BOX, 0.8, False), best], rivals) == [best]


def test_a_look_alike_that_outscores_a_compared_copy_keeps_its_differences():
    compared, look_alike = Hit(1, BOX, 0.8, False, differences=(0.3, 0)), Hit(1, BOX, 0.9, False, by_appearance=True)
    for [kept] in (weighed([compared, look_alike], []), distinct([compared, look_alike])):
        assert (kept.score, kept.differences) == (0.9, (0.3, 0))
    certain = Hit(1, BOX, 0.95, True)
    assert distinct([compared, certain]) == weighed([compared, certain], []) == [certain]


def stays_certain(fits, rejections=(), others=(), taught=False):
    """`fits` gives each rival's score on each picture. Picture 0 is the example's, and 99 has the match."""

    def exemplar(key):
        return Exemplar(key, key, key, BOX)

    def crop(key, box):  # rivals in one ten look the same, and those in a later ten less like the object
        vector = np.eye(9)[0] + (key > 0) * (0.5 + key // 10 / 10) * np.eye(9)[1 + key // 10]
        return vector / np.linalg.norm(vector)

    search = SimpleNamespace(
        hits_among=lambda rival, keys: [Hit(key, BOX, score, True) for key, score in fits.get(rival.key, {}).items()],
        crop=crop,
        space=lambda: SimpleNamespace(plain=lambda these, those: these @ those.T),
    )
    known = KnownObject([exemplar(0)], list(map(exemplar, rejections)), list(map(exemplar, others)))
    match = ExampleHit(Hit(99, BOX, 0.95, True, taught=taught), None)
    [found] = (yielding if taught else contested)(search, [match], known, RivalOptions())
    return found.hit.certain


def test_many_rejections_of_one_look_alike_do_not_crowd_out_another():
    assert stays_certain({}, rejections=range(1, 11))
    assert not stays_certain({10: {99: 0.99}}, rejections=range(1, 11))


def test_the_better_fit_of_two_objects_takes_a_box_unless_they_are_one_thing():
    assert stays_certain({1: {99: 0.92}}, others=[1])
    assert not stays_certain({1: {99: 0.99}}, others=[1])
    assert stays_certain({1: {99: 0.99, 0: 0.99}}, others=[1])


def test_what_only_reviews_made_certain_gives_way_to_any_certain_copy_of_another_thing():
    assert not stays_certain({1: {99: 0.92}}, others=[1], taught=True)
    assert stays_certain({1: {98: 0.99}}, others=[1], taught=True)
    assert stays_certain({1: {99: 0.99, 0: 0.99}}, others=[1], taught=True)
