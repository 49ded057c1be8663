"""Whole tags, the review inbox, free text and erasure, through a real stack."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from tagweave.cli.main import app
from tagweave.client import InvalidArgument, NotFound
from tagweave.domain.vision.box import Box
from tagweave.v1 import tags_pb2
from tagweave.v1.photos_pb2 import FoundPhoto
from tests.support.catalog_scan import columns_holding
from tests.support.scenes import HERE, THERE, scene, taken, view
from tests.support.teaching import teach

SEED, COPY = scene(1, (1, HERE)), scene(2, (1, THERE))


@pytest.fixture
def command(stack, library):
    """In this process, which spares an interpreter for each."""
    settings = {"TAGWEAVE_ADDRESS": stack.address, "TAGWEAVE_KEY": stack.key, "TAGWEAVE_LIBRARY": library}
    return lambda *words: CliRunner().invoke(app, words, env=settings, catch_exceptions=False).output


def placed(client, **filters):
    return sorted((each.photo_id, each.tag) for each in client.tags.list(**filters))


def test_two_people_at_once_end_with_one_box_and_both_tags(stack, client, library):
    client.photos.add("seed", SEED), client.photos.add("one", COPY)
    client.photos.add("third", scene(3, (1, THERE)))
    together = threading.Barrier(3)

    def propagate(user, photo_id, tag, box):
        with stack.client(library, user=user) as own:
            together.wait()
            own.tags.create(photo_id, tag, box)
            return own.operations.wait(own.objects.propagate(photo_id, tag, box))

    people = [
        ("ann", "seed", "badge", HERE),
        ("bob", "seed", "crest", Box(28, 36, 146, 158)),
        ("cy", "one", "logo", THERE),
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(propagate, *zip(*people, strict=True)))
    for photo_id in ("seed", "one", "third"):
        [box] = client.tags.boxes(photo_id)
        found = sorted((each.tag, each.box_id) for each in client.tags.list(photo_id))
        assert found == [(tag, box.box_id) for tag in ("badge", "crest", "logo")]


def test_a_standing_object_and_recommendations_follow_a_renaming_and_obey_a_block(client, command):
    client.photos.add("seed", SEED)
    first = client.operations.wait(client.objects.propagate("seed", "badge", HERE))
    assert "1 tagging moved" in command("tag-list", "rename", "BADGE", "Crest")
    client.photos.add("one", COPY, album_ids=["trip"])
    client.standing_objects.wait()
    assert placed(client) == [("one", "Crest"), ("seed", "Crest")]
    assert command("tag-list", "list", "--prefix", "cr").split()[-6:] == ["Crest", "2", "2", "0", "0", "no"]
    assert [each.tag for each in client.objects.recommend("one", THERE).recommendations] == ["Crest"]
    for wanted in (
        {"album_id": "trip"},
        {"source": tags_pb2.TAG_SOURCE_PROPAGATED},
        {"operation_id": first.operation_id},
    ):
        assert placed(client, user="tester", min_score=0.5, best_first=True, **wanted) == [("one", "Crest")]
    assert "No tags" in command("tags", "--source", "person", "--album", "trip")
    with pytest.raises(InvalidArgument, match="min_score"):
        placed(client, min_score=float("nan"))

    command("tag-list", "block", "crest")
    client.photos.add("later", scene(3, (1, HERE)))
    client.standing_objects.wait()
    assert placed(client, photo_id="later") == []
    assert not client.objects.recommend("later", HERE).recommendations
    assert not client.tag_list.unblock("crest").blocked
    assert client.objects.recommend("later", HERE).recommendations


def test_a_model_trained_before_predicts_the_new_name_and_no_blocked_one(client, command):
    teach(client)
    client.photos.add("pet", view("chelsea.png", 7), album_ids=["home"])

    def predicted(**options):
        return [each.tag for photo in client.albums.annotate("home", **options) for each in photo.tags]

    command("tag-list", "merge", "cat", "--into", "Kitten")
    assert predicted(top=1) == ["Kitten"]
    assert predicted(top=1, vocabulary=["rocket", "kitten"]) == ["kitten"]
    client.operations.wait(client.suggestions.start(top=1))
    assert placed(client) == [("pet", "Kitten")]
    assert client.operations.wait(client.tag_list.block("kitten")).blocking.withdrawn_count == 1
    assert sorted(predicted(top=2)) == ["coffee", "rocket"]
    assert predicted(top=1, vocabulary=["rocket", "kitten"]) == ["rocket"]
    client.operations.wait(client.suggestions.start(top=2))
    assert placed(client) == [("pet", "coffee"), ("pet", "rocket")]


def test_words_find_tags_ids_and_albums_and_one_file_is_one_picture(client, command):
    names = {"Été/IMG_2024.jpg": ["Vacation", "Zürich"], "cats.jpg": [], "x.jpg": ["Vacation"], "imgX20.jpg": []}
    for photo_id, album_ids in names.items():
        client.photos.add(photo_id, SEED, album_ids=album_ids)
    for photo_id, tags in {"x.jpg": ["Cat", "👍🏽", "上海市", "100%"], "imgX20.jpg": ["👍", "伤害", "AC/DC"]}.items():
        for tag in tags:
            client.tags.create(photo_id, tag)
    expected = {
        "CAT": ["x.jpg", "cats.jpg"],
        "e\u0301te\u0301 zÜrich": ["Été/IMG_2024.jpg"],
        "vacation cat": ["x.jpg"],
        "img_2": ["Été/IMG_2024.jpg"],
        "%": ["x.jpg"],
        "👍": ["imgX20.jpg"],
        "上海": ["x.jpg"],
        "ac/dc": ["imgX20.jpg"],
        "dog": [],
    }
    assert {text: [each.photo.photo_id for each in client.photos.search(text)] for text in expected} == expected
    first = client.photos.search_page("cat", page_size=1)
    second = client.photos.search_page("cat", page_size=1, page_token=first.next_page_token)
    assert [page.photos[0].reason for page in (first, second)] == [FoundPhoto.REASON_TAGS, FoundPhoto.REASON_NAMES]
    assert not (second.next_page_token or second.searched_looks)
    assert "cats.jpg" not in (shown := command("photos", "search", "cat", "--album", "Vacation")) and "x.jpg" in shown
    with pytest.raises(InvalidArgument, match="text"):
        client.photos.search_page(" ")
    assert [each.cover_photo_id for each in client.albums.list()] == ["x.jpg", "Été/IMG_2024.jpg"]
    assert sorted(each.photo_id for each in client.objects.find(COPY, THERE).matches) == sorted(names)


def test_an_anonymised_user_is_nowhere_and_their_work_goes_on(stack, client, library, stored, command):
    name = f"Zed {uuid.uuid4().hex}"
    client.photos.add("seed", SEED), client.photos.add("one", COPY)
    with stack.client(library, user=name) as own:
        operation = own.operations.wait(own.objects.propagate("seed", "badge", HERE))
        own.tags.review(accept=[client.tags.create("one", "sky").tagging_id])
        client.tags.review(reject=[own.tags.create("one", "sea").tagging_id])
    trust = client.trust.get(name).score
    assert len(columns_holding(stored, name)) == 9

    assert "4 taggings and 1 operation" in command("users", "anonymise", name)
    assert columns_holding(stored, name) == set()
    stranger = client.operations.get(operation.operation_id).user
    assert client.trust.get(stranger).score == trust != client.trust.get(name).score
    client.photos.add("later", scene(3, (1, HERE)))
    client.standing_objects.wait()
    assert placed(client, user=stranger) == [("later", "badge"), ("one", "badge"), ("seed", "badge")]
    client.operations.wait(client.operations.undo(operation.operation_id))
    assert placed(client) == [("one", "sky"), ("seed", "badge")]
    assert columns_holding(stored, name) == set()
    with pytest.raises(NotFound):
        client.users.anonymise(name)


def test_a_deleted_photo_leaves_only_its_id_and_spares_its_twin(client, library, stored, library_files):
    photo_id, tag, seeded, label = (uuid.uuid4().hex for _ in range(4))
    data = taken(SEED, 3, north=41)
    checksum = client.photos.add(photo_id, data, labels={"note": label}).checksum
    client.photos.update(photo_id, album_ids=["trip"])
    client.photos.add("twin", data)
    client.tags.create(photo_id, tag)
    client.operations.wait(client.objects.propagate(photo_id, seeded, HERE, dry_run=True))
    object_id = client.operations.wait(client.objects.propagate(photo_id, "badge", HERE)).propagation.object_id
    assert client.standing_objects.get(object_id).example_count == 1
    blobs = library_files()

    client.photos.delete(photo_id)
    assert columns_holding(stored, photo_id) == {"changes.resource_id", "changes.photo_id"}
    assert not any(columns_holding(stored, text) for text in (tag, seeded, label))
    assert client.standing_objects.get(object_id).example_count == 0
    assert [(each.tag, each.photo_count) for each in client.tag_list.list()] == [("badge", 1)]
    assert blobs <= library_files()
    assert [each.photo_id for each in client.objects.find(COPY, THERE).matches] == ["twin"]
    assert client.photos.thumbnail("twin").jpeg

    fresh = client.photos.add(photo_id, scene(5))
    assert not (fresh.labels or fresh.album_ids or placed(client, photo_id=photo_id))
    client.photos.delete("twin")
    assert not (blobs & library_files() or columns_holding(stored, checksum))
    with stored.reading(library) as tx:
        uid = tx.library.uid
    client.libraries.delete(library, force=True)
    assert columns_holding(stored, uid) == {"garbage.folder", "journal.uid"}  # to sweep once more, and tell followers
    assert not columns_holding(stored, photo_id)
    assert not library_files()
