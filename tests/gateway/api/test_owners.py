"""What one owner's photos teach does not reach another's."""

import uuid

import pytest

from tagweave.client import GroupPhoto, NotFound, PhotoFile
from tagweave.store.catalog import model_states, schema
from tagweave.store.catalog.database import in_seconds
from tagweave.v1.tags_pb2 import TAG_STATE_SUGGESTED
from tests.support.scenes import view
from tests.support.stack import until
from tests.support.teaching import train

A, B, C = ({"owner": name} for name in "abc")
CAT = {"upload": view("chelsea.png", 9)}


def add_album(client, album, picture, seeds, labels, tag=None):
    files = [PhotoFile(f"{album}/{seed}", view(picture, seed), labels, [album]) for seed in seeds]
    assert {result.outcome for result in client.photos.add_all(files)} == {"added"}
    if tag:
        for file in files:
            client.tags.create(file.photo_id, tag)
        client.groups.add_album(album)


def named(annotations):
    """Every tag and group in the answers."""
    assert annotations and not any(each.HasField("error") for each in annotations)
    groups = {
        name for each in annotations for group in each.groups for name in (group.group_id, *group.related_group_ids)
    }
    return groups | {tag.tag for each in annotations for tag in each.tags}


def suggest(client, *album, **options):
    return client.operations.wait(client.suggestions.start(*album, **options))


def waiting(client):
    return {(each.photo_id, each.tag) for each in client.tags.list(states=[TAG_STATE_SUGGESTED])}


@pytest.fixture(scope="module")
def owners(stack):
    """All three have photos of one cat. Only a and b have taught its name, in albums that join in a hypergroup."""
    with stack.client(name := uuid.uuid4().hex) as client:
        client.libraries.create(name, auto_predict=False)
        add_album(client, "a's cat", "chelsea.png", (0, 1), A, "Secret")
        add_album(client, "b's cat", "chelsea.png", (1, 2), B, "Tom")
        for album, seed, labels in (("a's new", 3, A), ("b's new", 4, B), ("c's new", 5, C)):
            add_album(client, album, "chelsea.png", [seed], labels)
        list(client.groups.add_all([GroupPhoto("space", view("rocket.jpg", seed), ["rocket"]) for seed in (0, 1)]))
        train(client)
        yield client


@pytest.mark.parametrize("kind", ["embedding", "texton", "plsa"])
def test_under_a_filter_every_kind_of_model_knows_only_what_was_learned_inside_it(owners, kind):
    if kind != "embedding":
        owners.operations.wait(owners.groups.train(kind))
    assert named(owners.albums.annotate(CAT, model=kind, top=100)) >= {"Secret", "Tom", "rocket", "a's cat"}
    for album in ("b's new", ["b's new/4"], CAT):
        for options in ({}, {"context": False}, {"evidence": "tags_only"}, {"group": "b's cat"}):
            found = named(owners.albums.annotate(album, model=kind, top=100, labels=B, **options))
            assert found - {"b's cat"} == {"Tom"}
    assert named(owners.albums.annotate("c's new", model=kind, top=100, labels=C)) == set()
    model = owners.groups.model(kind, labels=B)
    assert (model.group_count, model.tag_count, model.photo_count) == (1, 1, 2)


def test_a_filter_cannot_be_used_to_ask_after_another_owners_words_groups_or_photos(owners):
    [photo] = owners.albums.annotate(CAT, vocabulary=["Secret", "never used", "Tom"], top=3, labels=B)
    assert {each.tag for each in photo.tags if each.score > 0} == {"Tom"}
    assert named(owners.albums.annotate(CAT, vocabulary=["Secret"], labels=B)) == set()

    def refusal(call, name):
        with pytest.raises(NotFound) as error:
            call(name)
        return str(error.value).replace(repr(name), "it")

    for theirs, call in [
        ("a's cat", lambda name: owners.albums.annotate(CAT, group=name, labels=B)),
        ("a's cat", lambda name: owners.albums.annotate(CAT, group=name, labels=C)),
        ("a's cat", lambda name: owners.albums.annotate(CAT, forbid=[name], labels=B)),
        ("a's new", lambda name: owners.albums.annotate(name, labels=B)),
        ("a's new/3", lambda name: owners.albums.annotate([name], labels=B)),
        ("a's new", lambda name: owners.suggestions.start(name, labels=B)),
    ]:
        assert refusal(call, theirs) == refusal(call, "absent")


def test_with_no_filter_each_stored_photo_gets_its_owners_tags_and_the_common_ones(owners):
    mixed = ["b's new/4", "a's new/3", "c's new/5", "b's cat/2"]
    answers = owners.albums.annotate(mixed, top=100)
    assert [each.photo_id for each in answers] == mixed
    assert [named([each]) - {"rocket"} for each in answers[:3]] == [{"Tom", "b's cat"}, {"Secret", "a's cat"}, set()]
    assert all("rocket" in named([each]) for each in answers)
    assert owners.albums.annotate("b's new", forbid=["a's cat"])[0].group_id == "b's cat"

    done = suggest(owners, top=1)
    assert waiting(owners) == {("a's new/3", "Secret"), ("b's new/4", "Tom"), ("c's new/5", "rocket")}
    owners.operations.wait(owners.operations.undo(done.operation_id))


