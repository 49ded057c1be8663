"""Who reviewed each tagging, the outline of each match, and the blocks that near duplicates inherit.

Release 0.1.0 also rejected, in a person's name, the boxes beside one that they rejected. Those wait for review again.
"""

import time
from collections import defaultdict
from typing import Any, TypeAlias

import sqlalchemy as sql
from alembic import op

from tagweave.domain.vision.box import Box
from tagweave.store.catalog.schema.columns import EDGES, Text

_Row: TypeAlias = sql.Row[*tuple[Any, ...]]

_OVERLAP_REJECTED = 0.25  # 0.1.0 rejected what shared more than this of the smaller box

_LATEST_REVIEW = """
UPDATE taggings SET (reviewer, review_time) = (
    SELECT e."user", e.time FROM tag_events e
    WHERE e.library = taggings.library AND e.tagging_id = taggings.tagging_id AND {review}
    ORDER BY e.position DESC LIMIT 1
) WHERE by_person AND EXISTS (
    SELECT 1 FROM tag_events e WHERE e.library = taggings.library AND e.tagging_id = taggings.tagging_id AND {review}
)""".format(
    review="e.position > 0 AND e.source IN ('person', 'imported') "
    "AND e.action IN ('tagged', 'accepted', 'rejected', 'deleted')"
)

# A box kept the outline of its first match.
_FIRST_OUTLINES = """
UPDATE tag_events SET (x0, y0, x1, y1) = (
    SELECT b.x0, b.y0, b.x1, b.y1 FROM taggings t JOIN boxes b ON b.library = t.library AND b.box_id = t.box_id
    WHERE t.library = tag_events.library AND t.tagging_id = tag_events.tagging_id
) WHERE position = 0 AND source = 'propagated'"""

_REFUSED = """
SELECT t.library, t.photo_id, t.identity, t.tagging_id, t.box_id, t.state, t.source, b.x0, b.y0, b.x1, b.y1
FROM taggings t JOIN boxes b ON b.library = t.library AND b.box_id = t.box_id
WHERE t.review_time IS NOT NULL"""


def upgrade() -> None:
    op.add_column("taggings", sql.Column("reviewer", Text, nullable=False, server_default=""))
    op.add_column("taggings", sql.Column("review_time", sql.BigInteger()))
    for edge in EDGES:
        op.add_column("tag_events", sql.Column(edge, sql.Double()))
    op.add_column("blocks", sql.Column("inherited", sql.Boolean(), nullable=False, server_default=sql.false()))
    op.add_column("blocks", sql.Column("pending", sql.Boolean(), nullable=False, server_default=sql.true()))
    op.execute(_LATEST_REVIEW)
    op.execute(_FIRST_OUTLINES)
    op.create_index("taggings_by_reviewer", "taggings", ["library", "reviewer", "review_time"])
    op.create_index("taggings_by_review_time", "taggings", ["library", "review_time"])
    op.create_index("blocks_pending", "blocks", ["pending", "library"])
    op.create_index("blocks_by_id", "blocks", ["library", "block_id"])
    op.create_index("blocks_by_tag", "blocks", ["library", "identity", "photo_id"])
    for row in _rejected_by_machine():
        _reopen(row)


def _run(statement: str, **values: Any) -> sql.CursorResult[Any]:
    return op.get_bind().execute(sql.text(statement), values)


def _rejected_by_machine() -> list[_Row]:
    """A person's own rejection left a block with its outline. These have none, and touch another tagging's."""
    blocks: defaultdict[tuple[str, ...], set[Box]] = defaultdict(set)
    for row in _run("SELECT library, photo_id, identity, x0, y0, x1, y1 FROM blocks WHERE x0 IS NOT NULL"):
        blocks[tuple(row[:3])].add(Box._make(row[3:]))
    reviewed: defaultdict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for row in _run(_REFUSED):
        reviewed[tuple(row[:3])].append(row)
    found = []
    for place, rows in reviewed.items():
        accounted = blocks[place] & {Box._make(row[-4:]) for row in rows}
        for row in rows:
            box = Box._make(row[-4:])
            if row.state == "rejected" and row.source == "propagated" and box not in blocks[place]:
                near = {each for each in blocks[place] if _share(each, box) > _OVERLAP_REJECTED}
                if near and near <= accounted:  # any other block may be its own, from before the box was redrawn
                    found.append(row)
    return found


def _share(one: Box, other: Box) -> float:
    return one.intersection(other).area / min(one.area, other.area)


def _reopen(row: _Row) -> None:
    """As a suggestion, since the person may have meant to reject it too. What was undone meanwhile stays undone."""
    named = {name: getattr(row, name) for name in ("library", "tagging_id", "photo_id", "identity", "box_id")}
    own = "library = :library AND tagging_id = :tagging_id"
    history = _run(f"SELECT action, operation_id FROM tag_events WHERE {own} ORDER BY position", **named).all()
    claimants: set[str] = set()
    for event in history:
        action, operation_id = event.action, event.operation_id
        if action in ("tagged", "suggested"):
            claimants.add(operation_id)
        elif action == "withdrawn":
            claimants.discard(operation_id)
        elif action in ("deleted", "merged"):
            claimants.clear()
    undone = sorted(each for each in claimants if _was_undone(row.library, each))
    now = time.time_ns() // 1000
    for position, (action, operation_id) in enumerate([("reopened", ""), *(("withdrawn", each) for each in undone)]):
        _run(
            'INSERT INTO tag_events (library, tagging_id, position, action, source, "user", score, operation_id, '
            "model_version, time) "
            "VALUES (:library, :tagging_id, :position, :action, 'propagated', '', 1, :id, '', :now)",
            **named,
            position=len(history) + position,
            action=action,
            id=operation_id,
            now=now,
        )
    live = len(undone) < len(claimants)
    unreviewed = "by_person = false, reviewer = '', review_time = NULL"
    _run(f"UPDATE taggings SET state = :to, {unreviewed} WHERE {own}", **named, to="suggested" if live else "removed")
    _run(f"DELETE FROM reviews WHERE {own}", **named)
    if live:
        count = "suggested_count = suggested_count + 1"
        _run(f"UPDATE tags SET {count} WHERE library = :library AND identity = :identity", **named)
        _run("UPDATE boxes SET shown = true WHERE library = :library AND box_id = :box_id", **named)
        _log(row, "box", row.box_id, now, deleted=False)
    _log(row, "tagging", row.tagging_id, now, deleted=not live)


def _was_undone(library: str, operation_id: str) -> bool:
    operations = sql.table("operations", sql.column("library"), sql.column("operation_id"))
    query = sql.select(sql.column("progress", sql.JSON)).where(
        operations.c.library == library, operations.c.operation_id == operation_id
    )
    return "undo_operation_id" in (op.get_bind().scalar(query) or {})


def _log(row: _Row, resource: str, resource_id: str, now: int, *, deleted: bool) -> None:
    _run("UPDATE libraries SET change_number = change_number + 1 WHERE uid = :library", library=row.library)
    number = _run("SELECT change_number FROM libraries WHERE uid = :library", library=row.library).scalar_one()
    changes = sql.Table("changes", sql.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)
    change = {"resource": resource, "resource_id": resource_id, "deleted": deleted, "photo_id": row.photo_id}
    op.get_bind().execute(changes.insert().values(library=row.library, number=number, time=now, **change))
