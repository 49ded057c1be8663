"""Albums and the photos in them."""

import sqlalchemy as sql

from tagweave.domain.errors import AlreadyExists
from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog import feed, groups, missing, photos
from tagweave.store.catalog.database import Page, Query, Transaction, now
from tagweave.store.catalog.records import Album
from tagweave.store.catalog.schema import album_photos, albums


def _counted(tx: Transaction) -> Query:
    shown = tx.where(album_photos, album_id=albums.c.album_id), ~missing.holds(tx, album_photos.c.photo_id)
    count = sql.select(sql.func.count()).where(*shown)
    cover = count.with_only_columns(sql.func.min(album_photos.c.photo_id)).scalar_subquery().label("cover_photo_id")
    return tx.select(albums).add_columns(count.scalar_subquery().label("photo_count"), cover)


def get(tx: Transaction, album_id: str) -> Album:
    return Album.of(tx.one(_counted(tx).where(albums.c.album_id == album_id), "album", album_id))


def listed(tx: Transaction, page: Page) -> list[Album]:
    return Album.all(page.read(tx.db, _counted(tx), albums.c.album_id))


def sizes(tx: Transaction, album_id: str) -> dict[str, int]:
    """The photo count of one album, or else of each, with an empty id for the photos that are in none."""
    query = _counted(tx).where(*([albums.c.album_id == album_id] if album_id else []))
    counts = {row.album_id: row.photo_count for row in tx.rows(query)}
    return counts if album_id else {**counts, "": photos.count_in_no_album(tx)}


def create(tx: Transaction, album_id: str) -> None:
    if tx.first(albums, album_id=album_id):
        raise AlreadyExists(f"album_id: there is an album {album_id!r} already")
    tx.insert(albums, album_id=album_id, folded_id=searchable(album_id), create_time=now())
    tx.log("album", album_id)


def delete(tx: Transaction, album_id: str) -> None:
    feed.log_labelled_photos(tx, get(tx, album_id).album_id)
    tx.delete(albums, album_id=album_id)
    tx.log("album", album_id, deleted=True)
    if group_id := groups.of_album(tx, album_id):
        groups.delete(tx, group_id)


def put(tx: Transaction, album_id: str, photo_id: str) -> bool:
    """Put a photo in an album, which is created if need be, and say whether it is new there."""
    if not tx.first(albums, album_id=album_id):
        create(tx, album_id)
    return tx.ensure(album_photos, album_id=album_id, photo_id=photo_id)


def take_out(tx: Transaction, album_id: str, photo_id: str) -> bool:
    return bool(tx.delete(album_photos, album_id=album_id, photo_id=photo_id))
