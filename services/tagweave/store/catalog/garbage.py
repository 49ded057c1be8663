"""Blob folders to delete. Blobs and rows cannot commit together, so a folder is listed here whenever it has no row."""

import sqlalchemy as sql

from tagweave.domain.errors import Aborted
from tagweave.store.catalog.database import SECOND, in_seconds, new_id, now
from tagweave.store.catalog.records import Garbage
from tagweave.store.catalog.schema import garbage, sweep_holds

RESERVATION_SECONDS = 3600
HOLD_SECONDS = 660
CLOCKS_DIFFER_BY = 60 * SECOND  # at most, between two gateways


def discard(db: sql.Connection, folder: str, deleted_library: str | None = None) -> None:
    db.execute(garbage.insert().values(folder=folder, due_time=0, deleted_library=deleted_library))


def reserve(db: sql.Connection, folder: str) -> None:
    """Before a folder is written: it is collected unless it is kept in time."""
    db.execute(garbage.insert().values(folder=folder, due_time=in_seconds(RESERVATION_SECONDS)))


def keep(db: sql.Connection, folder: str) -> None:
    uncollected = garbage.c.due_time > now() + CLOCKS_DIFFER_BY
    if not db.execute(garbage.delete().where(garbage.c.folder == folder, uncollected)).rowcount:
        raise Aborted("the upload waited too long to be stored; send it again")


def is_listed(db: sql.Connection, folder: str) -> bool:
    """Whether a folder is listed, and nothing has begun to keep it: a commit whose answer was lost may yet land."""
    query = sql.select(garbage).where(garbage.c.folder == folder)
    if db.dialect.name == "postgresql":
        query = query.where(sql.text("xmax = '0'"))  # no transaction has deleted the row
    return db.execute(query).first() is not None


def due(db: sql.Connection) -> list[Garbage]:
    held = sql.exists().where(sweep_holds.c.end_time > now())
    return Garbage.all(db.execute(sql.select(garbage).where(garbage.c.due_time <= now(), ~held)))


def collected(db: sql.Connection, folders: list[str]) -> None:
    """A library's folder is collected once more later, for what work under way wrote meanwhile."""
    for folder in sorted(folders):  # in one order, or two gateways could wait for each other
        library = garbage.update().where(garbage.c.folder == folder, garbage.c.deleted_library.is_not(None))
        db.execute(library.values(due_time=in_seconds(RESERVATION_SECONDS), deleted_library=None))
        db.execute(garbage.delete().where(garbage.c.folder == folder, garbage.c.due_time <= now()))


def renew(db: sql.Connection, folder: str) -> None:
    """Extend a reservation."""
    keep(db, folder)
    reserve(db, folder)


def give_up(db: sql.Connection, folder: str) -> None:
    """End a reservation, unless the folder has been kept."""
    db.execute(garbage.update().where(garbage.c.folder == folder).values(due_time=0))


def hold(db: sql.Connection) -> str:
    """Put off all collection, so that every blob of a snapshot that begins after this commit stays. Returns its id."""
    db.execute(sweep_holds.delete().where(sweep_holds.c.end_time < now()))
    db.execute(sweep_holds.insert().values(hold_id=(hold_id := new_id()), end_time=in_seconds(HOLD_SECONDS)))
    return hold_id


def renew_hold(db: sql.Connection, hold_id: str) -> None:
    lasting = (sweep_holds.c.hold_id == hold_id, sweep_holds.c.end_time > now() + CLOCKS_DIFFER_BY)
    if not db.execute(sweep_holds.update().where(*lasting).values(end_time=in_seconds(HOLD_SECONDS))).rowcount:
        raise Aborted("the backup stood still for too long; begin it again")


def release(db: sql.Connection, hold_id: str) -> None:
    db.execute(sweep_holds.delete().where(sweep_holds.c.hold_id == hold_id))
