"""Albums as a label filter shows them: each has only its photos inside the filter, and one with none is not there."""

from collections.abc import Mapping

import sqlalchemy as sql

from tagweave.store.catalog import albums, group_members, missing, photos, schema
from tagweave.store.catalog.database import Page, Query, Transaction
from tagweave.store.catalog.records import Album, Group, Photo
from tagweave.store.catalog.schema import album_photos


def _counted(tx: Transaction, labels: Mapping[str, str]) -> Query:
    own = album_photos.c
    counts = sql.func.count().label("photo_count"), sql.func.min(own.photo_id).label("cover_photo_id")
    return (
        sql.select(schema.albums.c.album_id, schema.albums.c.create_time, *counts)
        .where(tx.where(schema.albums), tx.where(album_photos, album_id=schema.albums.c.album_id))
        .where(*photos.labelled(tx, own.photo_id, labels), ~missing.holds(tx, own.photo_id))
        .group_by(schema.albums.c.album_id, schema.albums.c.create_time)
    )


def get(tx: Transaction, album_id: str, labels: Mapping[str, str]) -> Album:
    if not labels:
        return albums.get(tx, album_id)
    return Album.of(tx.one(_counted(tx, labels).where(schema.albums.c.album_id == album_id), "album", album_id))


def listed(tx: Transaction, page: Page, labels: Mapping[str, str]) -> list[Album]:
    if not labels:
        return albums.listed(tx, page)
    return Album.all(page.read(tx.db, _counted(tx, labels), schema.albums.c.album_id))


def sizes(tx: Transaction, album_id: str, labels: Mapping[str, str]) -> dict[str, int]:
    """As `albums.sizes`."""
    if not labels:
        return albums.sizes(tx, album_id)
    query = _counted(tx, labels).where(*([schema.albums.c.album_id == album_id] if album_id else []))
    counts = {row.album_id: row.photo_count for row in tx.db.execute(query)}
    return counts if album_id else {**counts, "": len(photos_of(tx, "", labels))}


def photos_of(tx: Transaction, album_id: str, labels: Mapping[str, str]) -> list[Photo]:
    """With no album, those that are in none."""
    if not labels:
        return photos.of_album(tx, album_id)
    photo_id = schema.photos.c.photo_id
    member = tx.where(album_photos, photo_id=photo_id)
    within = member & (album_photos.c.album_id == album_id) if album_id else ~sql.exists().where(member)
    query = photos.with_content(tx).where(within, photos.has_file(tx), *photos.labelled(tx, photo_id, labels))
    return Photo.all(tx.rows(query))


def get_photo(tx: Transaction, photo_id: str, labels: Mapping[str, str]) -> Photo:
    """One outside the filter is refused in the same words as one that does not exist."""
    column = schema.photos.c.photo_id
    query = photos.with_content(tx).where(column == photo_id, *photos.labelled(tx, column, labels))
    return Photo.of(tx.one(query, "photo", photo_id))


def _groups(tx: Transaction, labels: Mapping[str, str]) -> Query:
    """Those that are groups, with the columns of `groups.listed`."""
    group_id, album_id, photo_id = group_members.members(tx).c
    return (
        sql.select(group_id, album_id, sql.func.count().label("photo_count"), sql.false().label("raw"))
        .where(*photos.labelled(tx, photo_id, labels))
        .group_by(group_id, album_id)
    )


def get_group(tx: Transaction, group_id: str, labels: Mapping[str, str]) -> Group:
    query = _groups(tx, labels)
    return Group.of(tx.one(query.where(query.selected_columns.group_id == group_id), "group", group_id))


def listed_groups(tx: Transaction, page: Page, labels: Mapping[str, str]) -> list[Group]:
    found = _groups(tx, labels).subquery()
    return Group.all(page.read(tx.db, sql.select(found), found.c.group_id))
