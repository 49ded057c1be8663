"""Two gateways on one catalog."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tagweave.domain.errors import AlreadyExists, NotFound
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.store.catalog import albums, garbage, groups, libraries, operations, schema, shares
from tagweave.store.catalog.database import SECOND, Catalog, Page, Transaction, find_library, new_id, now
from tagweave.store.catalog.failures import Contended
from tagweave.store.catalog.model_states import Origin
from tagweave.store.catalog.parameters import BlockParameters
from tagweave.v1.albums_pb2 import Album, CreateAlbumRequest
from tests.support.stack import until

on_postgres = pytest.mark.parametrize("catalog_location", ["postgres"], indirect=True)


@pytest.fixture
def other(catalog, catalog_location):
    with catalog.changing() as db:
        libraries.create(db, "two")
    with closing(Catalog(catalog_location)) as opened:
        yield opened


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def write(catalog, library, change, *words, **options):
    with catalog.writing(library) as tx:
        return change(tx, *words, **options)


def feed(catalog, library):
    with catalog.reading(library) as tx:
        rows = libraries.changes_after(tx, 0, 1000)
        assert [row.number for row in rows] == list(range(1, tx.library.change_number + 1))
        return [row.resource for row in rows]


def wait_for_a_blocked_write(tx):
    until(lambda: tx.db.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar())


def test_changes_are_numbered_without_a_gap_as_any_reader_sees_them(catalog, other, threads):
    writes = [threads.submit(write, each, "one", albums.create, new_id()) for each in [catalog, other] * 15]
    for done in writes:
        feed(other, "one")
        done.result()
    assert len(feed(catalog, "one")) == 30


def test_a_snapshot_does_not_see_a_later_write(catalog, other):
    with catalog.reading("one") as tx:
        write(other, "one", albums.create, "trip")
        assert tx.count(schema.albums) == 0


def test_a_request_that_is_sent_to_both_happens_once(catalog, other, threads):
    request = CreateAlbumRequest(library_id="one", request_id="same")

    def create(tx):
        albums.create(tx, album_id := new_id())
        return Album(album_id=album_id)

    answers = threads.map(lambda each: write_idempotently(each, request, Album, create).album_id, [catalog, other] * 4)
    assert len(set(answers)) == 1 and feed(catalog, "one") == ["album"]


def test_one_of_many_creates_a_library(catalog, other, threads):
    def create(each):
        with suppress(AlreadyExists), each.changing() as db:
            return libraries.create(db, "new")

    assert len([made for made in threads.map(create, [catalog, other] * 4) if made]) == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_gateways_that_start_together_make_one_catalog_and_one_default_library(kind, request, tmp_path, threads):
    location = request.getfixturevalue("postgres").new_database() if kind == "postgres" else tmp_path / "new"

    def start(_):
        with closing(Catalog(location)) as opened, opened.changing() as db:
            return (libraries.listed(db, Page(1)) or [libraries.create(db, "default")])[0].uid

    assert len(set(threads.map(start, range(3)))) == 1


def test_a_new_file_that_another_gateway_is_switching_to_its_log_is_waited_for(tmp_path, threads):
    with closing(sqlite3.connect(tmp_path / "new")) as switching:
        switching.execute("BEGIN IMMEDIATE")
        opening = threads.submit(Catalog, tmp_path / "new")
        assert not wait([opening], 0.3).done
    opening.result().close()


def test_each_operation_is_claimed_once(catalog, other, threads, monkeypatch):
    monkeypatch.setattr(operations, "LEASE_SECONDS", 3600)  # nothing renews them here
    made = [
        write(catalog, library, operations.create, "me", BlockParameters("cup")).operation_id
        for library in ["one", "two"] * 5
    ]

    def claim_all(each):
        runner = Runner(each)
        return [job.operation.operation_id for job in iter(lambda: runner.claim(BlockParameters), None)]

    assert sorted(name for names in threads.map(claim_all, [catalog, other] * 2) for name in names) == sorted(made)


@on_postgres
def test_a_write_holds_up_its_own_library_alone(catalog, other):
    with catalog.writing("one"):
        write(other, "two", albums.create, "trip")
        with other.changing() as db:
            libraries.create(db, "three")
    assert feed(catalog, "two") == ["album"]


@on_postgres
def test_a_write_that_waited_for_a_deleted_library_finds_none(catalog, other, threads):
    with catalog.changing() as db:
        libraries.delete(tx := Transaction(db, find_library(db, "one")), force=True)
        late = threads.submit(write, other, "one", albums.create, "trip")
        wait_for_a_blocked_write(tx)
    assert isinstance(late.exception(), NotFound)


@on_postgres
def test_a_borrower_that_takes_up_a_share_during_a_training_hears_of_the_model(catalog, other, threads):
    write(catalog, "one", shares.create, "two")
    model = {"version": "v", "group_count": 1, "tag_count": 1, "photo_count": 1, "train_time": 0}
    with catalog.writing("two") as tx:
        shares.use(tx, "one")
        training = threads.submit(write, other, "one", groups.set_model, "embedding", Origin(0, set(), "file"), **model)
        wait_for_a_blocked_write(tx)
    training.result()
    assert feed(catalog, "two") == ["share", "share", "model"]


@on_postgres
def test_ending_a_share_that_was_never_given_does_not_wait_for_the_library_that_it_names(catalog, other, threads):
    with catalog.writing("two"), pytest.raises(NotFound):
        threads.submit(write, other, "one", shares.delete, "two").result(10)


@on_postgres
def test_of_two_libraries_that_share_with_each_other_at_once_one_is_told_to_try_again(catalog, other, threads):
    both_locked = threading.Barrier(2, timeout=60)

    def share(each, owner, borrower):
        with suppress(Contended), each.writing(owner) as tx:
            both_locked.wait()
            shares.create(tx, borrower)
            return None
        return owner, borrower

    # Once both have ended: a second try that overtook the other write could cross it again.
    [(owner, borrower)] = filter(None, list(threads.map(share, [catalog, other], ["one", "two"], ["two", "one"])))
    write(catalog, owner, shares.create, borrower)
    assert feed(catalog, "one") == feed(catalog, "two") == ["share", "share"]


@on_postgres
def test_a_folder_whose_commit_is_still_under_way_is_not_taken_for_garbage(catalog, other):
    with catalog.recording() as db:
        garbage.reserve(db, "kept")
        garbage.reserve(db, "unused")
    with catalog.writing("one") as tx:
        garbage.keep(tx.db, "kept")
        with other.snapshot() as db:
            assert garbage.is_listed(db, "unused") and not garbage.is_listed(db, "kept")


def test_a_library_that_both_sweep_at_once_is_swept_once_more_later(catalog, other, threads, monkeypatch):
    write(catalog, "one", libraries.delete, force=True)
    both_collect = threading.Barrier(2, timeout=60)
    blobs = SimpleNamespace(delete_folder=lambda folder: both_collect.wait())
    list(
        threads.map(
            BlobCollector.collect, [BlobCollector(each, blobs, Mock(), Mock(), Mock()) for each in (catalog, other)]
        )
    )
    with catalog.snapshot() as db:
        assert garbage.due(db) == []
        monkeypatch.setattr(garbage, "now", lambda: now() + 3601 * SECOND)
        assert [row.deleted_library for row in garbage.due(db)] == [None]


@on_postgres
def test_a_sweep_does_not_wait_for_a_restore(catalog, other):
    write(catalog, "one", libraries.delete, force=True)
    with catalog.changing():
        BlobCollector(other, Mock(), Mock(), Mock(), Mock()).collect()
    with catalog.snapshot() as db:
        assert garbage.due(db) == []
