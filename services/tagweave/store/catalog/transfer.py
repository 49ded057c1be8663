"""Takes libraries' rows out of one catalog and into another. It goes by the metadata, so a new table comes along."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from tagweave.domain.errors import AlreadyExists, NotFound, ResourceExhausted
from tagweave.store.blobs.archive import DamagedBackup, Values
from tagweave.store.catalog import journal, libraries, schema
from tagweave.store.catalog.database import Condition, Transaction, find_libraries
from tagweave.store.catalog.migrations import migrate
from tagweave.store.versions import CATALOG_FORMAT

# About one server and its blobs, and of no use to another.
_LEFT_OUT = {
    schema.backfill_leases,
    schema.backfills,
    schema.catalog_format,
    schema.garbage,
    schema.journal,
    schema.journal_head,
    schema.lookout_leases,
    schema.prediction_leases,
    schema.relearning_leases,
    schema.server_secrets,
    schema.sweep_holds,
}
# Rows here do not make a library hold anything.
_BOOKKEEPING = {schema.changes, schema.features_files, schema.key_libraries, schema.prediction_states, schema.upkeep}
_KEYS = {schema.api_keys, schema.key_libraries}
_ROWS_AT_ONCE = 1000
_UID = re.compile("[0-9a-f]{16}")


def chosen(db: sql.Connection, library_ids: Collection[str], where: str = "") -> dict[str, str]:
    """The ids of these libraries, or else of all, by uid."""
    rows = db.execute(sql.select(schema.libraries).order_by(schema.libraries.c.library_id))
    found = {row.uid: row.library_id for row in rows if not library_ids or row.library_id in library_ids}
    if missing := set(library_ids) - set(found.values()):
        raise NotFound(f"library_ids: there is no library {min(missing)!r}{where}")
    return found


def rows_of(db: sql.Connection, library_ids: Collection[str]) -> Iterator[tuple[sql.Table, list[Values]]]:
    """Of these libraries, or else of all. Each table comes after those that it refers to."""
    for table in schema.metadata.sorted_tables:
        if table not in _LEFT_OUT:
            query = sql.select(table).where(*(_within(table, library_ids) if library_ids else ()))
            with db.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
                for rows in result.partitions():
                    yield table, [row._asdict() for row in rows]


def _within(table: sql.Table, library_ids: Collection[str]) -> list[Condition]:
    if "library_id" in table.c:
        return [table.c.library_id.in_(library_ids)]
    uids = sql.select(schema.libraries.c.uid).where(schema.libraries.c.library_id.in_(library_ids))
    if table is schema.api_keys:
        opening = schema.key_libraries.c
        named = table.c.key_id.in_(sql.select(opening.key_id).where(opening.library.in_(uids)))
        prefixes = {name[: end.end()] for name in library_ids for end in re.finditer("[-_]", name)}
        return [sql.or_(named, table.c.library_prefix.in_(prefixes))]
    return [table.c[name].in_(uids) for name in _uid_columns(table)]


@cache
def _uid_columns(table: sql.Table) -> list[str]:
    uid = schema.libraries.c.uid
    return [column.name for column in table.c if column is uid or column.references(uid)]


@contextmanager
def staged(catalog_format: int, parts: Iterable[tuple[str, list[Values]]]) -> Iterator[sql.Connection]:
    """A backup's rows, checked and migrated, in a scratch database on disk that has no name and so leaves nothing."""
    engine = sql.create_engine("sqlite://", creator=_scratch, hide_parameters=True)
    try:
        with engine.connect() as db:
            then = _tables_as_of(db, catalog_format)
            for name, rows in parts:
                if name not in then.tables or any(row.keys() != set(then.tables[name].c.keys()) for row in rows):
                    raise DamagedBackup(f"catalog format {catalog_format} has no table {name!r} with these columns")
                _stage(db, then.tables[name], rows)
            if catalog_format != CATALOG_FORMAT:
                migrate(db, "the backup")
            yield db
    finally:
        engine.dispose()


