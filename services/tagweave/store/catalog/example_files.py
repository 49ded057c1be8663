"""Examples that are files and no photos. The index holds their pictures, and no search returns them."""

from typing import Any

import sqlalchemy as sql

from tagweave.domain.vision.box import Box
from tagweave.store.catalog import boxes, contents, schema
from tagweave.store.catalog.database import Transaction, new_id, now
from tagweave.store.catalog.records import Content, ExampleFile
from tagweave.store.catalog.schema import example_files


def find(tx: Transaction, example_id: str) -> ExampleFile | None:
    return ExampleFile.maybe(tx.first(example_files, example_id=example_id))


def of_object(tx: Transaction, object_id: str) -> list[ExampleFile]:
    return ExampleFile.all(tx.rows(tx.select(example_files, object_id=object_id)))


def put(tx: Transaction, object_id: str, content: Content, box: Box, user: str) -> str:
    """Returns its id, which the same file and box keep."""
    tx.log("standing_object", object_id, index_key=content.key)
    for row in of_object(tx, object_id):
        if row.folder == content.folder and boxes.outline(row) == box:
            return row.example_id
    facts = {"object_id": object_id, "folder": content.folder, "user": user, "create_time": now()}
    tx.insert(example_files, example_id=(example_id := new_id()), **facts, **box._asdict())
    return example_id


def delete(tx: Transaction, row: ExampleFile) -> None:
    content = Content.of(tx.db.execute(tx.select(schema.contents, folder=row.folder)).one())
    tx.delete(example_files, example_id=row.example_id)
    tx.log("standing_object", row.object_id, index_key=content.key if contents.release(tx, row.folder) else None)


def keys_of_no_photo(tx: Transaction) -> frozenset[int]:
    if tx.first(example_files) is None:  # as is usual, and every search asks
        return frozenset()
    of_photo = sql.exists().where(tx.where(schema.photos, folder=example_files.c.folder))
    return frozenset(tx.db.scalars(sql.select(of_content(tx, "key")).where(tx.where(example_files), ~of_photo)))


def of_content(tx: Transaction, name: str) -> sql.Label[Any]:
    """A column of a file's picture. Given a join, SQLite would go through all the library's pictures."""
    own = tx.where(schema.contents, folder=example_files.c.folder)
    return sql.select(schema.contents.c[name]).where(own).scalar_subquery().label(name)
