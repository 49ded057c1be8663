"""The change logs of many libraries as one feed, in the journal's order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sql

from tagweave.domain.errors import OutOfRange
from tagweave.store.catalog import feed, journal, libraries, rollbacks
from tagweave.store.catalog.database import Condition, Transaction
from tagweave.store.catalog.records import Change

_RUNS_AT_ONCE = 100


@dataclass(frozen=True)
class Cursor:
    position: int  # of the run to read next
    start: int  # the journal's head when the reader began: it never heard of the libraries deleted up to there
    within: feed.Position | None = None  # that run, if a part of it has been read
    mark: rollbacks.JournalMark | None = None  # as of the last reading


@dataclass(frozen=True)
class Entry:
    library_id: str
    change: Change
    tx: Transaction | None  # None if the change is the library's deletion
    reset: bool = False


class Reading:
    """Gives the next entries as of one snapshot. Wherever its reader stops, `cursor` is just after the last one."""

    def __init__(self, db: sql.Connection, cursor: Cursor, limit: int, *which: Condition) -> None:
        """`which` are conditions on the journal."""
        self._db, self._left, self._which = db, limit, which
        self._head = head = journal.head(db)
        if cursor.mark:
            rollbacks.check_journal(db, cursor.mark)
        self.cursor = replace(cursor, mark=rollbacks.mark_journal(db))
        if not head.forgotten_position <= max(cursor.position - 1, cursor.start) <= head.position:
            raise OutOfRange(
                "resume_token: the feed no longer goes back to this token, so deletions may be missing; "
                "empty your copy and call again with no token"
            )

    @property
    def is_at_end(self) -> bool:
        return self.cursor.position > self._head.position

    def __iter__(self) -> Iterator[Entry]:
        runs = journal.runs_from(self._db, self.cursor.position, _RUNS_AT_ONCE, *self._which)
        for run in runs:
            if run.position != self.cursor.position:
                self._go_to(run.position)
            if self._left <= 0:
                return
            yield from self._deletion(run) if run.deleted else self._changes(run)
            if self.cursor.position == run.position:
                return
        if len(runs) < _RUNS_AT_ONCE:
            self._go_to(self._head.position + 1)

    def _go_to(self, position: int) -> None:
        self.cursor = replace(self.cursor, position=position, within=None)

    def _deletion(self, run: journal.Run) -> Iterator[Entry]:
        self._go_to(run.position + 1)
        if run.position > self.cursor.start:
            self._left -= 1
            yield Entry(run.library_id, _of_library(run), None)

    def _changes(self, run: journal.Run) -> Iterator[Entry]:
        tx = Transaction(self._db, libraries.by_uid(self._db, run.uid))
        within = self.cursor.within or feed.Position(run.after_number)
        if feed.is_overtaken(tx, within) or within.after == journal.BEGINNING:
            within = feed.beginning(tx)
            self.cursor, self._left = replace(self.cursor, within=within), self._left - 1
            yield Entry(run.library_id, _of_library(run), tx, reset=True)
        if self._left <= 0:
            return
        changes, after = feed.read(tx, within, {}, self._left, run.through_number)
        for change in changes:
            self.cursor, self._left = replace(self.cursor, within=replace(within, after=change.number)), self._left - 1
            yield Entry(run.library_id, change, tx)
        if after.after >= run.through_number:
            self._go_to(run.position + 1)


def beginning(db: sql.Connection) -> Cursor:
    return Cursor(1, journal.head(db).position)


def _of_library(run: journal.Run) -> Change:
    return Change(0, run.time, "library", run.library_id, run.deleted, photo_id="", former_id="", new_id="")
