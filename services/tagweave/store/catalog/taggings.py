"""Taggings: each one's history, and the state derived from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from tagweave.domain.tag_history import LIVE_STATES, Action, Event, Source, State, standing_after
from tagweave.store.catalog import boxes, photos, reviews, schema
from tagweave.store.catalog.database import Page, Query, Row, Transaction, new_id, now
from tagweave.store.catalog.schema import EDGES, object_taggings, tag_events, taggings, tags


@dataclass(frozen=True)
class Filter:
    states: Sequence[State]
    labels: Mapping[str, str]
    photo_id: str = ""
    identity: str = ""
    operation_id: str = ""


def _described(tx: Transaction, **equal: Any) -> Query:
    """Taggings with their tag's spelling and their box's edges."""
    spelled = sql.and_(tags.c.library == taggings.c.library, tags.c.identity == taggings.c.identity)
    query = tx.select(taggings, **equal).add_columns(tags.c.tag, *(schema.boxes.c[edge] for edge in EDGES))
    return query.select_from(taggings.outerjoin(schema.boxes).join(tags, spelled))


def get(tx: Transaction, tagging_id: str) -> Row:
    return tx.one(_described(tx, tagging_id=tagging_id), "tagging", tagging_id)


def on_photo(tx: Transaction, photo_id: str) -> list[Row]:
    return tx.rows(_described(tx, photo_id=photo_id).order_by(taggings.c.create_time))


def listed(tx: Transaction, page: Page, wanted: Filter, *, best_first: bool) -> list[Row]:
    equal = {name: value for name in ("photo_id", "identity") if (value := getattr(wanted, name))}
    query = _described(tx, **equal).where(
        taggings.c.state.in_(wanted.states), *photos.labelled(tx, taggings.c.photo_id, wanted.labels)
    )
    if wanted.operation_id:
        query = query.where(taggings.c.tagging_id.in_(_claimed_by(tx, wanted.operation_id)))
    if best_first:
        return page.read(tx.db, query, taggings.c.score, taggings.c.tagging_id, descending=True)
    return page.read(tx.db, query, taggings.c.photo_id, taggings.c.create_time, taggings.c.tagging_id)


def _claimed_by(tx: Transaction, operation_id: str) -> Query:
    return sql.select(tag_events.c.tagging_id).where(tx.where(tag_events, operation_id=operation_id)).distinct()


def claimed_by(tx: Transaction, operation_id: str, page: Page) -> list[Row]:
    return [get(tx, row.tagging_id) for row in page.read(tx.db, _claimed_by(tx, operation_id), tag_events.c.tagging_id)]


def count_claimed_by(tx: Transaction, operation_id: str) -> int:
    return tx.db.execute(
        sql.select(sql.func.count()).select_from(_claimed_by(tx, operation_id).subquery())
    ).scalar_one()


def keys_with_tagged_boxes(tx: Transaction, labels: Mapping[str, str], *, by_person: bool) -> frozenset[int]:
    accepted = tx.where(taggings, state=State.ACCEPTED, by_person=by_person)
    tagged = sql.select(taggings.c.photo_id).where(accepted, taggings.c.box_id.is_not(None))
    photo_id = schema.photos.c.photo_id
    return photos.keys_where(tx, photo_id.in_(tagged), *photos.labelled(tx, photo_id, labels))


def history(tx: Transaction, tagging_id: str) -> list[Row]:
    return tx.rows(tx.select(tag_events, tagging_id=tagging_id).order_by(tag_events.c.position))


def events(tx: Transaction, tagging_id: str) -> list[Event]:
    return [
        Event(Action(row.action), row.user, Source(row.source), row.score, row.operation_id, row.model_version)
        for row in history(tx, tagging_id)
    ]


def start(tx: Transaction, photo_id: str, box_id: str | None, identity: str, claim: Event) -> str:
    tagging_id = new_id()
    place = {"photo_id": photo_id, "box_id": box_id, "identity": identity}
    tx.insert(taggings, tagging_id=tagging_id, create_time=now(), **place, **_derived([claim]))
    tx.insert(tag_events, tagging_id=tagging_id, position=0, time=now(), **vars(claim))
    tx.log("tagging", tagging_id, photo_id=photo_id)
    return tagging_id


def append(tx: Transaction, tagging: Row, event: Event) -> State:
    """Add to a tagging's history, and bring what follows from it up to date."""
    earlier = events(tx, tagging.tagging_id)
    tx.insert(tag_events, tagging_id=tagging.tagging_id, position=len(earlier), time=now(), **vars(event))
    derived = _derived([*earlier, event])
    tx.update(taggings, derived, tagging_id=tagging.tagging_id)
    tx.log("tagging", tagging.tagging_id, deleted=derived["state"] == State.REMOVED, photo_id=tagging.photo_id)
    if derived["by_person"] or tagging.by_person:
        vouched = derived["by_person"] and derived["state"] == State.ACCEPTED
        tx.update(object_taggings, {"example": vouched}, tagging_id=tagging.tagging_id)
    reviews.record(tx, tagging.tagging_id, earlier, event)
    if tagging.box_id and not (box := boxes.get_even_if_hidden(tx, tagging.box_id)).by_person:
        live = tx.select(taggings, box_id=box.box_id).where(taggings.c.state.in_(LIVE_STATES))
        boxes.show(tx, box, shown=bool(tx.rows(live)))
    return State(derived["state"])


def _derived(history: list[Event]) -> dict[str, Any]:
    standing = standing_after(history)
    claim = {name: value for name, value in vars(standing.claim).items() if name != "action"}
    return {"state": standing.state, "by_person": standing.by_person, **claim}
