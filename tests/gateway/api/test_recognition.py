"""What one photo shows, with an encoder that reads no text. `test_everyday_tags.py` has the everyday tags."""

import itertools

import pytest
from PIL import Image

from tagweave.client import InvalidArgument, NotFound
from tests.support.scenes import HERE, THERE, add_copies, encoded, outline, scene

TWICE = scene(7, (1, HERE), (1, THERE))


def places(client, photo, **options):
    """The tag of each certain object, with which of the two places it outlines."""
    found = [each for each in client.recognition.annotate(photo, **options).objects if each.certain]
    return sorted((each.tag, box) for each in found for box in (HERE, THERE) if outline(each.box).is_same_object(box))


def test_a_sent_file_shows_the_objects_that_it_would_once_stored_and_leaves_nothing(stack, client, library, tmp_path):
    add_copies(client)
    for photo_id, tag in (("seed", "badge"), ("other", "crest")):
        client.operations.wait(client.objects.propagate(photo_id, tag, HERE))
    before = stack.blobs(), list(client.tags.list())
    both = [("badge", HERE), ("badge", THERE)]
    assert places(client, TWICE) == both
    assert places(client, scene(8, (2, THERE))) == [("crest", THERE)]
    assert places(client, scene(9, (3, HERE))) == []
    assert not client.recognition.annotate(encoded(Image.new("RGB", (64, 64)), "PNG")).objects
    (file := tmp_path / "twice.jpg").write_bytes(TWICE)
    rows = stack.json("photos", "annotate", file, "--file", library=library)
    assert [(row["kind"], row["tag"]) for row in rows if row["certain"]] == [("object", "badge")] * 2
    assert (stack.blobs() - before[0], list(client.tags.list())) == (set(), before[1])

    client.photos.add("twice", TWICE)
    assert places(client, "twice") == both  # with no wait
    assert "no trained model" in client.recognition.annotate("twice").no_tags_reason


def test_objects_follow_labels_rejections_new_names_and_pauses(client):
    mine = {"owner": "me"}
    add_copies(client, seed=mine, two=mine)
    client.operations.wait(client.objects.propagate("seed", "badge", HERE, labels=mine))
    assert len(places(client, TWICE, labels=mine)) == 2
    assert places(client, TWICE, labels={"owner": "you"}) == places(client, "one") == []
    with pytest.raises(NotFound):
        client.recognition.annotate("one", labels=mine)

    [wrong] = [each for each in client.tags.list("two") if outline(each.box).is_same_object(THERE)]
    client.tags.review(reject=[wrong.tagging_id])
    client.operations.wait(client.tag_list.rename("badge", "emblem"))
    for photo in ("two", scene(3, (1, HERE), (1, THERE))):  # the same file
        found = client.recognition.annotate(photo, labels=mine).objects
        assert [(each.tag, outline(each.box).is_same_object(HERE)) for each in found] == [("emblem", True)]

    [standing] = client.standing_objects.list()
    client.standing_objects.pause(standing.object_id)
    assert not client.recognition.annotate("two").objects


def test_likely_objects_are_distinct_and_the_same_for_a_file(client):
    client.photos.add("twice", TWICE)
    found = client.recognition.likely_objects("twice", limit=5)
    assert len(found) == 5 and list(found) == list(client.recognition.likely_objects(TWICE, limit=5))
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    assert not any(outline(a.box).is_same_object(outline(b.box)) for a, b in itertools.combinations(found, 2))


def test_bad_requests_name_their_field(client):
    annotate, likely = client.recognition.annotate, client.recognition.likely_objects
    for ask in (annotate, likely):
        for photo, field in ((b"no picture", "image"), (b"", "image"), ("", "photo_id")):
            with pytest.raises(InvalidArgument, match=field):
                ask(photo)
        with pytest.raises(NotFound, match="nowhere"):
            ask("nowhere")
    with pytest.raises(InvalidArgument, match="top"):
        annotate(TWICE, top=-1)
    with pytest.raises(InvalidArgument, match="limit"):
        likely(TWICE, limit=49)
