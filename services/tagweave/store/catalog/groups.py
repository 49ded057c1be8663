"""Groups, their photos, and the model trained on them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from tagweave.store.catalog import contents, schema, tags
from tagweave.store.catalog.database import Page, Query, Row, Transaction
from tagweave.store.catalog.schema import group_photos, groups, models


def _counted(tx: Transaction) -> Query:
    count = sql.select(sql.func.count()).where(tx.where(group_photos, group_id=groups.c.group_id))
    return tx.select(groups).add_columns(count.scalar_subquery().label("photo_count"))


def get(tx: Transaction, group_id: str) -> Row:
    return tx.one(_counted(tx).where(groups.c.group_id == group_id), "group", group_id)


def listed(tx: Transaction, page: Page) -> list[Row]:
    return page.read(tx.db, _counted(tx), groups.c.group_id)


def exist(tx: Transaction) -> bool:
    return tx.first(groups) is not None


def put_photo(tx: Transaction, group_id: str, folder: str, texts: Sequence[str]) -> str:
    """Returns "added", "updated" or "unchanged"."""
    identities = sorted(tags.intern(tx, text) for text in texts)
    known = tx.first(group_photos, group_id=group_id, folder=folder)
    if known and known.identities == identities:
        return "unchanged"
    tx.ensure(groups, group_id=group_id)
    tx.delete(group_photos, group_id=group_id, folder=folder)
    tx.insert(group_photos, group_id=group_id, folder=folder, identities=identities)
    tx.log("group", group_id)
    return "updated" if known else "added"


def delete(tx: Transaction, group_id: str) -> None:
    members = tx.rows(tx.select(group_photos, group_id=get(tx, group_id).group_id))
    tx.delete(groups, group_id=group_id)
    for member in members:
        contents.release(tx, member.folder)
    tx.log("group", group_id, deleted=True)
    if not exist(tx):  # no later training could replace the model
        for row in tx.rows(tx.select(models)):
            tx.log("model", row.kind, deleted=True)
        tx.delete(models)


def all_photos(tx: Transaction) -> list[Row]:
    """In an order that depends on their bytes alone, so that the same photos train the same model."""
    content = schema.contents.c
    query = tx.select(group_photos).add_columns(content.width, content.height).join_from(group_photos, schema.contents)
    return tx.rows(query.order_by(group_photos.c.group_id, content.checksum))


def model(tx: Transaction, kind: str) -> Row | None:
    return tx.first(models, kind=kind)


def model_versions(tx: Transaction) -> set[str]:
    return {row.version for row in tx.rows(tx.select(models))}


def set_model(tx: Transaction, kind: str, **values: Any) -> None:
    tx.delete(models, kind=kind)
    tx.insert(models, kind=kind, **values)
    tx.log("model", kind)
