"""A data folder and a backup that release 0.1.0 made hold all that they held then."""

import io

import pytest
from PIL import Image

from tagweave.client import Client, Unauthenticated
from tagweave.gateway.auth import keyring
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED, TAG_STATE_SUGGESTED
from tests.release_0_1_0.answers import answers, plain
from tests.release_0_1_0.files import recorded, unpack_backup, unpack_data
from tests.support.lone_gateway import lone_gateway
from tests.support.scenes import HERE, THERE, outline, scene
from tests.support.stack import Stack, until

THEN = recorded()
FOR_GOOD = {"history_days": 36500}  # the files grow older with each run
PHOTOS = {"trip/Straße.jpg", "trip/one.jpg", "two.jpg", "copy.jpg"}
SEARCHED_PICTURES = len({photo["photo"]["checksum"] for photo in THEN["library"]["exported"]})


def narrowed(now, then):
    """Without the fields that the API has gained."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: narrowed(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


def assert_answers_as_then(client, *, restored=False):
    now = answers(client)
    for name, then in THEN["library"].items():
        if name == "changes":  # the feed goes on
            del now[name][len(then) :]
        if name == "exported" and restored:  # a receipt's prefix comes from the library's uid, which is new
            for photo, former in zip(now[name], then, strict=True):
                for keyword in photo["keywords"]:
                    keyword["receipt"] = keyword["receipt"].replace(photo["receipt_prefix"], former["receipt_prefix"])
                photo["receipt_prefix"] = former["receipt_prefix"]
        assert then and narrowed(now[name], then) == then, name


def assert_keys_work_as_then(owner, address):
    assert narrowed(plain(owner.keys.list()), THEN["keys"]) == THEN["keys"]
    with Client(address, THEN["secrets"]["reader"]) as reader:
        assert {photo.photo_id for photo in reader.photos.list()} == PHOTOS
    with Client(address, THEN["secrets"]["revoked"]) as revoked, pytest.raises(Unauthenticated):
        revoked.photos.get("two.jpg")


def assert_works(client):
    for photo_id in PHOTOS:
        assert Image.open(io.BytesIO(client.photos.thumbnail(photo_id, size=80).jpeg)).size == (80, 60)
    assert {match.photo_id for match in client.objects.find("trip/one.jpg", THERE).matches} >= PHOTOS - {"trip/one.jpg"}
    assert {found.photo.photo_id for found in client.photos.search("dog")} == {"trip/one.jpg", "two.jpg"}
    assert [found.photo.photo_id for found in client.photos.search("strasse")] == ["trip/Straße.jpg"]
    assert [tag.tag for tag in client.tag_list.list(contains="adg")] == ["Badge"]
    for now, then in zip(client.albums.annotate("trip", top=2), THEN["album"], strict=True):
        # The album has an owner, so a submodel of the release's model serves it.
        assert (now.group_id, client.groups.model().version) == (then["group_id"], then["model_version"])
        assert {tag.tag for tag in now.tags} == {tag["tag"] for tag in then["tags"]}

    def badges(photo_id):
        standing = client.tags.list(photo_id, tag="badge", states=[TAG_STATE_ACCEPTED, TAG_STATE_SUGGESTED])
        return [outline(tagging.box) for tagging in standing]

    client.photos.add("later.jpg", scene(9, (1, THERE)))
    client.standing_objects.wait(timeout=120)
    assert [box.is_same_object(THERE) for box in badges("later.jpg")] == [True]
    client.operations.wait(client.objects.propagate("trip/one.jpg", "badge", THERE))
    assert [box.is_same_object(HERE) for box in badges("two.jpg")] == [True]  # the other copy was rejected


def with_proposals(stack):
    """The folders of the pictures that have them."""
    return {path.parent for path in stack.blobs() if path.name.startswith("proposals-")}


@pytest.fixture
def backup(tmp_path):
    return unpack_backup(tmp_path / "backup.tar")


def test_the_data_folder_opens_whole_and_so_does_the_backup(tmp_path, backup):
    with Stack(unpack_data(tmp_path / "data"), **FOR_GOOD) as stack, stack.client() as client:
        assert_answers_as_then(client)
        assert_keys_work_as_then(client, stack.address)
        assert stack.json("verify") == []
        until(lambda: len(with_proposals(stack)) == SEARCHED_PICTURES)  # which no call has asked for
        assert_works(client)
        since = [change.resource_id for page in client.libraries.changes(THEN["feed token"]) for change in page.changes]
        assert "later.jpg" in since and "deleted.jpg" not in since

        for library in ("borrower", "default"):
            client.libraries.delete(library, force=True)
        until(lambda: not with_proposals(stack))
        stack.call("restore", backup, "--keys")
        assert_answers_as_then(client, restored=True)
        assert_keys_work_as_then(client, stack.address)
        until(lambda: len(with_proposals(stack)) == SEARCHED_PICTURES)
        assert_works(client)
        left = {fault["fault"] for fault in stack.json("verify", "--repair")}
        assert left <= {"its embedding is missing"}  # the backup has no features, and they are made when needed


def test_a_key_that_is_in_use_opens_its_library_as_soon_as_that_is_restored(tmp_path, backup, monkeypatch):
    monkeypatch.setattr(keyring, "_REFRESH_SECONDS", 3600)
    monkeypatch.setattr(keyring, "TRUSTED_SECONDS", 3600)
    with lone_gateway(tmp_path / "data", **FOR_GOOD) as gateway:
        for _ in range(2):
            gateway.owner.backups.restore(backup, keys=True)
            assert_keys_work_as_then(gateway.owner, gateway.address)
            for library in ("borrower", "default"):
                gateway.owner.libraries.delete(library, force=True)


def test_the_backup_is_restored_into_postgresql(tmp_path, backup, postgres):
    with lone_gateway(tmp_path / "data", catalog_url=postgres.new_database(), **FOR_GOOD) as gateway:
        summary = gateway.owner.backups.restore(backup, keys=True)
        assert (list(summary.library_ids), summary.picture_count, summary.lost_count) == (["borrower", "default"], 6, 0)
        assert_answers_as_then(gateway.owner, restored=True)
        assert_keys_work_as_then(gateway.owner, gateway.address)
        assert [tag.tag for tag in gateway.owner.tag_list.list(contains="rom")] == ["Rome"]
