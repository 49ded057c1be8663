"""A follower is told to start again once the database has lost what it was told of, and only then."""

from contextlib import contextmanager

import pytest

from tagweave.domain.errors import OutOfRange
from tagweave.gateway.maintenance.compaction import compact
from tagweave.store.catalog import journal, libraries, merged_feed, rollbacks
from tagweave.store.catalog.database import Transaction, find_library, now, saving
from tests.support.photo_rows import add_photo


@contextmanager
def lost(catalog):
    """What is written here is seen, and then the database is as it was before."""
    with pytest.raises(ZeroDivisionError), catalog.changing() as db:
        yield db
        raise ZeroDivisionError


def write(db, *photo_ids, library="one"):
    for photo_id in photo_ids:
        with saving(db, find_library(db, library)) as tx:
            add_photo(tx, photo_id)
        journal.sequence(db)


def follow(db, cursor=None, limit=99):
    list(reading := merged_feed.Reading(db, cursor or merged_feed.beginning(db), limit))
    return reading.cursor


@pytest.mark.parametrize("since", ["", "x", "xy", "xyz"])
def test_tokens_are_refused_however_far_the_log_has_grown_again(catalog, since):
    with catalog.changing() as db:
        write(db, "kept")
        earlier = follow(db), rollbacks.mark_log(Transaction(db, find_library(db, "one")))
    with lost(catalog) as db:
        write(db, "a", "b")
        cursors, mark = (follow(db), follow(db, limit=1)), rollbacks.mark_log(Transaction(db, find_library(db, "one")))
    with catalog.changing() as db:
        write(db, *since)
    with catalog.reading("one") as tx:
        with pytest.raises(OutOfRange, match="rolled back"):
            rollbacks.check_log(tx, mark)
        for cursor in cursors:
            with pytest.raises(OutOfRange, match="rolled back"):
                follow(tx.db, cursor)
        rollbacks.check_log(tx, earlier[1])
        assert follow(tx.db, earlier[0]).position == journal.head(tx.db).position + 1


def test_a_run_that_was_pending_in_the_backup_is_told_from_its_longer_self(catalog):
    with lost(catalog) as db:
        write(db, "a")
        cursor = follow(db)
    with catalog.changing() as db:
        journal.sequence(db)
        write(db, "x")
    with catalog.snapshot() as db, pytest.raises(OutOfRange, match="rolled back"):
        follow(db, cursor)


def test_a_rollback_shows_even_if_the_run_with_the_tokens_position_has_gone(catalog):
    with lost(catalog) as db:
        write(db, "a", "b", "c")
        cursor = follow(db)
    with catalog.changing() as db:
        write(db, "x", "y")
        libraries.create(db, "two")
        write(db, "z", library="two")
        libraries.delete(Transaction(db, find_library(db, "two")), force=True)
        journal.sequence(db)
    with catalog.snapshot() as db, pytest.raises(OutOfRange, match="rolled back"):
        follow(db, cursor)


def test_compaction_and_a_token_from_before_there_were_marks_are_no_rollback(catalog):
    with catalog.changing() as db:
        write(db, "a", "b")
        cursor, mark = follow(db), rollbacks.mark_log(Transaction(db, find_library(db, "one")))
        write(db, "c")
    compact(catalog, now())
    with catalog.reading("one") as tx:
        assert follow(tx.db, cursor).position == cursor.position + 1
        for each in (mark, rollbacks.LogMark(mark.number)):
            rollbacks.check_log(tx, each)
        with pytest.raises(OutOfRange):
            rollbacks.check_log(tx, rollbacks.LogMark(tx.library.change_number + 1))