def _tables_as_of(db: sql.Connection, catalog_format: int) -> sql.MetaData:
    if catalog_format == CATALOG_FORMAT:
        schema.metadata.create_all(db, checkfirst=False)
        return schema.metadata
    migrate(db, "the backup", catalog_format)
    (then := sql.MetaData()).reflect(db)
    for column in (column for table in then.tables.values() for column in table.c):
        if isinstance(column.type, sql.JSON):
            column.type.none_as_null = True
    return then


def _scratch() -> sqlite3.Connection:
    connection = sqlite3.connect("")
    connection.execute("PRAGMA foreign_keys=ON")
    return connection


def _stage(db: sql.Connection, table: sql.Table, rows: list[Values]) -> None:
    try:
        for column in table.c:
            if isinstance(column.type, sql.LargeBinary):
                rows = [row | {column.name: _from_hex(row[column.name])} for row in rows]
        db.execute(table.insert(), rows)
    except sql.exc.OperationalError as error:
        raise ResourceExhausted(f"the backup's rows cannot be kept in the temporary folder: {error.orig}") from None
    except (sql.exc.StatementError, ValueError, TypeError):
        raise DamagedBackup(f"the rows of {table.name!r} do not fit their table or one another") from None


def _from_hex(text: str | None) -> bytes | None:
    return None if text is None else bytes.fromhex(text)


def refuse_if_held(db: sql.Connection, library_ids: Iterable[str]) -> list[Transaction]:
    """Returns the libraries of these ids, which are empty."""
    found = [Transaction(db, each) for each in find_libraries(db, schema.libraries.c.library_id.in_(list(library_ids)))]
    tables = set(schema.metadata.sorted_tables) - _LEFT_OUT - _BOOKKEEPING - {schema.libraries}
    for tx in found:
        for column in (table.c[name] for table in tables for name in _uid_columns(table)):
            if db.scalar(sql.select(sql.exists().where(column == tx.library.uid))):
                raise AlreadyExists(
                    f"library {tx.library.library_id!r} is not empty, and a restore overwrites nothing; "
                    "delete it first, or restore only the others"
                )
    return found


def count_keys(db: sql.Connection, library_ids: Collection[str]) -> int:
    """Those in force that open any of these libraries."""
    in_force = schema.api_keys.c.revoke_time.is_(None), *_within(schema.api_keys, library_ids)
    return db.execute(sql.select(sql.func.count()).where(*in_force)).scalar_one()


def copy(
    source: sql.Connection, db: sql.Connection, library_ids: Collection[str], uids: Mapping[str, str], *, keys: bool
) -> None:
    """Copy libraries in place of empty ones, each under the new uid that `uids` gives for its old one."""
    for tx in refuse_if_held(db, library_ids):
        libraries.delete(tx, force=False)
    insert = postgresql.insert if db.dialect.name == "postgresql" else sqlite.insert
    for table, rows in rows_of(source, library_ids):
        if table in _KEYS and not keys:
            continue
        statement = insert(table)
        if table is schema.api_keys:  # revoked here or in the backup, a key stays revoked
            revoked = sql.func.coalesce(table.c.revoke_time, statement.excluded.revoke_time)
            statement = statement.on_conflict_do_update(index_elements=["key_id"], set_={"revoke_time": revoked})
        elif not _uid_columns(table):  # a row of the server's own stands
            statement = statement.on_conflict_do_nothing()
        db.execute(statement, [moved(table, row, uids) for row in rows])
    journal.begin(db, uids.values())


def moved(table: sql.Table, row: Values, uids: Mapping[str, str]) -> Values:
    """The row, changed to belong to the library with the new uid."""

    def renamed(text: str) -> str:
        return _UID.sub(lambda found: uids.get(found[0], found[0]), text)

    for name in _uid_columns(table):
        row[name] = uids[row[name]]
    for name, value in row.items():
        if name.endswith("folder") and value:
            row[name] = renamed(value)
    if table is schema.operations:  # a cursor may be a folder
        row["progress"] = json.loads(renamed(json.dumps(row["progress"])))
    return row
