"""What each model was trained on, kept so that a submodel can be fitted to a part of it."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sql

from tagweave.store.catalog import group_members, schema
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.material import Member
from tagweave.store.catalog.records import Row, Stored
from tagweave.store.catalog.schema import album_groups, groups, photos
from tagweave.store.catalog.schema.model_tables import model_photos, model_uploads

_Learned = dict[tuple[str, str], list[str]]  # identities, by the group and the photo's id or folder


def record(tx: Transaction, kind: str, learned: Iterable[tuple[Member, list[str]]]) -> None:
    """Each example with the tags that were learned from it."""
    in_albums: _Learned = {}
    added: _Learned = {}
    for each, identities in learned:
        (in_albums if each.photo_id else added)[each.group_id, each.photo_id or each.image.folder] = identities
    _replace(tx, kind, model_photos, photos.c.photo_id, in_albums)
    _replace(tx, kind, model_uploads, schema.contents.c.folder, added)


def _replace(
    tx: Transaction, kind: str, table: sql.Table, name: sql.Column[str], learned: Mapping[tuple[str, str], list[str]]
) -> None:
    """Writes only what differs, and leaves out what was deleted during the training."""
    stored = tx.db.execute(tx.select(table, kind=kind))
    had = {(row.group_id, getattr(row, name.name)): row.identities for row in stored}
    if gone := [{"group": key[0], "name": key[1]} for key, tags in had.items() if learned.get(key) != tags]:
        named: dict[str, object] = {"group_id": sql.bindparam("group"), name.name: sql.bindparam("name")}
        tx.db.execute(table.delete().where(tx.where(table, kind=kind, **named)), gone)
    new = {key: tags for key, tags in learned.items() if had.get(key) != tags}
    if not new:
        return
    group_ids = set(tx.db.scalars(sql.select(groups.c.group_id).where(tx.where(groups))))
    names = set(tx.db.scalars(sql.select(name).where(tx.where(name.table))))
    rows = [
        {"library": tx.library.uid, "kind": kind, "group_id": group_id, name.name: own, "identities": tags}
        for (group_id, own), tags in new.items()
        if group_id in group_ids and own in names
    ]
    if rows:
        tx.db.execute(table.insert(), rows)


def in_albums(tx: Transaction, kind: str, audience: Audience) -> list[Member]:
    """Those that are still in their albums, and that teach the audience by their labels as they are now."""
    query = sql.select(model_photos.c.group_id, model_photos.c.identities, schema.contents).where(
        tx.where(model_photos, kind=kind),
        tx.where(album_groups, group_id=model_photos.c.group_id),
        group_members.holds(tx, model_photos.c.photo_id),
        tx.where(photos, photo_id=model_photos.c.photo_id),
        tx.where(schema.contents, folder=photos.c.folder),
        *audience.taught_by(tx, model_photos.c.photo_id),
    )
    return list(map(_member, tx.db.execute(query)))


def tags_of_photos(tx: Transaction, kind: str) -> set[tuple[str, str, str]]:
    """Each group, photo and identity that was learned from the library's own photos."""
    rows = tx.db.execute(tx.select(model_photos, kind=kind))
    return {(row.group_id, row.photo_id, identity) for row in rows for identity in row.identities}


def added(tx: Transaction, kind: str, audience: Audience) -> list[Member]:
    """They have no labels, so they are outside every filter and are private to nobody."""
    if audience.labels:
        return []
    query = sql.select(model_uploads.c.group_id, model_uploads.c.identities, schema.contents).where(
        tx.where(model_uploads, kind=kind), tx.where(schema.contents, folder=model_uploads.c.folder)
    )
    return list(map(_member, tx.db.execute(query)))


def added_count(tx: Transaction, kind: str, audience: Audience) -> int:
    return 0 if audience.labels else tx.count(model_uploads, kind=kind)


def any_added_is_tagged(tx: Transaction, kind: str) -> bool:
    tagged = sql.func.json_array_length(model_uploads.c.identities) > 0
    return bool(tx.rows(tx.select(model_uploads, kind=kind).where(tagged).limit(1)))


def _member(row: Row) -> Member:
    return Member(row.group_id, row.checksum, Stored.of(row).image, frozenset(row.identities))
