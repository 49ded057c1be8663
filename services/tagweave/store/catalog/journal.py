"""Puts the libraries' change logs in one order, so that one number marks a reader's place in any number of them.

A write adds its changes to its library's pending run, in its own transaction. `sequence` gives committed runs their
positions afterwards, one caller at a time. So positions are in the order in which they become visible, and yet writers
to different libraries share no lock. A library's runs always cover its whole log, with no gap.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sql

from tagweave.store.catalog.schema import journal, journal_head, key_libraries, libraries

BEGINNING = -1  # the `after_number` of a library's first run
FEW = 1000  # libraries, that one query may name
_PENDING = journal.c.position.is_(None)
_PENDING_KEYS = sql.select(journal.c.uid, journal.c.after_number).where(_PENDING)
_HEAD = sql.select(journal_head)
_LAST_RUN = (
    sql.select(journal)
    .where(journal.c.position <= sql.bindparam("position"))
    .order_by(journal.c.position.desc())
    .limit(1)
)
_CHANGED = sql.union(
    sql.select(journal.c.uid).where(_PENDING),
    sql.select(journal.c.uid).where(journal.c.position > sql.bindparam("position")),
).limit(FEW + 1)


@dataclass(frozen=True)
class Run:
    uid: str
    after_number: int
    through_number: int
    library_id: str
    position: int
    time: int
    deleted: bool
    key_ids: str


@dataclass(frozen=True)
class Head:
    position: int = 0
    forgotten_position: int = 0


def begin(db: sql.Connection, uids: Collection[str]) -> None:
    """For libraries that have just been created or restored."""
    own = libraries.c
    first = sql.select(own.uid, sql.literal(BEGINNING), own.change_number, own.library_id, own.create_time)
    names = ["uid", "after_number", "through_number", "library_id", "time"]
    db.execute(journal.insert().from_select(names, first.where(own.uid.in_(list(uids)))))


def extend(db: sql.Connection, uid: str, library_id: str, after: int, through: int, time: int) -> None:
    """Under the library's lock."""
    if not db.execute(_extending(), {"library": uid, "through": through}).rowcount:
        run = {"uid": uid, "library_id": library_id, "after_number": after, "through_number": through, "time": time}
        db.execute(journal.insert(), run)


@cache  # every write runs it
def _extending() -> sql.Update:
    pending = journal.update().where(journal.c.uid == sql.bindparam("library"), _PENDING)
    return pending.values(through_number=sql.bindparam("through"))


def end(db: sql.Connection, uid: str, library_id: str, time: int) -> None:
    """Before a library is deleted, while it is known which keys name it."""
    key_ids = " ".join(db.scalars(sql.select(key_libraries.c.key_id).filter_by(library=uid)))
    db.execute(journal.delete().filter_by(uid=uid))
    deletion = {"uid": uid, "library_id": library_id, "time": time, "deleted": True, "key_ids": key_ids}
    db.execute(journal.insert(), deletion | {"after_number": BEGINNING, "through_number": 0})


def compact(db: sql.Connection, uid: str, number: int) -> None:
    """As a log is compacted up to a number. The run that holds it becomes the first.

    A reader that had not got so far meets a first run, and so begins that library again.
    """
    db.execute(journal.delete().where(journal.c.uid == uid, journal.c.through_number < number))
    first = journal.update().where(journal.c.uid == uid, journal.c.after_number < number)
    db.execute(first.values(after_number=BEGINNING))


def pending(db: sql.Connection, *which: sql.ColumnElement[bool]) -> set[tuple[str, int]]:
    """The keys of the runs that have no position yet."""
    return {(uid, after) for uid, after in db.execute(_PENDING_KEYS.where(*which))}


def sequence(db: sql.Connection) -> None:
    """Inside `Catalog.changing`. A run that is being extended is left for the next time, so this waits for nobody."""
    # Deletions go first, since another library may have been made under the same id.
    waiting = _PENDING_KEYS.order_by(journal.c.deleted.desc(), journal.c.time).with_for_update(skip_locked=True)
    if runs := db.execute(waiting).all():
        before = head(db)
        named = journal.c.uid == sql.bindparam("library"), journal.c.after_number == sql.bindparam("after")
        db.execute(
            journal.update().where(*named).values(position=sql.bindparam("at")),
            [{"library": uid, "after": after, "at": at} for at, (uid, after) in enumerate(runs, before.position + 1)],
        )
        _set_head(db, Head(before.position + len(runs), before.forgotten_position))


def head(db: sql.Connection) -> Head:
    return Head(*db.execute(_HEAD).first() or ())


def _set_head(db: sql.Connection, new: Head) -> None:
    db.execute(journal_head.delete())
    db.execute(journal_head.insert(), vars(new))


def runs_from(db: sql.Connection, position: int, limit: int, *which: sql.ColumnElement[bool]) -> list[Run]:
    query = sql.select(journal).where(journal.c.position >= position, *which).order_by(journal.c.position)
    return [Run(**row._asdict()) for row in db.execute(query.limit(limit))]


def last_run(db: sql.Connection, position: int) -> Run | None:
    """Of those that are left up to a position."""
    row = db.execute(_LAST_RUN, {"position": position}).first()
    return Run(**row._asdict()) if row else None


def changed_after(db: sql.Connection, position: int | None) -> set[str] | None:
    """The libraries that were made, changed or deleted since the head was at a position, and maybe a few more.

    None if it is cheaper, or the only way, to look at them all.
    """
    present = head(db)
    if position is None or not present.forgotten_position <= position <= present.position:
        return None
    uids = set(db.scalars(_CHANGED, {"position": position}))
    return uids if len(uids) <= FEW else None


def forget_deletions(db: sql.Connection, before: int) -> None:
    """Inside `Catalog.changing`. Those made before a time, so that a deleted library's id is not kept for ever."""
    old = journal.c.deleted, journal.c.time < before, ~_PENDING
    if last := db.scalar(sql.select(sql.func.max(journal.c.position)).where(*old)):
        db.execute(journal.delete().where(*old))
        present = head(db)
        _set_head(db, Head(present.position, max(last, present.forgotten_position)))
