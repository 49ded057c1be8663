"""A library that predicts and learns unasked. The session's encoder reads no text, so every tag here is learned."""

from contextlib import closing

import pytest

from tagweave.client import NotFound
from tagweave.gateway.albums import automatic, batches
from tagweave.gateway.wiring import Wiring
from tagweave.store.catalog import libraries, prediction_states, schema
from tagweave.store.catalog.database import in_seconds
from tagweave.v1.operations_pb2 import Training
from tagweave.v1.tags_pb2 import TAG_SOURCE_PREDICTED, TAG_STATE_ACCEPTED, TAG_STATE_SUGGESTED
from tests.support.scenes import view
from tests.support.teaching import SUBJECTS, teach


def predicted(client, **filters):
    return {(each.photo_id, each.tag): each for each in client.tags.list(source=TAG_SOURCE_PREDICTED, **filters)}


def test_peoples_tags_reach_old_and_new_photos_of_their_owner_with_no_command(stack, client, library):
    client.libraries.update(library, auto_predict=True)
    mine, theirs = {"owner": "me"}, {"owner": "them"}
    for album, (name, _) in SUBJECTS.items():
        for number in range(4):
            album_ids = [] if album == "space" else [album]
            client.photos.add(f"{album}{number}", view(name, number), album_ids=album_ids, labels=mine)
    client.standing_objects.wait()
    assert (predicted(client), list(client.operations.list())) == ({}, [])

    for album, (_, tag) in SUBJECTS.items():
        for number in range(3):
            client.tags.create(f"{album}{number}", tag)
    client.standing_objects.wait()
    groups = {each.group_id: each.photo_count for each in client.groups.list(labels=mine)}
    assert groups == {"pets": 4, "breakfast": 4, "(no album)": 3}
    assert predicted(client).keys() == {("pets3", "cat"), ("space3", "rocket"), ("breakfast3", "coffee")}

    for name, labels in (("later", mine), ("other", theirs)):
        client.photos.add(name, view("chelsea.png", 7), album_ids=["pets"], labels=labels)
    client.standing_objects.wait(arrivals_only=True)
    assert (list(predicted(client, photo_id="later")), predicted(client, photo_id="other")) == ([("later", "cat")], {})

    assert list(client.tags.list(states=[TAG_STATE_SUGGESTED], best_first=True)) == []
    asked = stack.json("review", "--next", "3", library=library)
    assert sorted(each["tag"] for each in asked) == ["cat", "coffee", "rocket"]
    [cat] = [each for each in client.tag_list.list() if each.tag == "cat"]
    assert (cat.suggested_count, cat.predicted_count) == (0, 2)

    client.groups.delete("breakfast")
    client.tags.review(accept=[predicted(client)["pets3", "cat"]])
    client.standing_objects.wait()
    assert [each.group_id for each in client.groups.list()] == ["(no album)", "pets"]
    assert ("breakfast3", "coffee") not in predicted(client)
    assert [each.training.cause for each in client.operations.list()].count(Training.CAUSE_REVIEW) == 1


@pytest.fixture
def taught(client):
    teach(client)
    for number in range(3):
        client.photos.add(f"cat{number}", view("chelsea.png", 4 + number), album_ids=["home"])
    return client


def test_switching_on_covers_every_photo_and_acceptances_can_be_undone(taught, library):
    started = taught.suggestions.start(photo_ids=["cat1"])
    assert taught.operations.wait(started).steps_done == started.suggesting.named_photo_count == 1
    assert predicted(taught).keys() == {("cat1", "cat")}
    with pytest.raises(NotFound, match="cat1"):
        taught.suggestions.start(photo_ids=["cat1"], labels={"year": "1"})

    taught.libraries.update(library, auto_predict=True, accept_above=0.5)
    taught.standing_objects.wait()
    accepted = predicted(taught, states=[TAG_STATE_ACCEPTED])
    assert accepted.keys() == {("cat0", "cat"), ("cat2", "cat")}
    operation = taught.operations.get(accepted["cat0", "cat"].operation_id)
    assert (operation.done, operation.suggesting.automatic, operation.suggesting.accepted_count) == (True, True, 2)
    assert len(list(taught.groups.list())) == len(SUBJECTS)

    taught.operations.wait(taught.operations.undo(operation.operation_id))
    assert predicted(taught).keys() == {("cat1", "cat")}
    taught.libraries.update(library, accept_above=0.51)
    taught.standing_objects.wait()
    assert [each.state for each in predicted(taught).values()] == [TAG_STATE_SUGGESTED] * 3


def test_work_that_is_cut_short_goes_on_in_another_gateway_and_writes_nothing_twice(
    stack, taught, library, monkeypatch
):
    monkeypatch.setattr(automatic, "_PHOTOS_A_BATCH", 2)
    monkeypatch.setattr(automatic, "_PHOTOS_A_COMMIT", 1)
    monkeypatch.setattr(batches, "_NEIGHBOURS", 0)
    with closing(Wiring(stack.settings())) as parts:
        with parts.catalog.writing(library) as tx:  # the lease keeps the stack's own gateway away
            tx.insert(schema.prediction_leases, holder="test", end_time=in_seconds(3600))
            libraries.change_settings(tx, auto_predict=True)

        def die_after_one_photo():
            if predicted(taught):
                raise TimeoutError

        worker = automatic.PredictionWorker(parts.models, parts.photos.comparer, lambda: None)
        with pytest.raises(TimeoutError):
            while worker.work(tx.library, die_after_one_photo, pass_over_failures=False):
                pass
        assert len(predicted(taught)) == 1
        with parts.catalog.writing(library) as tx:
            assert prediction_states.get(tx).renewal
            tx.delete(schema.prediction_leases)
    taught.standing_objects.wait()
    assert [len(taught.tags.get(each.tagging_id).history) for each in predicted(taught).values()] == [1, 1, 1]
