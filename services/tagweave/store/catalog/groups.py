"""Groups, their photos, and the model trained on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from tagweave.domain.errors import AlreadyExists, InvalidArgument
from tagweave.store.catalog import contents, group_members, model_states, schema, shares, tags, vocabulary
from tagweave.store.catalog.database import Page, Query, Transaction
from tagweave.store.catalog.records import Group, GroupPhoto, Model
from tagweave.store.catalog.schema import (
    CREDIT_FIELDS,
    album_groups,
    group_photos,
    groups,
    model_sources,
    models,
    raw_group_photos,
)
from tagweave.store.catalog.schema.model_tables import model_photos, model_uploads, submodels


def _described(tx: Transaction) -> Query:
    added = sql.select(sql.func.count()).where(tx.where(group_photos, group_id=groups.c.group_id))
    count = (added.scalar_subquery() + group_members.count(tx)).label("photo_count")
    raw = sql.exists().where(tx.where(raw_group_photos, group_id=groups.c.group_id)).label("raw")
    return tx.select(groups).add_columns(album_groups.c.album_id, count, raw).outerjoin_from(groups, album_groups)


def get(tx: Transaction, group_id: str) -> Group:
    return Group.of(tx.one(_described(tx).where(groups.c.group_id == group_id), "group", group_id))


def listed(tx: Transaction, page: Page) -> list[Group]:
    return Group.all(page.read(tx.db, _described(tx), groups.c.group_id))


def exist(tx: Transaction) -> bool:
    return tx.first(groups) is not None


def of_album(tx: Transaction, album_id: str) -> str | None:
    row = tx.first(album_groups, album_id=album_id)
    return row.group_id if row else None


def create_of_album(tx: Transaction, group_id: str, album_id: str) -> None:
    known = of_album(tx, album_id)
    if known == group_id:
        return
    if known:
        raise AlreadyExists(f"album_id: album {album_id!r} is the group {known!r} already")
    if not tx.ensure(groups, group_id=group_id):
        raise AlreadyExists(f"group_id: there is a group {group_id!r} already; give the album's group another id")
    tx.insert(album_groups, group_id=group_id, album_id=album_id)
    tx.log("group", group_id)


def refuse_if_album(tx: Transaction, group_id: str) -> None:
    if row := tx.first(album_groups, group_id=group_id):
        if row.album_id == group_members.NO_ALBUM:
            raise InvalidArgument("group_id", f"group {group_id!r} is the tagged photos in no album; use another id")
        raise InvalidArgument("group_id", f"group {group_id!r} is the album {row.album_id!r}; add the photo to that")


def put_photo(
    tx: Transaction,
    group_id: str,
    folder: str,
    texts: Sequence[str],
    *,
    raw: bool = False,
    credit: Mapping[str, str] | None = None,
) -> str:
    """Returns "added", "updated" or "unchanged"."""
    refuse_if_album(tx, group_id)
    identities, member = sorted({tags.intern(tx, text) for text in texts}), {"group_id": group_id, "folder": folder}
    known = tx.first(group_photos, **member)
    credited = credit is not None and _put_credit(tx, folder, credit)
    if known and known.identities == identities and raw == bool(tx.first(raw_group_photos, **member)):
        return "updated" if credited else "unchanged"
    tx.ensure(groups, group_id=group_id)
    tx.delete(group_photos, **member)
    tx.insert(group_photos, **member, identities=identities)
    if raw:
        tx.insert(raw_group_photos, **member)
    tx.log("group", group_id)
    return "updated" if known else "added"


def delete(tx: Transaction, group_id: str) -> None:
    members = tx.rows(tx.select(group_photos, group_id=get(tx, group_id).group_id))
    if of_an_album := tx.first(album_groups, group_id=group_id):
        tx.update(schema.albums, {"left_out": True}, album_id=of_an_album.album_id)
    tx.delete(groups, group_id=group_id)
    for member in members:
        contents.release(tx, member.folder)
    tx.log("group", group_id, deleted=True)
    if not exist(tx):  # no later training could replace the model
        for row in tx.rows(tx.select(models).order_by(models.c.kind)):
            drop_model(tx, row.kind)
        vocabulary.set_verdicts(tx, {})


def added_photos(tx: Transaction) -> Query:
    """Each with its size, checksum and credit, and whether its tags are raw."""
    content, credit = schema.contents.c, schema.credits.c
    raw = raw_group_photos.c.folder.is_not(None).label("raw")
    return (
        tx.select(group_photos)
        .add_columns(content.width, content.height, content.checksum, raw, *(credit[name] for name in CREDIT_FIELDS))
        .join_from(group_photos, schema.contents)
        .outerjoin_from(group_photos, raw_group_photos)
        .outerjoin(schema.credits, tx.where(schema.credits, folder=group_photos.c.folder))
    )


def listed_photos(tx: Transaction, page: Page, group_id: str, urls: Sequence[str]) -> list[GroupPhoto]:
    query = added_photos(tx).where(*([group_photos.c.group_id == group_id] if group_id else []))
    if urls:
        wanted = schema.credits.alias()
        credited = sql.select(wanted.c.folder).where(tx.where(wanted), wanted.c.url.in_(urls))
        query = query.where(group_photos.c.folder.in_(credited))
        order = group_photos.c.folder, group_photos.c.group_id  # as the index that finds them
        return GroupPhoto.all(page.read(tx.db, query, *order))
    return GroupPhoto.all(page.read(tx.db, query, group_photos.c.group_id, group_photos.c.folder))


def model(tx: Transaction, kind: str) -> Model | None:
    """The library's own. `shares.serving_model` gives the one that it tags with."""
    return Model.maybe(tx.first(models, kind=kind))


def last_model(tx: Transaction) -> Model | None:
    """Of the last training, whatever its kind."""
    return Model.maybe(max(tx.rows(tx.select(models)), key=lambda row: row.train_time, default=None))


def model_versions(tx: Transaction) -> set[str]:
    """With those of submodels."""
    return {row.version for table in (models, submodels) for row in tx.rows(tx.select(table)) if row.version}


def model_with_version(tx: Transaction, version: str) -> Model | None:
    return Model.maybe(tx.first(models, version=version))


def set_model(tx: Transaction, kind: str, origin: model_states.Origin, **values: Any) -> None:
    tx.delete(models, kind=kind)
    tx.insert(models, kind=kind, **values)
    model_states.record(tx, kind, origin)
    shares.log_model(tx, kind)


def drop_model(tx: Transaction, kind: str) -> None:
    for table in (models, model_sources, model_photos, model_uploads):
        tx.delete(table, kind=kind)
    shares.log_model(tx, kind)


def _put_credit(tx: Transaction, folder: str, credit: Mapping[str, str]) -> bool:
    """Say whether anything changed. Of two pages with the same bytes, the first keeps the credit."""
    known = tx.first(schema.credits, folder=folder)
    if known is None:
        tx.insert(schema.credits, folder=folder, **credit)
    elif known.url != credit["url"] or all(getattr(known, name) == value for name, value in credit.items()):
        return False
    else:
        tx.update(schema.credits, dict(credit), folder=folder)
    for member in tx.rows(tx.select(group_photos, folder=folder)):
        tx.log("group", member.group_id)
    return True
