from unittest.mock import Mock

import numpy as np
import pytest

from tagweave.annotator.tagging import AlbumScorer, LearnedModels, choose_tags
from tagweave.contexts.records import Record
from tagweave.contexts.words.scoring import NO_BOX, WordScores
from tests.support.planted_groups import SCENES, Trained, World, likely, unit


@pytest.fixture(params=range(3))
def world(request):
    return World(request.param)


def test_each_photo_gets_just_its_own_tag(world):
    model = Trained(world.groups())
    for scene, subjects in SCENES.items():
        scores = model.scores(np.concatenate([world.photos(scene, subject) for subject in subjects]))
        assert [likely(photo) for photo in scores] == [{subject} for subject in subjects]
        assert all(0 <= score <= 1 for photo in scores for score in photo.values())


def test_the_album_settles_what_one_photo_cannot(world):
    def group(city):
        churches = [(photo, (f"church in {city}",)) for photo in world.photos("street", "church", 10)]
        return churches + [(photo, ("food",)) for photo in world.photos(city, "food", 10)]

    model, church = Trained({city: group(city) for city in ("Rome", "Oslo")}), world.photos("street", "church")
    for city, other in (("Rome", "Oslo"), ("Oslo", "Rome")):
        scores = model.scores(np.concatenate([church, world.photos(city, "food", 4)]))[0]
        assert scores[f"church in {city}"] > max(0.5, scores[f"church in {other}"])


def test_an_odd_photo_keeps_its_own_tags(world):
    model = Trained(world.groups())
    album = np.concatenate([world.photos("wedding", "cake"), world.photos("safari", "lion", 9)])
    assert model.group(album) == "safari"
    assert likely(model.scores(album)[0]) == {"cake"}


def test_an_unfamiliar_album_gets_everyday_words_and_no_learned_tag(world):
    groups, album = world.groups({"safari": ["lion"]}), world.photos("office", "laptop", 3)
    assert [likely(photo) for photo in Trained(groups).scores(album)] == [set()] * 3
    assert [likely(photo) for photo in Trained(groups, world.words()).scores(album)] == [
        {"office", "laptop", "computer"}
    ] * 3


def test_learning_a_tag_keeps_the_everyday_words(world):
    [scores] = Trained(world.groups({"safari": ["lion"]}), world.words()).scores(world.photos("safari", "lion"))
    assert likely(scores) == {"lion", "animal", "safari"}


def test_a_word_that_was_never_learned_can_be_asked_for_beside_learned_ones(world):
    model = Trained(world.groups(), world.words())
    [scores] = model.scores(world.photos("safari", "lion"), ["Lion", "Safari", "zebra", "piano"])
    assert likely(scores) == {"Lion", "Safari"}


def test_a_name_that_means_nothing_to_the_encoder_is_still_learned(world):
    groups = world.groups() | {"pets": [(photo, ("Rex",)) for photo in world.photos("home", "dog", 8)]}
    [scores] = Trained(groups, world.words("rex")).scores(world.photos("home", "dog"))
    assert likely(scores) == {"Rex", "dog", "animal"}


def test_the_top_is_given_whatever_its_scores_and_the_default_only_what_is_likely():
    scores = np.array([0.1, 0.6, 0.0, 0.9, 0.1])
    assert choose_tags(scores, None).tolist() == [3, 1]
    assert choose_tags(scores, 3).tolist() == [3, 1, 0]
    assert choose_tags(scores, 99).tolist() == [3, 1, 0, 4, 2]


def test_a_name_stays_with_its_subject_and_the_others_keep_their_words(world):
    def portraits(kind, name, count):
        return unit(3 * world.direction(kind) + 2 * world.direction(name) + world.photos(name, kind, count))

    rex, other, cat = portraits("dog", "rex's coat", 5), portraits("dog", "a coat", 3), portraits("cat", "fur", 3)
    model = Trained({"home": [(photo, ("Rex",)) for photo in rex[:3]]}, world.words("rex"))
    scores = model.scores(np.concatenate([rex[3:], other, cat]), ["Rex", "dog", "cat"])
    assert [likely(photo) for photo in scores] == [{"Rex", "dog"}] * 2 + [{"dog"}] * 3 + [{"cat"}] * 3


def test_a_model_that_lists_no_examples_still_tags(world):
    model = Trained(world.groups())
    stored = model.record(model.manifest.global_model)
    arrays = {name: array for name, array in stored.arrays.items() if not name.startswith(("example_", "reaches"))}
    scorer = AlbumScorer(LearnedModels(model.family, Record(arrays, stored.texts), []), None, ["lion", "cake"])
    [scores] = scorer.scores(world.photos("safari", "lion"))
    assert (scores.chances > 0.5).tolist() == [True, False]


def test_only_a_large_model_withholds_a_learned_word_and_only_where_words_are_unsure(world):
    groups = world.groups({"safari": ["lion"]}) | {
        "home": [(photo, ("Leo",)) for photo in world.photos("home", "lion", 8)]
    }
    model, photos = Trained(groups), world.photos("home", "lion", 2)
    unsure_then_sure = [WordScores(np.array([chance]), np.array([NO_BOX])) for chance in (0.6, 0.9)]
    for trained_on, expected in ((16, [True, True]), (5000, [False, True])):
        learned = LearnedModels(model.family, model.record(model.manifest.global_model), [], photos=trained_on)
        scorer = AlbumScorer(learned, None, ["lion"])
        scorer._words = Mock(score=Mock(side_effect=unsure_then_sure))
        assert [each.chances[0] >= 0.5 for each in scorer.scores(photos, [None] * 2)] == expected
