"""Libraries and their change logs."""

import sqlalchemy as sql

from tagweave.domain.errors import AlreadyExists, FailedPrecondition, NotFound
from tagweave.domain.photos.images import library_folder
from tagweave.store.catalog import garbage, journal, prediction_states, shares
from tagweave.store.catalog.database import Condition, Library, Page, Transaction, find_libraries, new_id, now
from tagweave.store.catalog.records import IndexLogEntry, LogEntry
from tagweave.store.catalog.schema import (
    changes,
    contents,
    example_files,
    group_photos,
    groups,
    libraries,
    missing_photos,
    photos,
    requests,
)


def create(db: sql.Connection, library_id: str, *, auto_predict: bool = False, accept_above: float = 0) -> Library:
    """Inside `Catalog.changing`, so that no other gateway creates it meanwhile."""
    if db.execute(sql.select(libraries).where(libraries.c.library_id == library_id)).first():
        raise AlreadyExists(f"library_id: there is a library {library_id!r} already")
    library = Library(
        new_id(), library_id, now(), change_number=0, index_number=0, arrival_number=0, last_key=0, suggest_only=False
    )
    library.auto_predict, library.accept_above = auto_predict, accept_above
    db.execute(libraries.insert().values(vars(library)))
    journal.begin(db, [library.uid])
    prediction_states.follow_setting(Transaction(db, library))
    return library


def by_uid(db: sql.Connection, uid: str) -> Library:
    found = find_libraries(db, libraries.c.uid == uid)
    if not found:
        raise NotFound("library_id: the library has been deleted")
    return found[0]


def listed(db: sql.Connection, page: Page, *which: Condition) -> list[Library]:
    query = sql.select(libraries).where(*which)
    return [Library(**row._asdict()) for row in page.read(db, query, libraries.c.library_id)]


def change_settings(tx: Transaction, **settings: bool | float) -> None:
    if not settings.items() <= vars(tx.library).items():
        vars(tx.library).update(settings)
        tx.log("library", tx.library.library_id)
        prediction_states.follow_setting(tx)


def photo_count(tx: Transaction) -> int:
    return tx.count(photos) - tx.count(missing_photos)


def delete(tx: Transaction, *, force: bool) -> None:
    library = tx.library
    material = group_photos if library.auto_predict else groups  # which makes groups of its albums unasked
    if not force and any(tx.first(table) for table in (photos, material, example_files)):
        raise FailedPrecondition(f"force: library {library.library_id!r} has photos or groups; force deletes them too")
    shares.end_all(tx)
    journal.end(tx.db, library.uid, library.library_id, now())
    tx.db.execute(libraries.delete().where(libraries.c.uid == library.uid))
    tx.db.execute(requests.delete().where(requests.c.library_id == library.library_id))
    garbage.discard(tx.db, library_folder(library.uid), deleted_library=library.uid)


def changes_after(tx: Transaction, number: int, limit: int) -> list[LogEntry]:
    return LogEntry.all(
        tx.rows(tx.select(changes).where(changes.c.number > number).order_by(changes.c.number).limit(limit))
    )


def index_changes_after(tx: Transaction, number: int, limit: int) -> list[IndexLogEntry]:
    """With each its picture, if that is still there."""
    picture = sql.and_(contents.c.library == changes.c.library, contents.c.key == changes.c.index_key)
    return IndexLogEntry.all(
        tx.rows(
            sql.select(changes, contents.c.folder, contents.c.width, contents.c.height)
            .outerjoin(contents, picture)
            .where(tx.where(changes), changes.c.number > number, changes.c.index_key.is_not(None))
            .order_by(changes.c.number)
            .limit(limit)
        )
    )
