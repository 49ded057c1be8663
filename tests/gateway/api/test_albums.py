import pytest

from tagweave.client import FailedPrecondition, GroupPhoto, InvalidArgument, NotFound
from tests.support.scenes import scene, view

GROUPS = {
    "pets": {"chelsea.png": ["Cat", "indoors"]},
    "space": {"rocket.jpg": ["rocket", "sky"], "astronaut.png": ["astronaut"]},
    "breakfast": {"coffee.png": ["coffee", "indoors"]},
}


def teach(client):
    material = [
        GroupPhoto(group, view(name, seed), tags)
        for group, photos in GROUPS.items()
        for name, tags in photos.items()
        for seed in range(5)
    ]
    assert {result.outcome for result in client.groups.add_all(material)} == {"added"}
    return client.operations.wait(client.groups.train()).training.model


def test_an_album_is_matched_and_tagged_whether_stored_or_sent(client, tmp_path, library_files):
    model = teach(client)
    assert (model.group_count, model.tag_count, model.photo_count) == (3, 6, 20)
    assert client.groups.model() == model
    assert list(client.photos.list()) == []
    assert not client.objects.find(view("rocket.jpg", 0), (0, 0, 240, 200)).matches

    album = {"a": view("astronaut.png", 50), "b": view("rocket.jpg", 51)}
    bad = {"text": b"hello", "gone": tmp_path / "gone.jpg"}
    text, gone, *sent = client.albums.annotate(bad | album)
    assert "not a readable image" in text.error.message
    assert "cannot be read" in gone.error.message
    assert [(each.group_id, {scored.tag for scored in each.tags}) for each in sent] == [
        ("space", {"astronaut"}),
        ("space", {"rocket", "sky"}),
    ]
    before = library_files()
    for name, data in album.items():
        client.photos.add(name, data, album_ids=["launch"])
    assert client.albums.annotate("launch") == sent
    assert list(client.tags.list()) == []
    for path in library_files() - before:  # as if deleted in the middle of the call
        path.unlink()
    assert all("deleted" in each.error.message for each in client.albums.annotate("launch"))

    [alone] = client.albums.annotate({"c": view("chelsea.png", 52)}, context=False, vocabulary=["rocket", "CAT"], top=5)
    assert (alone.group_id, [scored.tag for scored in alone.tags]) == ("", ["CAT", "rocket"])


def test_groups_are_corrected_and_deleted(client, library_files):
    outcomes = [
        next(client.groups.add_all([GroupPhoto("pets", scene(1), tags)])).outcome
        for tags in (["cta"], ["cat"], ["CAT"])
    ]
    assert outcomes == ["added", "updated", "unchanged"]
    assert [(each.group_id, each.photo_count) for each in client.groups.list()] == [("pets", 1)]
    assert client.operations.wait(client.groups.train()).training.model.tag_count == 1
    client.groups.delete("pets")
    assert not library_files()
    with pytest.raises(NotFound):
        client.groups.model()
    with pytest.raises(FailedPrecondition, match="no groups"):
        client.groups.train()


def test_a_failed_training_leaves_the_last_model_serving(client):
    list(client.groups.add_all([GroupPhoto("pets", scene(1), ["cat"])]))
    model = client.operations.wait(client.groups.train()).training.model
    list(client.groups.add_all([GroupPhoto("pets", scene(1), [])]))
    with pytest.raises(FailedPrecondition, match="tag"):
        client.operations.wait(client.groups.train())
    assert client.albums.annotate({"a": scene(1)}, top=1)[0].model_version == model.version


def test_album_membership(client):
    client.photos.add("a", scene(1))
    client.albums.create("trip")
    with pytest.raises(FailedPrecondition, match="album_id: album 'trip' has 0 photos"):
        client.albums.annotate("trip")
    with pytest.raises(NotFound):
        client.albums.update_photos("trip", add=["a", "unknown"])
    assert client.albums.get("trip").photo_count == 0
    assert client.albums.update_photos("trip", add=["a"]).photo_count == 1
    with pytest.raises(FailedPrecondition, match="words alone"):
        client.albums.annotate("trip", progress=lambda _: pytest.fail("a photo was read before the refusal"))
    client.albums.delete("trip")
    assert client.photos.get("a").album_ids == []
    with pytest.raises(InvalidArgument, match="no photos"):
        client.albums.annotate({})


def test_the_same_photos_train_the_same_model_in_any_library(stack, client, library):
    with stack.client(client.libraries.create(library + "-2", auto_predict=False).library_id) as other:
        assert teach(other).version == teach(client).version
