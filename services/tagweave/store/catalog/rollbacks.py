"""Tells whether the database has been put back to an earlier state since a follower last read a feed.

Such a database gives its lost numbers to other changes. So a token also marks where the log ended when it was given.
The end, and not the follower's place, because a follower reads the present value of each thing that it is told of.
"""

import hashlib
from typing import NamedTuple

import sqlalchemy as sql

from tagweave.domain.errors import OutOfRange
from tagweave.store.catalog import journal, schema
from tagweave.store.catalog.database import Transaction, now

_ROLLED_BACK = (
    "the database has been rolled back since this token was given, so changes may be missing; "
    "empty your copy and start again with no token"
)


class LogMark(NamedTuple):
    number: int
    time: int | None = None  # of that change; None in a token from before there were marks


class JournalMark(NamedTuple):
    position: int
    digest: bytes  # of the run there
    time: int  # no run up to there began later


def mark_log(tx: Transaction) -> LogMark:
    return LogMark(tx.library.change_number, _time_of(tx, tx.library.change_number))


def is_lost(tx: Transaction, mark: LogMark) -> bool:
    """If compaction has dropped the marked change, the mark is either too old or exactly at the compacted end."""
    time = _time_of(tx, mark.number)
    return mark.number > tx.library.change_number or (time != 0 and mark.time not in (None, time))


def check_log(tx: Transaction, mark: LogMark) -> None:
    if is_lost(tx, mark):
        raise OutOfRange(f"page_token: {_ROLLED_BACK}")


def _time_of(tx: Transaction, number: int) -> int:
    change = tx.first(schema.changes, number=number)
    return change.time if change else 0


def mark_journal(db: sql.Connection) -> JournalMark:
    position = journal.head(db).position
    run = journal.last_run(db, position)
    return JournalMark(position, _digest(run) if run else b"", max(now(), run.time if run else 0))


def check_journal(db: sql.Connection, mark: JournalMark) -> None:
    """The marked run may have gone with its library, or by compaction. Then the one before it is judged by its age."""
    run = journal.last_run(db, mark.position)
    is_other = run and (_digest(run) != mark.digest if run.position == mark.position else run.time > mark.time)
    if is_other or mark.position > journal.head(db).position:
        raise OutOfRange(f"resume_token: {_ROLLED_BACK}")


def _digest(run: journal.Run) -> bytes:
    """A run that was pending in the earlier state keeps its time, and may end at another number."""
    return hashlib.sha256(f"{run.position} {run.uid} {run.time} {run.through_number}".encode()).digest()[:8]
