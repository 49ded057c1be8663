"""A photo whose file is gone keeps everything, is out of sight, and comes back."""

from tagweave.client import PhotoFile
from tests.support.scenes import HERE, THERE, add_copies, scene


def ids(found):
    return sorted({each.photo_id for each in found})


def test_it_is_left_out_of_lists_and_keeps_its_tags(client, lines):
    for name in ("a", "b"):
        client.photos.add(name, scene(1, (1, HERE)), album_ids=["trip"], labels={"owner": "me"})
        client.tags.create(name, "sky")
    assert client.photos.update("a", missing=True).missing
    client.photos.rename("a", "a2")
    assert ids(client.photos.list()) == ids(client.tags.list()) == ["b"]
    assert ids(each.photo for each in client.photos.search("sky")) == ["b"]
    assert [event.photo_ids for event in client.events.list("trip")] == [["b"]]
    for labels in ({}, {"owner": "me"}):
        album = client.albums.get("trip", labels=labels)
        assert (album.photo_count, album.cover_photo_id) == (1, "b")
        for most_used_first in (False, True):
            listed = client.tag_list.list(labels=labels, most_used_first=most_used_first)
            assert [(each.tag, each.photo_count, each.accepted_count) for each in listed] == [("sky", 1, 1)]
    assert client.libraries.get(client.libraries.library).photo_count == 1
    assert [each["photo"] for each in lines("photos", "list", "--missing", "--tag", "sky")] == ["a2"]
    assert [each.HasField("missing_time") for each in client.photos.files()] == [True, False]
    assert [each.tag for each in client.tags.list("a2")] == ["sky"]
    [exported] = client.interchange.export_tags(photo_ids=["a2", "unknown"])
    assert exported.photo.missing and [each.tag for each in exported.keywords] == ["sky"]

    [result] = client.photos.add_all([PhotoFile("a2", scene(1, (1, HERE)))])
    assert (result.outcome, result.photo.missing) == ("updated", False)
    assert ids(client.photos.list(tags=["sky"], album_id="trip")) == ["a2", "b"]
    assert [each.photo_count for each in client.tag_list.list()] == [2]


def test_objects_pass_over_it_until_it_is_back_and_take_no_tag_from_it(client, run, lines):
    add_copies(client)
    client.photos.update("two", missing=True)
    assert [each["photo"] for each in lines("find", "seed", "--box", HERE, "--limit", 1)] == ["one"]
    run("propagate", "seed", "--box", HERE, "--tag", "emblem")
    assert ids(client.tags.list()) == ["one", "seed"] and not list(client.tags.list("two"))

    client.photos.update("one", missing=True)
    client.photos.update("two", missing=False)
    client.standing_objects.wait()
    client.tags.review(accept=list(client.tags.list("two")))  # which has the object search again
    client.standing_objects.wait()
    assert len(list(client.tags.list("two"))) == 2
    [kept] = client.tags.list("one")
    assert abs(kept.box.x0 - THERE.x0) < 5
