"""One photo's tags from words alone, and guesses at what a box holds."""

import json

import pytest

from tagweave.domain.vision.box import Box
from tests.support.scenes import encoded, outline, sample

CAT = encoded(sample("chelsea.png"), "JPEG")
FACE = Box(60, 10, 400, 290)


@pytest.fixture
def stack(word_stack):
    return word_stack


def words(client, photo, **options):
    return {each.tag: each for each in client.recognition.annotate(photo, **options).tags}


def guessed(client, photo="cat.jpg"):
    """Each guess, with all that it is a kind of."""
    return {word for each in client.objects.recommend(photo, FACE).guesses for word in (each.tag, *each.parents)}


def test_a_photo_s_tags_come_with_parents_and_follow_what_people_have_said(client):
    client.photos.add("cat.jpg", CAT)
    tags = words(client, CAT)
    assert tags == words(client, "cat.jpg")
    assert list(tags["cat"].parents) == ["animal"] and outline(tags["cat"].box).area > 0
    assert list(words(client, "cat.jpg", vocabulary=["submarine", "Cats"], top=1)) == ["Cats"]
    assert list(client.tags.list()) == []

    client.operations.wait(client.suggestions.start(vocabulary=["cat"]))
    client.tags.review(reject=[each.tagging_id for each in client.tags.list()])
    client.operations.wait(client.tag_list.block("animal"))
    for photo in ("cat.jpg", CAT):
        assert words(client, photo, top=1000).keys().isdisjoint({"cat", "kitten", "animal"})
    assert "cat" not in guessed(client)


def test_a_guess_is_never_a_recommendation_and_gives_way_to_one(client, run):
    client.photos.add("cat.jpg", CAT)
    assert "cat" in guessed(client) and guessed(client, CAT) == guessed(client)
    said = run("recommend", "cat.jpg", "--box", FACE, "--json")
    assert said.stdout == "" and "A guess" in said.stderr
    likely = map(json.loads, run("boxes", "likely", "cat.jpg", "--json").stdout.splitlines())
    assert "cat" in {word for each in likely if (guess := each["guess"]) for word in (guess["tag"], *guess["parents"])}

    client.photos.add("copy.jpg", CAT)
    client.tags.create("copy.jpg", "Chelsea", FACE)
    answer = client.objects.recommend("cat.jpg", FACE)
    assert ([each.tag for each in answer.recommendations], list(answer.guesses)) == (["Chelsea"], [])
