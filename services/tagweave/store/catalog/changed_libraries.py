"""Spares a background loop from looking at libraries in which nothing has happened."""

from collections.abc import Callable, Iterable

import sqlalchemy as sql

from tagweave.store.catalog import journal
from tagweave.store.catalog.database import Condition
from tagweave.store.catalog.schema import libraries


class ChangedLibraries:
    """For work that only a logged change can bring. Work that comes in any other way needs an index of its own."""

    def __init__(self) -> None:
        self._position: int | None = None
        self._unfinished: list[str] = []

    def with_work(self, db: sql.Connection, find: Callable[[sql.Connection, Condition], Iterable[str]]) -> list[str]:
        """`find` gives the uids of those with work, among the rows of `libraries` that meet a condition.

        At first that is all of them. Later it is those that have changed since, and those that it gave the last time.
        """
        changed = journal.changed_after(db, self._position)
        if changed is None or len(self._unfinished) > journal.FEW:
            self._unfinished = list(find(db, sql.true()))
        elif among := changed.union(self._unfinished):
            self._unfinished = list(find(db, libraries.c.uid.in_(among)))
        self._position = journal.head(db).position
        return self._unfinished
