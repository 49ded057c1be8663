"""A tag is one standing object, which searches again when it has learned something, and may have files as examples."""

import hashlib
import json
import time
from collections import defaultdict
from typing import Any

import sqlalchemy as sql
from alembic import op

from tagweave.store.catalog.schema import EDGES, Text


def upgrade() -> None:
    op.add_column("standing_objects", sql.Column("knowledge", Text))
    for name in ("taught_time", "due_time"):
        op.add_column("standing_objects", sql.Column(name, sql.BigInteger()))
    op.add_column(
        "standing_objects", sql.Column("searched_number", sql.BigInteger(), nullable=False, server_default="0")
    )
    op.create_table(
        "relearning_leases",
        *(sql.Column(name, Text, nullable=False) for name in ("library", "holder")),
        sql.Column("end_time", sql.BigInteger(), nullable=False),
        sql.ForeignKeyConstraint(["library"], ["libraries.uid"], ondelete="CASCADE"),
        sql.PrimaryKeyConstraint("library"),
    )
    op.add_column("object_taggings", sql.Column("excluded", sql.Boolean(), nullable=False, server_default=sql.false()))
    _create_example_files()
    _merge_objects(op.get_bind())


def _create_example_files() -> None:
    op.create_table(
        "example_files",
        *(sql.Column(name, Text, nullable=False) for name in ("library", "example_id", "object_id", "folder")),
        *(sql.Column(edge, sql.Double(), nullable=False) for edge in EDGES),
        sql.Column("user", Text, nullable=False),
        sql.Column("create_time", sql.BigInteger(), nullable=False),
        sql.ForeignKeyConstraint(
            ["library", "object_id"], ["standing_objects.library", "standing_objects.object_id"], ondelete="CASCADE"
        ),
        sql.ForeignKeyConstraint(["library", "folder"], ["contents.library", "contents.folder"], ondelete="CASCADE"),
        sql.ForeignKeyConstraint(["library"], ["libraries.uid"], ondelete="CASCADE"),
        sql.PrimaryKeyConstraint("library", "example_id"),
    )
    op.create_index("example_files_by_object", "example_files", ["library", "object_id", "example_id"])
    op.create_index("example_files_by_content", "example_files", ["library", "folder", "example_id"])


def _merge_objects(db: sql.Connection) -> None:
    """The oldest that stands takes in the others. Nothing that was paused or retired begins to tag again."""
    same: defaultdict[tuple[str, str, str], list[Any]] = defaultdict(list)
    objects = "SELECT * FROM standing_objects ORDER BY state = 'retired', create_time, object_id"
    for row in db.execute(sql.text(objects).columns(labels=sql.JSON)).all():
        same[row.library, row.identity, json.dumps(row.labels, sort_keys=True)].append(row)
    new_ids = {}
    for kept, *others in (rows for rows in same.values() if len(rows) > 1):
        for row in others:
            _take_in(db, kept, row)
            _log(db, row, deleted=True)
            new_ids[row.library, row.object_id] = kept.object_id
        standing = [kept, *(row for row in others if row.state != "retired")]
        state = "paused" if any(row.state == "paused" for row in standing) else kept.state
        db.execute(
            sql.text(
                "UPDATE standing_objects SET state = :state, cursor = :at WHERE library = :uid AND object_id = :id"
            ),
            {"state": state, "at": min(row.cursor for row in standing), "uid": kept.library, "id": kept.object_id},
        )
        _log(db, kept, deleted=False)
    names = (sql.column(name, Text) for name in ("library", "operation_id", "kind"))
    operations = sql.table("operations", *names, sql.column("progress", sql.JSON))
    for row in db.execute(sql.select(operations).filter_by(kind="propagation")).all() if new_ids else []:
        if new_id := new_ids.get((row.library, row.progress.get("object_id"))):
            own = operations.update().filter_by(library=row.library, operation_id=row.operation_id)
            db.execute(own.values(progress=row.progress | {"object_id": new_id}))


def _take_in(db: sql.Connection, kept: Any, row: Any) -> None:
    values = {"uid": row.library, "old": row.object_id, "new": kept.object_id}
    values["excluded"] = row.state == "retired" != kept.state
    links = "library = :uid AND example IN (true, false) AND object_id"
    for statement in (
        f"UPDATE object_taggings SET seed = true, outside = outside OR tagging_id IN ("
        f" SELECT tagging_id FROM object_taggings WHERE {links} = :old AND outside)"
        f" WHERE {links} = :new"
        f" AND tagging_id IN (SELECT tagging_id FROM object_taggings WHERE {links} = :old AND seed)",
        f"UPDATE object_taggings SET object_id = :new, excluded = :excluded WHERE {links} = :old"
        f" AND tagging_id NOT IN (SELECT tagging_id FROM object_taggings WHERE {links} = :new)",
        f"DELETE FROM object_taggings WHERE {links} = :old",
        "UPDATE standing_propagations SET object_id = :new WHERE library = :uid AND object_id = :old",
        "DELETE FROM standing_objects WHERE library = :uid AND object_id = :old",
    ):
        db.execute(sql.text(statement), values)


def _log(db: sql.Connection, row: Any, *, deleted: bool) -> None:
    """So that those who follow the change feed, with or without a filter, learn of it."""
    values = {"uid": row.library, "id": row.object_id, "deleted": deleted, "time": time.time_ns() // 1000}
    db.execute(sql.text("UPDATE libraries SET change_number = change_number + 1 WHERE uid = :uid"), values)
    values["number"] = db.scalar(sql.text("SELECT change_number FROM libraries WHERE uid = :uid"), values)
    change = (
        "INSERT INTO changes (library, number, time, resource, resource_id, deleted, photo_id)"
        " VALUES (:uid, :number, :time, 'standing_object', :id, :deleted, '')"
    )
    db.execute(sql.text(change), values)
    for name, value in row.labels.items() if deleted else ():
        digest = hashlib.sha256(json.dumps([name, value]).encode()).hexdigest()[:32]
        label = "INSERT INTO former_labels (library, number, digest, lost) VALUES (:uid, :number, :digest, true)"
        db.execute(sql.text(label), values | {"digest": digest})
