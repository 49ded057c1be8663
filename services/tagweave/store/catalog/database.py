"""Opens the catalog and runs transactions on it."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeAlias
from weakref import WeakValueDictionary

import sqlalchemy as sql
from sqlalchemy.sql.elements import KeyedColumnElement

from tagweave.domain.errors import InvalidArgument, NotFound, TagweaveError, Unavailable
from tagweave.store.catalog import journal, schema, tag_index
from tagweave.store.catalog.failures import refuse_long_names, refuse_nul
from tagweave.store.catalog.migrations import hold_format, migrate
from tagweave.store.catalog.planning import describe_to_planner
from tagweave.store.catalog.records import Row
from tagweave.store.catalog.sqlite import Sqlite
from tagweave.store.catalog.write_lock import FairLock

logger = logging.getLogger(__name__)

Query: TypeAlias = sql.Select[*tuple[Any, ...]]
Condition: TypeAlias = sql.ColumnElement[bool]

SECOND = 10**6
_QUEUE_SECONDS = 60
_SAVING = schema.libraries.update().where(schema.libraries.c.uid == sql.bindparam("saved"))


def now() -> int:
    return time.time_ns() // 1000


def in_seconds(seconds: float) -> int:
    """The time that far from now, such as the end of a lease."""
    return now() + round(seconds * SECOND)


def give_way() -> None:
    """Between the transactions of a long job. It leaves the processor to calls, and lets them join the queue."""
    time.sleep(0.01)


def new_id() -> str:
    """Random, so that an id says nothing of any other library."""
    return secrets.token_hex(8)


@dataclass
class Library:
    uid: str
    library_id: str
    create_time: int
    change_number: int
    index_number: int
    arrival_number: int
    last_key: int
    suggest_only: bool
    compacted_number: int = 0
    index_compacted_number: int = 0
    auto_predict: bool = False
    accept_above: float = 0  # 0 accepts no prediction


@dataclass
class Page:
    """Reads one page by key, which stays right while rows come and go. `after` moves on to the next page."""

    size: int
    after: Sequence[Any] | None = None

    def read(
        self, db: sql.Connection, query: Query, *order: KeyedColumnElement[Any], descending: bool = False
    ) -> list[Row]:
        if self.after:
            key, last = sql.tuple_(*order), sql.tuple_(*self.after)
            query = query.where(key < last if descending else key > last)
        query = query.order_by(*(column.desc() if descending else column for column in order))
        rows = list(db.execute(query.limit(self.size + 1)))
        self.after = [rows[-2]._mapping[column.name] for column in order] if len(rows) > self.size else None
        return rows[: self.size]


def given(table: sql.FromClause, *names: str) -> Condition:
    """`Transaction.where` for a statement that is built once, since building one costs more than running it.

    `Transaction.rows` and `Transaction.one` take the values.
    """
    return sql.and_(*(table.c[name] == sql.bindparam(name) for name in ("library", *names)))


class _Statements:
    """On the rows of a table that have given values in some columns, and fixed ones in others."""

    def __init__(self, table: sql.Table, names: tuple[str, ...], fixed: tuple[tuple[str, bool | None], ...]) -> None:
        where = given(table, *names), *(table.c[name] == value for name, value in fixed)
        self.first = sql.select(table).where(*where).limit(1)
        self.count = sql.select(sql.func.count()).where(*where)
        self.delete = table.delete().where(*where)


_statements = cache(_Statements)
_insertion = cache(sql.insert)


def _matching(table: sql.Table, equal: dict[str, Any]) -> _Statements:
    """NULL equals no parameter, and a partial index serves only a query that spells out its flag."""
    fixed = {name: value for name, value in equal.items() if value is None or isinstance(value, bool)}
    return _statements(table, tuple(name for name in equal if name not in fixed), tuple(fixed.items()))


class Transaction:
    """A transaction on one library. Its helpers reach that library's rows alone."""

    def __init__(self, db: sql.Connection, library: Library) -> None:
        self.db = db
        self.library = library

    def where(self, table: sql.FromClause, **equal: Any) -> Condition:
        return sql.and_(table.c.library == self.library.uid, *(table.c[name] == v for name, v in equal.items()))

    def select(self, table: sql.Table, **equal: Any) -> Query:
        return sql.select(table).where(self.where(table, **equal))

    def rows(self, query: Query, **values: Any) -> list[Row]:
        """Where the query leaves the order open, SQLite follows an index. PostgreSQL is asked to, or it would vary."""
        if self.db.dialect.name == "postgresql" and query._limit_clause is None:
            query = query.order_by(*(column for column in query.selected_columns if column.primary_key))
        return list(self._execute(query, values))

    def first(self, table: sql.Table, **equal: Any) -> Row | None:
        return self._execute(_matching(table, equal).first, equal).first()

    def count(self, table: sql.Table, **equal: Any) -> int:
        return int(self._execute(_matching(table, equal).count, equal).scalar_one())

    def one(self, query: Query, noun: str, value: str, /, **values: Any) -> Row:
        """The row that a caller named with the field `{noun}_id`."""
        row = self._execute(query, values).first()
        if row is None:
            raise NotFound(f"{noun}_id: there is no {noun} {value!r} in library {self.library.library_id!r}")
        return row

    def insert(self, table: sql.Table, **values: Any) -> None:
        refuse_long_names(table, values)
        self.db.execute(_insertion(table), {"library": self.library.uid, **values})

    def ensure(self, table: sql.Table, **values: Any) -> bool:
        """Insert a row unless it is there, and say whether it was new."""
        new = self.first(table, **values) is None
        if new:
            self.insert(table, **values)
        return new

    def update(self, table: sql.Table, values: dict[str, Any], **equal: Any) -> None:
        self.db.execute(table.update().where(self.where(table, **equal)).values(values))

    def delete(self, table: sql.Table, **equal: Any) -> int:
        return self._execute(_matching(table, equal).delete, equal).rowcount

    def log(
        self,
        resource: str,
        resource_id: str,
        *,
        deleted: bool = False,
        photo_id: str = "",
        index_key: int | None = None,
        arrival: list[str] | None = None,
        former_id: str = "",
        new_id: str = "",
    ) -> None:
        """A change of id is a deletion of the old id with `new_id`, and then a change of the new with `former_id`."""
        self.library.change_number += 1
        if index_key is not None:
            self.library.index_number = self.library.change_number
        if arrival is not None:
            self.library.arrival_number = self.library.change_number
        change = {"resource": resource, "resource_id": resource_id, "deleted": deleted, "photo_id": photo_id}
        effects = {"index_key": index_key, "arrival": arrival, "former_id": former_id, "new_id": new_id}
        self.insert(schema.changes, number=self.library.change_number, time=now(), **change, **effects)

    def log_all(self, resource: str, resource_ids: Sequence[str]) -> None:
        """`log` for one or more, in one statement."""
        entry = {"library": self.library.uid, "time": now(), "resource": resource, "deleted": False, "photo_id": ""}
        numbered = enumerate(resource_ids, self.library.change_number + 1)
        self.db.execute(schema.changes.insert(), [entry | {"number": n, "resource_id": name} for n, name in numbered])
        self.library.change_number += len(resource_ids)

    def _execute(self, statement: sql.Executable, values: dict[str, Any]) -> sql.CursorResult[*tuple[Any, ...]]:
        return self.db.execute(statement, {**values, "library": self.library.uid})


