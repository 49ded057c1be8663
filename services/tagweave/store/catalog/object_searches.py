"""The searches of earlier photos that standing objects owe, and the machine's tags that those may revise."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES, State
from tagweave.store.catalog import label_scopes, missing, schema
from tagweave.store.catalog.database import SECOND, Condition, Transaction, in_seconds, now
from tagweave.store.catalog.records import BareObject
from tagweave.store.catalog.schema import libraries, object_taggings, standing_objects, taggings
from tagweave.store.catalog.standing_objects import ACTIVE, RETIRED

# Answers are gathered into one search: it starts after a pause in them, or else after the longer time.
_QUIET_SECONDS = 10
_LONGEST_SECONDS = 120


def _change(tx: Transaction, row: BareObject, **values: Any) -> None:
    tx.update(standing_objects, values, object_id=row.object_id)


def set_knowledge(tx: Transaction, row: BareObject, digest: str) -> None:
    _change(tx, row, knowledge=digest)


def schedule(tx: Transaction, row: BareObject) -> None:
    first = row.taught_time or now()
    due = max(now(), min(in_seconds(_QUIET_SECONDS), first + _LONGEST_SECONDS * SECOND))
    _change(tx, row, taught_time=first, due_time=due)


def repeat(tx: Transaction, row: BareObject) -> None:
    """Schedule a search that even those wait for whom the last one had satisfied."""
    schedule(tx, row)
    _change(tx, row, searched_number=0)


def hurry(tx: Transaction, row: BareObject) -> None:
    if row.due_time and row.due_time > now():
        _change(tx, row, due_time=now())


def finish(tx: Transaction, row: BareObject, number: int) -> None:
    """`row` and `number` are from before the search. One that was scheduled since then is still owed."""
    tx.update(standing_objects, {"due_time": None}, object_id=row.object_id, due_time=row.due_time)
    _change(tx, row, taught_time=None, searched_number=number)


def _is_due() -> Condition:
    return sql.and_(standing_objects.c.state == ACTIVE, standing_objects.c.due_time <= now())


def next_due(tx: Transaction) -> str | None:
    query = sql.select(standing_objects.c.object_id).where(tx.where(standing_objects), _is_due())
    return next(iter(tx.db.scalars(query.order_by(standing_objects.c.due_time).limit(1))), None)


def owed(tx: Transaction, through: int) -> list[BareObject]:
    """The active objects that have yet to act on what they knew at a change."""
    waiting = standing_objects.c.due_time.is_not(None), standing_objects.c.searched_number < through
    return BareObject.all(tx.rows(tx.select(standing_objects, state=ACTIVE).where(*waiting)))


def libraries_due(db: sql.Connection) -> list[str]:
    return list(dict.fromkeys(db.scalars(sql.select(standing_objects.c.library).where(_is_due()))))


def change_numbers(db: sql.Connection, among: Condition) -> dict[str, int]:
    """Of the libraries in which an object stands, by uid."""
    stands = sql.exists().where(standing_objects.c.library == libraries.c.uid, standing_objects.c.state != RETIRED)
    return {row.uid: row.change_number for row in db.execute(sql.select(libraries).where(among, stands))}


def _unreviewed(tx: Transaction, row: BareObject, labels: Mapping[str, str]) -> list[Condition]:
    return [
        tx.where(object_taggings, example=False, object_id=row.object_id),
        tx.where(taggings, tagging_id=object_taggings.c.tagging_id, identity=row.identity, by_person=False),
        label_scopes.photo_within(tx, taggings.c.photo_id, labels),
        ~missing.holds(tx, taggings.c.photo_id),  # no search finds it, which says nothing against its tags
    ]


def tagged_photos(tx: Transaction, row: BareObject) -> dict[str, int]:
    """The photos, with their index keys, that an object covers and on which it has a tag that nobody has reviewed."""
    photos, contents = schema.photos, schema.contents
    query = sql.select(taggings.c.photo_id, contents.c.key).where(
        *_unreviewed(tx, row, row.labels),
        taggings.c.state.in_(LIVE_STATES),
        tx.where(photos, photo_id=taggings.c.photo_id),
        tx.where(contents, folder=photos.c.folder),
    )
    return {each.photo_id: each.key for each in tx.rows(query)}


def copies_in_doubt(tx: Transaction, row: BareObject, labels: Mapping[str, str]) -> float:
    """The sum of its suggestions' chances."""
    waiting = *_unreviewed(tx, row, labels), taggings.c.state == State.SUGGESTED
    return tx.db.scalar(sql.select(sql.func.sum(taggings.c.score)).where(*waiting)) or 0.0


def holders(tx: Transaction, tagging_id: str) -> list[BareObject]:
    """The standing objects that a tagging is a match of."""
    linked = sql.select(object_taggings.c.object_id).where(tx.where(object_taggings, tagging_id=tagging_id))
    standing = standing_objects.c.object_id.in_(linked), standing_objects.c.state != RETIRED
    return BareObject.all(tx.rows(tx.select(standing_objects).where(*standing)))
