"""A few photos at a time, in the order of their albums and ids. An empty album id stands for the photos in none."""

from collections.abc import Sequence

import sqlalchemy as sql

from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.schema import album_photos, photos


def next_photos(tx: Transaction, after: Sequence[str], limit: int) -> tuple[list[str], list[str] | None]:
    """The ids that follow an album id and a photo id, and the place to go on from, if any."""
    if after[0]:
        page = Page(limit, after)
        rows = page.read(tx.db, tx.select(album_photos), album_photos.c.album_id, album_photos.c.photo_id)
        return [row.photo_id for row in rows], list(page.after) if page.after else None
    page = Page(limit, after[1:])
    rows = page.read(tx.db, sql.select(photos.c.photo_id).where(tx.where(photos)), photos.c.photo_id)
    loose = _in_no_album(tx, [row.photo_id for row in rows])
    if page.after:
        return loose, ["", *page.after]
    first_album = tx.db.scalar(sql.select(sql.func.min(album_photos.c.album_id)).where(tx.where(album_photos)))
    return loose, [first_album, ""] if first_album else None


def neighbours(tx: Transaction, album_id: str, photo_ids: Sequence[str], each_side: int) -> list[str]:
    """The photos of an album whose ids are next to these."""
    table, named = (album_photos, {"album_id": album_id}) if album_id else (photos, {})
    column, first = table.c.photo_id, min(photo_ids)
    others = sql.select(column).where(tx.where(table, **named), column.not_in(photo_ids)).limit(each_side)
    sides = others.where(column < first).order_by(column.desc()), others.where(column > first).order_by(column)
    found = [photo_id for side in sides for photo_id in tx.db.scalars(side)]
    return found if album_id else _in_no_album(tx, found)


def _in_no_album(tx: Transaction, photo_ids: Sequence[str]) -> list[str]:
    placed = {row.photo_id for row in tx.rows(tx.select(album_photos).where(album_photos.c.photo_id.in_(photo_ids)))}
    return [photo_id for photo_id in photo_ids if photo_id not in placed]
