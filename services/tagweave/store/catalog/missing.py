"""The photos whose files are gone. They keep everything, and are left out of lists, searches and the machine's work."""

import sqlalchemy as sql

from tagweave.store.catalog.database import Condition, Query, Transaction, now
from tagweave.store.catalog.schema import contents, missing_photos, photos


def holds(tx: Transaction, photo_id: sql.ColumnElement[str]) -> Condition:
    """The photo in a column is missing."""
    marks = missing_photos.alias()
    return sql.exists().where(tx.where(marks, photo_id=photo_id)).correlate_except(marks)


def ids(tx: Transaction) -> Query:
    return sql.select(missing_photos.c.photo_id).where(tx.where(missing_photos))


def is_missing(tx: Transaction, photo_id: str) -> bool:
    return tx.first(missing_photos, photo_id=photo_id) is not None


def mark(tx: Transaction, photo_id: str) -> None:
    if not is_missing(tx, photo_id):
        tx.insert(missing_photos, photo_id=photo_id, time=now())
        tx.log("photo", photo_id)


def unmark(tx: Transaction, photo_id: str) -> bool:
    """Says whether it was missing. It then arrives again, since the standing objects have passed over it."""
    if was_missing := bool(tx.delete(missing_photos, photo_id=photo_id)):
        tx.log("photo", photo_id, arrival=[])
    return was_missing


def keys(tx: Transaction) -> frozenset[int]:
    """The index keys of the pictures that only missing photos have."""
    if tx.first(missing_photos) is None:  # as is usual, and every search asks
        return frozenset()
    twin = photos.alias()
    shown = sql.exists().where(tx.where(twin, folder=photos.c.folder), ~holds(tx, twin.c.photo_id))
    key = sql.select(contents.c.key).where(tx.where(contents, folder=photos.c.folder)).scalar_subquery()
    marked = photos.c.photo_id.in_(ids(tx))
    return frozenset(tx.db.scalars(sql.select(key).select_from(photos).where(tx.where(photos), marked, ~shown)))
