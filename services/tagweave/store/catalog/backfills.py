"""How far each upgraded or restored library is in gaining region proposals. A lease only saves work."""

from collections.abc import Collection

import sqlalchemy as sql

from tagweave.store.catalog.database import Transaction, in_seconds, now
from tagweave.store.catalog.records import Content
from tagweave.store.catalog.schema import backfills, contents

_LEASE_SECONDS = 60


def begin(db: sql.Connection, uids: Collection[str]) -> None:
    for uid in uids:
        db.execute(backfills.insert().values(library=uid, done_folder="", lease_end=0))


def unclaimed(db: sql.Connection) -> list[str]:
    """The uids of the libraries that no gateway is working on."""
    return list(db.scalars(sql.select(backfills.c.library).where(backfills.c.lease_end < now())))


def claim(tx: Transaction, limit: int) -> list[Content]:
    """The next pictures, unless another gateway came first. When none is left, the backfill ends."""
    row = tx.first(backfills)
    if row is None or row.lease_end >= now():
        return []
    left = tx.select(contents, searchable=True).where(contents.c.folder > row.done_folder)
    pictures = Content.all(tx.rows(left.order_by(contents.c.folder).limit(limit)))
    if pictures:
        tx.update(backfills, {"lease_end": in_seconds(_LEASE_SECONDS)})
    else:
        tx.delete(backfills)
    return pictures


def release(tx: Transaction, done_folder: str) -> None:
    """End a claim. The cursor never goes back."""
    if row := tx.first(backfills):
        tx.update(backfills, {"done_folder": max(row.done_folder, done_folder), "lease_end": 0})


def pending(tx: Transaction, pictures: Collection[Content]) -> set[str]:
    """The folders of those that it has yet to reach."""
    row = tx.first(backfills)
    return {each.folder for each in pictures if row and each.folder > row.done_folder}
