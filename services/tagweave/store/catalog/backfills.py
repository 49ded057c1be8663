"""How far each upgraded or restored library is in gaining region proposals."""

from collections.abc import Collection

import sqlalchemy as sql

from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Content
from tagweave.store.catalog.schema import backfills, contents


def begin(db: sql.Connection, uids: Collection[str]) -> None:
    for uid in uids:
        db.execute(backfills.insert().values(library=uid, done_folder=""))


def under_way(db: sql.Connection) -> list[str]:
    """The libraries' uids."""
    return list(db.scalars(sql.select(backfills.c.library)))


def next_pictures(tx: Transaction, limit: int) -> list[Content]:
    row = tx.first(backfills)
    if row is None:
        return []
    left = tx.select(contents, searchable=True).where(contents.c.folder > row.done_folder)
    return Content.all(tx.rows(left.order_by(contents.c.folder).limit(limit)))


def advance(tx: Transaction, done_folder: str) -> None:
    tx.update(backfills, {"done_folder": done_folder})


def end(tx: Transaction) -> None:
    tx.delete(backfills)


def pending(tx: Transaction, pictures: Collection[Content]) -> set[str]:
    """The folders of those that it has yet to reach."""
    row = tx.first(backfills)
    return {each.folder for each in pictures if row and each.folder > row.done_folder}