def test_the_commands_take_a_filter_and_touch_no_photo_outside_it(stack, owners, tmp_path):
    library = {"library": owners.photos.library}
    (tmp_path / "cat.jpg").write_bytes(CAT["upload"])
    for source in ([tmp_path], ["--album", "b's new", "--events"]):
        [row] = stack.json("annotate", *source, "--label", "owner=b", "--top", 9, **library)
        assert [each["tag"] for each in row["tags"]] == ["Tom"]
    [done] = stack.json("suggest", "--label", "owner=b", "--top", 9, **library)
    assert (done["photos"], waiting(owners)) == (3, {("b's new/4", "Tom")})
    assert "No tags for 1 photo" in stack.call("suggest", "--label", "owner=c", **library).stderr
    owners.operations.wait(owners.operations.undo(done["operation"]))


def test_a_name_that_only_another_owner_uses_is_not_predicted_for_its_alias(client):
    add_album(client, "a's cat", "chelsea.png", [0], A, "Secret")
    add_album(client, "b's cat", "chelsea.png", [1], B, "Tom")
    add_album(client, "b's new", "chelsea.png", [2], B)
    list(client.groups.add_all([GroupPhoto("pets", view("chelsea.png", 3), ["cat"])]))
    train(client)
    client.operations.wait(client.tag_list.merge(["cat"], "Secret"))
    client.operations.wait(client.tag_list.rename("Tom", "Thomas"))
    for options in ({}, {"labels": B}):
        for vocabulary in ([], ["cat", "Tom"]):
            found = client.albums.annotate("b's new", top=9, context=False, vocabulary=vocabulary, **options)
            assert named(found) == {"Thomas"}
    assert [(each.tag, each.photo_count) for each in client.vocabulary.list(labels=B)] == [("Thomas", 1)]


def test_learning_crosses_other_labels_until_one_is_made_private(stack, client, library):
    add_album(client, "old", "chelsea.png", (0, 1), {"year": "2023"}, "Tom")
    add_album(client, "new", "chelsea.png", [2], {"year": "2024"})
    version = train(client).model.version
    assert client.albums.annotate("new")[0].model_version == version
    suggest(client, "new", top=1)
    assert waiting(client) == {("new/2", "Tom")}

    keys = stack.json("groups", "label-keys", "--private", "year", library=library)
    assert keys == [{"key": "year", "private": True, "overridden": True}]
    done = suggest(client, "new", top=1).suggesting
    assert (done.withdrawn_count, done.untaught_photo_count, waiting(client)) == (1, 1, set())
    client.photos.update("old/0", labels={"year": "2024"})
    assert named(client.albums.annotate("new", top=9, context=False)) == {"Tom"}


def test_a_borrowed_model_is_outside_every_filter(stack, owners, client, library):
    owners.shares.create(library)
    client.shares.use(owners.photos.library)
    add_album(client, "own", "coffee.png", (0, 1), B, "cup")
    assert "rocket" in named(client.albums.annotate("own", top=100))
    assert named(client.albums.annotate("own", top=100, labels=B)) == set()
    train(client)
    assert named(client.albums.annotate("own", top=100, labels=B)) == {"own", "cup"}


def test_a_tag_on_a_copy_outside_every_group_does_not_reach_a_borrower(stack, client, library):
    add_album(client, "cats", "chelsea.png", (0, 1), {}, "cat")
    client.photos.add("copy", view("chelsea.png", 0))
    client.tags.create("copy", "Secret")
    train(client)
    with stack.client(client.libraries.create(f"{library}-borrower", auto_predict=False).library_id) as borrower:
        client.shares.create(borrower.photos.library)
        borrower.shares.use(library)
        assert named(borrower.albums.annotate(CAT, top=100)) == {"cats", "cat"}


def test_a_submodel_whose_files_are_lost_is_fitted_again(client, library_files):
    add_album(client, "a's cat", "chelsea.png", (0, 1), A, "Secret")
    add_album(client, "b's cat", "chelsea.png", (2, 3), B, "Tom")
    train(client)
    before = library_files()
    version = client.groups.model(labels=B).version
    lost = {path for path in library_files() - before if path.parent.name == "models"}
    for path in lost:
        path.unlink()
    [photo] = client.albums.annotate(CAT, top=9, labels=B)
    assert (photo.model_version, named([photo])) == (version, {"Tom", "b's cat"})
    assert lost and lost <= library_files()


def test_a_model_that_learned_from_outside_its_groups_is_not_served_and_is_trained_again(
    stack, stored, client, library
):
    add_album(client, "cats", "chelsea.png", (0, 1), {}, "cat")
    client.photos.add("copy", view("chelsea.png", 0), album_ids=["cats"])
    client.tags.create("copy", "Secret")
    tainted = train(client).model.version
    client.albums.update_photos("cats", remove=["copy"])
    with stored.writing(library) as tx:  # as the migration leaves it, with the training put off
        tx.update(schema.models, {"withheld": True, "example_count": -1})
        model_states.change(tx, "embedding", damaged=True, retry_time=in_seconds(3600))
    with stack.client(client.libraries.create(f"{library}-borrower", auto_predict=False).library_id) as borrower:
        client.shares.create(borrower.photos.library)
        borrower.shares.use(library)
        for each in (client, borrower):
            assert named(each.albums.annotate(CAT, top=100)) == {"cats", "cat"}
    with stored.writing(library) as tx:
        model_states.change(tx, "embedding", retry_time=0)
    until(lambda: [each.tag for each in client.vocabulary.list()] == ["cat"])
    assert client.groups.model().version != tainted