class Database(Protocol):
    """What differs between SQLite and PostgreSQL."""

    name: str  # for messages
    engine: sql.Engine
    single_writer: bool
    begin_snapshot: str
    begin_write: str
    begin_write_in_turn: str

    def explain(self, error: BaseException | None) -> TagweaveError | None: ...
    def exclusive(self) -> AbstractContextManager[None]: ...
    def release_free_pages(self) -> bool: ...
    def erase_deleted(self) -> None: ...


def _database(location: Path | str) -> Database:
    if isinstance(location, Path) or location.startswith("/"):
        return Sqlite(Path(location))
    from tagweave.store.catalog.postgres import Postgres  # loads libpq

    return Postgres(location)


class Catalog:
    """A SQLite file or a postgresql:// URL. No RPC may happen inside a write: other writers are waiting."""

    def __init__(self, location: Path | str) -> None:
        self._database = _database(location)
        sql.event.listen(self._database.engine, "before_cursor_execute", refuse_nul)
        self._queues: WeakValueDictionary[str, FairLock] = WeakValueDictionary()
        self._writer = FairLock()
        self._finding_queue = threading.Lock()
        try:
            with self._queued("turn"), self._transaction(self._database.begin_write_in_turn, writes=True) as db:
                migrate(db, self._database.name)
                describe_to_planner(db)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.engine.dispose()

    def erase_deleted(self) -> None:
        """Leave no copy of deleted rows in the database's files, as far as it allows."""
        # The next write tells its caller what is wrong.
        with suppress(sql.exc.DBAPIError, TagweaveError):
            tag_index.renew(self.recording, give_way)
        with suppress(sql.exc.DBAPIError, Unavailable), self._queued("upkeep"):
            self._database.erase_deleted()

    def release_free_pages(self) -> None:
        """Shrink the database's file to what it holds, in steps between which other writers have their turn."""
        more = True
        while more:
            with self._queued("upkeep"), self._explaining():
                more = self._database.release_free_pages()
            give_way()

    def snapshot(self) -> AbstractContextManager[sql.Connection]:
        return self._transaction(self._database.begin_snapshot, writes=False)

    @contextmanager
    def changing(self) -> Iterator[sql.Connection]:
        """A write that is not one library's. All gateways make these one at a time, so it may check and then act.

        Writes to libraries go on beside it, except to those that it finds.
        """
        with self._write("turn", self._database.begin_write_in_turn) as db:
            yield db

    @contextmanager
    def recording(self) -> Iterator[sql.Connection]:
        """A write that waits for no other, for statements that are right whatever runs beside them."""
        with self._write(new_id(), self._database.begin_write) as db:
            yield db

    @contextmanager
    def reading(self, library: str | Library) -> Iterator[Transaction]:
        with self.snapshot() as db:
            yield Transaction(db, find_library(db, library))

    @contextmanager
    def writing(self, library: str | Library) -> Iterator[Transaction]:
        """All gateways write to a library one at a time."""
        queue = f"library {library if isinstance(library, str) else library.library_id}"
        with self._write(queue, self._database.begin_write) as db, saving(db, find_library(db, library)) as tx:
            yield tx

    @contextmanager
    def _write(self, queue: str, begin: str) -> Iterator[sql.Connection]:
        with self._queued(queue), self._transaction(begin, writes=True) as db:
            hold_format(db)
            yield db

    @contextmanager
    def _queued(self, name: str) -> Iterator[None]:
        """Writers that would wait for one another wait here in order, and so do SQLite's checkpoints.

        SQLite makes them poll, which starves some. In PostgreSQL each would hold one of the pool's connections.
        Only the first of each queue waits for SQLite's one writer, so libraries take turns, however busy each is.
        """
        with self._finding_queue:
            queue = self._queues.setdefault(name, FairLock())
        writer = self._writer.held(_QUEUE_SECONDS) if self._database.single_writer else nullcontext()
        with queue.held(_QUEUE_SECONDS), writer, self._database.exclusive():
            yield

    @contextmanager
    def _transaction(self, begin: str, *, writes: bool) -> Iterator[sql.Connection]:
        with self._explaining(), self._database.engine.begin() as db:
            db.info["writes"] = writes
            db.exec_driver_sql(begin)
            yield db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sql.exc.TimeoutError:
            raise Unavailable("all connections to the catalog's database are busy; try again") from None
        except sql.exc.DBAPIError as error:
            explained = self._database.explain(error.orig)
            if explained is None:
                raise
            logger.warning("%s failed: %s", self._database.name, str(error.orig).partition("\n")[0])
            raise explained from None


