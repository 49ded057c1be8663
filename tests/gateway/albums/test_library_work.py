"""Long work on a library, run in this process so that it can be disturbed at a chosen point."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from tagweave.domain.errors import FailedPrecondition, Unavailable
from tagweave.gateway.albums import batches as batching
from tagweave.gateway.albums import suggestions
from tagweave.gateway.models import training
from tagweave.gateway.operations.runner import Job, LeaseLost
from tagweave.gateway.tags import predictions
from tagweave.gateway.wiring import Wiring
from tagweave.store.catalog import operations, photos, upkeep
from tagweave.store.catalog.parameters import SuggestionParameters, TrainingParameters
from tests.support.scenes import taken, view
from tests.support.stack import until
from tests.support.teaching import teach

NO_COPIES = SimpleNamespace(candidates=lambda *_: [])
TERMS = SuggestionParameters("", "embedding", use_context=True, split_albums=False, vocabulary=[], top=1)


@pytest.fixture(scope="module")
def teacher(stack):
    with stack.client("suggesting-teacher") as client:
        client.libraries.create("suggesting-teacher", auto_predict=False)
        teach(client)
        yield client


@pytest.fixture
def backends(stack, teacher, client, library, monkeypatch):
    """With six photos: an album of two days that is past the size limit, and two that are in none."""
    monkeypatch.setattr(batching, "MAX_ALBUM_PHOTOS", 3)
    monkeypatch.setattr(suggestions, "_PHOTOS_A_COMMIT", 1)
    teacher.shares.create(library)
    client.shares.use("suggesting-teacher")
    for number, name in enumerate(["chelsea.png", "chelsea.png", "coffee.png", "coffee.png"]):
        client.photos.add(f"roll{number}", taken(view(name, number), 1 + number // 2 * 5), album_ids=["roll"])
    client.photos.add("dated", taken(view("rocket.jpg", 9), 20))
    client.photos.add("plain", view("rocket.jpg", 10))
    with closing(Wiring(stack.settings())) as opened:
        yield opened.models


def claimed(backends, library, operation_id=None, asked=TERMS):
    """A job that the stack's own gateway leaves alone, since its lease lasts."""
    with backends.catalog.writing(library) as tx:
        row = operations.get(tx, operation_id) if operation_id else operations.create(tx, "me", asked)
        row = operations.claim(tx, row)
        operations.end_lease_in(tx.db, row, 3600)
        return Job(backends.catalog, tx.library, row, threading.Event())


def before_call(monkeypatch, holder, name, number, action):
    """Returns the arguments of each call."""
    real, calls = getattr(holder, name), []

    def watched(*arguments, **options):
        calls.append((arguments, options))
        if len(calls) == number:
            action()
        return real(*arguments, **options)

    monkeypatch.setattr(holder, name, watched)
    return calls


def fail():
    raise Unavailable("stopped")


def test_it_resumes_within_an_event_of_a_large_album_and_tags_each_photo_once(backends, client, library, monkeypatch):
    batches = before_call(monkeypatch, backends.tagger, "annotate", 0, None)
    before_call(monkeypatch, predictions, "store", 4, fail)
    first = claimed(backends, library)
    with pytest.raises(Unavailable):
        suggestions.suggest(backends, NO_COPIES, first)
    assert [each.photo_id for each in client.tags.list()] == ["dated", "plain", "roll0"]
    second = claimed(backends, library, first.operation.operation_id)
    suggestions.suggest(backends, NO_COPIES, second)
    sizes = [(len(arguments[2]), options["use_context"]) for arguments, options in batches]
    assert sizes == [(1, True), (1, False), (2, True), (2, True), (2, True)]
    assert (second.steps_done, second.steps_total, second.progress["suggested_count"]) == (6, 6, 6)
    assert [len(client.tags.get(each.tagging_id).history) for each in client.tags.list()] == [1] * 6


def test_it_passes_over_a_deleted_photo_and_writes_nothing_once_cancelled(backends, client, library, monkeypatch):
    job = claimed(backends, library)

    def write(change):
        with backends.catalog.writing(library) as tx:
            change(tx)

    delete, cancel = lambda tx: photos.delete(tx, photos.get(tx, "dated")), lambda tx: operations.cancel(tx, held)
    held = job.operation.operation_id
    before_call(monkeypatch, backends.tagger, "annotate", 1, lambda: write(delete))
    before_call(monkeypatch, backends.tagger, "annotate", 3, lambda: write(cancel))
    with pytest.raises(LeaseLost):
        suggestions.suggest(backends, NO_COPIES, job)
    assert [each.photo_id for each in client.tags.list()] == ["plain"]
    assert job.progress["skipped_photo_count"] == 1


def test_nothing_of_a_shared_model_is_stored_once_it_is_revoked(backends, teacher, client, library, monkeypatch):
    before_call(monkeypatch, backends.tagger, "annotate", 2, lambda: teacher.shares.delete(library))
    with pytest.raises(FailedPrecondition, match="no model is trained"):
        suggestions.suggest(backends, NO_COPIES, claimed(backends, library))
    assert [each.photo_id for each in client.tags.list()] == ["dated"]


def test_a_training_begins_again_if_a_photo_is_deleted_under_it(backends, client, library, monkeypatch):
    client.groups.add_album("roll")
    client.tags.create("roll0", "cat")
    before_call(monkeypatch, backends.tagger, "train", 1, lambda: client.photos.delete("roll1"))
    job = claimed(backends, library, asked=TrainingParameters("embedding"))

    def take_turn():
        with backends.catalog.writing(library) as tx:
            return upkeep.take_turn(tx, job.operation.operation_id)

    until(take_turn)  # the stack tidies a library some seconds after it takes up a share
    with pytest.raises(Unavailable, match="begins again"):
        training.train(backends, job)
    training.train(backends, job)
    assert job.progress["photo_count"] == 3
