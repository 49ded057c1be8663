"""The library's own photos that are in groups: those of albums, and those in no album that a person has tagged."""

import sqlalchemy as sql

from tagweave.domain.tags.history import State
from tagweave.store.catalog.database import Condition, Transaction
from tagweave.store.catalog.schema import album_groups, album_photos, albums, taggings

NO_ALBUM = ""  # the album id of the group of the latter


def _describes(tx: Transaction, tagging: sql.FromClause) -> Condition:
    """A person's tag on a whole photo. A box alone makes no group: it names an object, which propagation carries."""
    return sql.and_(tx.where(tagging, by_person=True, state=State.ACCEPTED), tagging.c.box_id.is_(None))


def _loose(tx: Transaction, tagging: sql.FromClause) -> Condition:
    placed = album_photos.alias()
    in_album = sql.exists().where(tx.where(placed, photo_id=tagging.c.photo_id))
    return sql.and_(_describes(tx, tagging), ~in_album)


def members(tx: Transaction) -> sql.Subquery:
    """With the columns `group_id`, `album_id` and `photo_id`."""
    group, tagging = album_groups.alias(), taggings.alias()
    of_albums = sql.select(group.c.group_id, group.c.album_id, album_photos.c.photo_id).where(
        tx.where(group), tx.where(album_photos, album_id=group.c.album_id)
    )
    loose = sql.select(group.c.group_id, group.c.album_id, tagging.c.photo_id).where(
        tx.where(group, album_id=NO_ALBUM), tagging.c.library == group.c.library, _loose(tx, tagging)
    )
    return sql.union_all(of_albums, loose.distinct()).subquery()


def holds(tx: Transaction, photo_id: sql.ColumnElement[str]) -> Condition:
    """Of a row of `album_groups`."""
    tagging = taggings.alias()
    in_album = sql.exists().where(tx.where(album_photos, album_id=album_groups.c.album_id, photo_id=photo_id))
    loose = sql.exists().where(tagging.c.photo_id == photo_id, _loose(tx, tagging))
    return sql.or_(in_album, sql.and_(album_groups.c.album_id == NO_ALBUM, loose))


def count(tx: Transaction) -> sql.ColumnElement[int]:
    """Of a row of `album_groups`."""
    tagging = taggings.alias()
    in_album = sql.select(sql.func.count()).where(tx.where(album_photos, album_id=album_groups.c.album_id))
    loose = sql.select(sql.func.count(tagging.c.photo_id.distinct())).where(_loose(tx, tagging))
    return sql.case((album_groups.c.album_id == NO_ALBUM, loose.scalar_subquery()), else_=in_album.scalar_subquery())


def albums_to_learn_from(tx: Transaction) -> list[str]:
    """Those with a person's tag that are no group, unless a person has deleted their group."""
    tagged = sql.select(album_photos.c.album_id).where(
        _describes(tx, taggings),
        tx.where(album_photos, photo_id=taggings.c.photo_id),
        tx.where(albums, album_id=album_photos.c.album_id, left_out=False),
    )
    found = set(tx.db.scalars(tagged.distinct()))
    if tx.rows(sql.select(taggings.c.photo_id).where(_loose(tx, taggings)).limit(1)):
        found.add(NO_ALBUM)
    return sorted(found - {row.album_id for row in tx.rows(tx.select(album_groups))})