@contextmanager
def saving(db: sql.Connection, library: Library) -> Iterator[Transaction]:
    """Saves the library's counters and settings at the end, if a change was logged."""
    before = library.change_number
    yield Transaction(db, library)
    if library.change_number != before:
        db.execute(_SAVING, {"saved": library.uid, **vars(library)})
        journal.extend(db, library.uid, library.library_id, before, library.change_number, now())


def find_library(db: sql.Connection, library: str | Library) -> Library:
    """By id, or again by an earlier record, which a new library under the same id does not answer to."""
    if library == "":
        raise InvalidArgument("library_id", "must not be empty")
    column, name = ("library_id", library) if isinstance(library, str) else ("uid", library.uid)
    found = db.execute(_library_by(column, db.info["writes"]), {"name": name}).first()
    if not found:
        library_id = library if isinstance(library, str) else library.library_id
        raise NotFound(f"library_id: there is no library {library_id!r}")
    return Library(**found._asdict())


def find_libraries(db: sql.Connection, *conditions: Condition) -> list[Library]:
    """In a write, each stays locked until the end, so that its rows and counters are this transaction's alone."""
    return [Library(**row._asdict()) for row in db.execute(_libraries(db.info["writes"], *conditions))]


@cache  # every call asks, and building a statement costs more than running it
def _library_by(column: str, locked: bool) -> Query:
    return _libraries(locked, schema.libraries.c[column] == sql.bindparam("name"))


def _libraries(locked: bool, *conditions: Condition) -> Query:
    query = sql.select(schema.libraries).where(*conditions).order_by(schema.libraries.c.uid)
    return query.with_for_update(key_share=True) if locked else query  # FOR NO KEY UPDATE: others may still refer to it
