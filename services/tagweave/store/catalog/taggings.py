"""Taggings: each one's history, and the state derived from it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, State, Status, in_force, status_after
from tagweave.domain.vision.box import Box
from tagweave.store.catalog import boxes, photos, reviews, schema, tags
from tagweave.store.catalog.database import Page, Query, Transaction, given, new_id, now
from tagweave.store.catalog.records import BareTagging, HistoryEntry, Placed, Tagging
from tagweave.store.catalog.schema import EDGES, object_taggings, tag_events, taggings

_OF_A_CLAIM = ("user", "source", "score", "operation_id", "model_version")
_SPELLED = sql.and_(schema.tags.c.library == taggings.c.library, schema.tags.c.identity == taggings.c.identity)
_DESCRIBED = sql.select(taggings, schema.tags.c.tag, *(schema.boxes.c[edge] for edge in EDGES)).select_from(
    taggings.outerjoin(schema.boxes).join(schema.tags, _SPELLED)
)
_BY_ID = _DESCRIBED.where(given(taggings, "tagging_id"))
_ON_PHOTO = _DESCRIBED.where(given(taggings, "photo_id")).order_by(taggings.c.create_time)
_ON_BOXES = _DESCRIBED.where(
    given(taggings), taggings.c.photo_id.in_(sql.bindparam("photo_ids")), taggings.c.box_id.is_not(None)
).order_by(taggings.c.photo_id, taggings.c.create_time)
_IDS_AT_ONCE = 5000  # SQL limits the number of parameters
_HISTORY = sql.select(tag_events).where(given(tag_events, "tagging_id")).order_by(tag_events.c.position)


def described(tx: Transaction, **equal: Any) -> Query:
    """Taggings with their tag's spelling and their box's edges."""
    return _DESCRIBED.where(tx.where(taggings, **equal))


def get(tx: Transaction, tagging_id: str) -> Tagging:
    return Tagging.of(tx.one(_BY_ID, "tagging", tagging_id, tagging_id=tagging_id))


def on_photo(tx: Transaction, photo_id: str) -> list[Tagging]:
    return Tagging.all(tx.rows(_ON_PHOTO, photo_id=photo_id))


def on_boxes_of(tx: Transaction, photo_ids: Collection[str]) -> Mapping[str, list[Tagging]]:
    """For each of these photos, oldest first."""
    found, names = {name: list[Tagging]() for name in photo_ids}, list(photo_ids)
    for start in range(0, len(names), _IDS_AT_ONCE):
        for row in Tagging.all(tx.rows(_ON_BOXES, photo_ids=names[start : start + _IDS_AT_ONCE])):
            found[row.photo_id].append(row)
    return found


def of_tag_on(tx: Transaction, photo_id: str, identity: str) -> list[Tagging]:
    return [row for row in on_photo(tx, photo_id) if row.identity == identity]


def of_tags_on(tx: Transaction, photo_ids: Sequence[str], identities: Sequence[str]) -> list[BareTagging]:
    """In every state, without spelling or edges."""
    wanted = taggings.c.state.in_(list(State)), taggings.c.identity.in_(identities), taggings.c.photo_id.in_(photo_ids)
    return BareTagging.all(tx.rows(tx.select(taggings).where(*wanted)))


def photos_with(tx: Transaction, identity: str, state: State, page: Page) -> list[str]:
    query = sql.select(taggings.c.photo_id).where(tx.where(taggings, identity=identity, state=state)).distinct()
    return [row.photo_id for row in page.read(tx.db, query, taggings.c.photo_id)]


def waiting(tx: Transaction, identity: str, limit: int) -> list[BareTagging]:
    return BareTagging.all(tx.rows(tx.select(taggings, identity=identity, state=State.SUGGESTED).limit(limit)))


def _claimed_by(tx: Transaction, operation_id: str) -> Query:
    return sql.select(tag_events.c.tagging_id).where(tx.where(tag_events, operation_id=operation_id)).distinct()


def claimed_by(tx: Transaction, operation_id: str, page: Page) -> list[Tagging]:
    return [get(tx, row.tagging_id) for row in page.read(tx.db, _claimed_by(tx, operation_id), tag_events.c.tagging_id)]


def any_claimed_by(tx: Transaction, operation_id: str) -> bool:
    return tx.first(tag_events, operation_id=operation_id) is not None


def count_claimed_by(tx: Transaction, operation_id: str) -> int:
    return tx.db.execute(
        sql.select(sql.func.count()).select_from(_claimed_by(tx, operation_id).subquery())
    ).scalar_one()


def count_live_claimed_by(tx: Transaction, operation_ids: Sequence[str]) -> int:
    claimed = sql.select(tag_events.c.tagging_id).where(
        tx.where(tag_events), tag_events.c.operation_id.in_(operation_ids)
    )
    live = tx.where(taggings), taggings.c.tagging_id.in_(claimed), taggings.c.state.in_(LIVE_STATES)
    return tx.db.execute(sql.select(sql.func.count()).where(*live)).scalar_one()


def keys_with_tagged_boxes(
    tx: Transaction, labels: Mapping[str, str], photo_ids: Collection[str] | None = None
) -> dict[int, bool]:
    """Of all photos or of some, each with whether a person stands behind one of its tags."""
    photo_id, key = schema.photos.c.photo_id, schema.contents.c.key
    query = photos.with_content(tx).with_only_columns(key, taggings.c.by_person)
    query = query.where(tx.where(taggings, photo_id=photo_id, state=State.ACCEPTED), taggings.c.box_id.is_not(None))
    query = query.where(photos.has_file(tx), *photos.labelled(tx, photo_id, labels))
    if photo_ids is not None:
        query = query.where(photo_id.in_(photo_ids), taggings.c.photo_id.in_(photo_ids))
    return dict(sorted(map(tuple, tx.db.execute(query))))


def any_by_person(tx: Transaction, photo_ids: Collection[str]) -> bool:
    """Whether a person has written or decided on a box's tag on one of these photos."""
    on_boxes = tx.where(taggings), taggings.c.photo_id.in_(photo_ids), taggings.c.box_id.is_not(None)
    return any(tx.db.scalars(sql.select(taggings.c.by_person).where(*on_boxes)))


def history(tx: Transaction, tagging_id: str) -> list[HistoryEntry]:
    return HistoryEntry.all(tx.rows(_HISTORY, tagging_id=tagging_id))


def events(tx: Transaction, tagging_id: str) -> list[Event]:
    """Without the reviews that were undone."""
    return in_force(_all_events(tx, tagging_id))


def _all_events(tx: Transaction, tagging_id: str) -> list[Event]:
    return [
        Event(
            Action(row.action),
            row.user,
            Source(row.source),
            row.score,
            row.operation_id,
            row.model_version,
            boxes.outline_if_any(row),
            row.time,
        )
        for row in history(tx, tagging_id)
    ]


def start(tx: Transaction, photo_id: str, box_id: str | None, identity: str, claim: Event) -> str:
    tagging_id = new_id()
    place = {"photo_id": photo_id, "box_id": box_id, "identity": identity}
    derived = _derived([claim])
    _count(tx, identity, photo_id, None, status_after([claim]))
    tx.insert(taggings, tagging_id=tagging_id, create_time=now(), **place, **derived)
    tx.insert(tag_events, tagging_id=tagging_id, position=0, **_entry(claim))
    tx.log("tagging", tagging_id, photo_id=photo_id)
    return tagging_id


def append(tx: Transaction, tagging: BareTagging, event: Event, *, is_review: bool = True) -> State:
    """Add to a tagging's history, and bring what follows from it up to date.

    An event that repeats what a person said elsewhere is no review, or it would count twice towards trust.
    """
    earlier, event = _all_events(tx, tagging.tagging_id), replace(event, time=event.time or now())
    tx.insert(tag_events, tagging_id=tagging.tagging_id, position=len(earlier), **_entry(event))
    derived = _derived([*earlier, event])
    _count(tx, tagging.identity, tagging.photo_id, status_after(earlier), status_after([*earlier, event]))
    tx.update(taggings, derived, tagging_id=tagging.tagging_id)
    tx.log("tagging", tagging.tagging_id, deleted=derived["state"] == State.REMOVED, photo_id=tagging.photo_id)
    if derived["by_person"] or tagging.by_person:
        vouched = derived["by_person"] and derived["state"] == State.ACCEPTED
        tx.update(object_taggings, {"example": vouched}, tagging_id=tagging.tagging_id)
    if event.action == Action.UNDONE:
        reviews.take_back(tx, tagging.tagging_id, in_force([*earlier, event]), event.user)
    elif is_review:
        reviews.record(tx, tagging.tagging_id, earlier, event)
    if tagging.box_id:
        _show_if_tagged(tx, tagging.box_id)
    return State(derived["state"])


def move(tx: Transaction, tagging: BareTagging, box_id: str) -> None:
    """To another box of its photo."""
    tx.update(taggings, {"box_id": box_id}, tagging_id=tagging.tagging_id)
    tx.log("tagging", tagging.tagging_id, photo_id=tagging.photo_id)
    if tagging.box_id:
        _show_if_tagged(tx, tagging.box_id)


def carry_matches(tx: Transaction, photo_id: str, carried: Callable[[Box], Box | None]) -> None:
    """Bring the outlines of the machine's matches into the pixels of a photo's edited file."""
    own = sql.select(taggings.c.tagging_id).where(tx.where(taggings, photo_id=photo_id))
    for row in tx.rows(tx.select(tag_events).where(tag_events.c.tagging_id.in_(own), tag_events.c.x0.is_not(None))):
        tx.update(
            tag_events, _edges(carried(boxes.outline(Placed.of(row)))), tagging_id=row.tagging_id, position=row.position
        )
    outlined = [row for row in on_photo(tx, photo_id) if row.predicted_box]
    for each in outlined:
        tx.update(taggings, _derived(events(tx, each.tagging_id)), tagging_id=each.tagging_id)
    log_all(tx, [row for row in outlined if row.state != State.REMOVED])


def _show_if_tagged(tx: Transaction, box_id: str) -> None:
    """A person's box stays without a tag, until they delete it."""
    box = boxes.get_even_if_hidden(tx, box_id)
    if not (box.by_person and box.shown):
        live = tx.select(taggings, box_id=box_id).where(taggings.c.state.in_(LIVE_STATES))
        boxes.show(tx, box, shown=bool(tx.rows(live)))


def rename_all(
    tx: Transaction, rows: Sequence[BareTagging], identity: str, mark: Event, *, among: Sequence[BareTagging]
) -> None:
    """Give taggings another tag, in a few statements. `among` is all the taggings of both tags on their photos."""
    if not (ids := {row.tagging_id for row in rows}):
        return
    before = {row.tagging_id: tags.Use(row.identity, row.photo_id, row.state, row.automatic) for row in among}
    after = (use._replace(identity=identity) if name in ids else use for name, use in before.items())
    tags.recount(tx, before.values(), after)
    each = [{"named": name} for name in ids]
    moved = taggings.update().where(tx.where(taggings, tagging_id=sql.bindparam("named"))).values(identity=identity)
    tx.db.execute(moved, each)
    earlier = tag_events.alias()
    length = sql.select(sql.func.count()).where(tx.where(earlier, tagging_id=sql.bindparam("named"))).scalar_subquery()
    entry = {"library": tx.library.uid, **_entry(mark)}
    tx.db.execute(tag_events.insert().values(tagging_id=sql.bindparam("named"), position=length, **entry), each)
    log_all(tx, rows)


def log_all(tx: Transaction, rows: Sequence[BareTagging]) -> None:
    """`Transaction.log` for many taggings, in one statement."""
    if rows:
        entry = {"library": tx.library.uid, "time": now(), "resource": "tagging"}
        entries = [
            entry
            | {"number": number, "resource_id": row.tagging_id, "photo_id": row.photo_id}
            | {"deleted": row.state == State.REMOVED}
            for number, row in enumerate(rows, tx.library.change_number + 1)
        ]
        tx.library.change_number += len(rows)
        tx.db.execute(schema.changes.insert(), entries)


def _count(tx: Transaction, identity: str, photo_id: str, old: Status | None, new: Status) -> None:
    """Called before a tagging's row takes its new state."""
    changes = Counter[str]()
    for status, sign in ((old, -1), (new, 1)):
        if status and status.state in LIVE_STATES:
            changes[f"{status.state}_count"] += sign
            changes["automatic_count"] += sign * (status.automatic and status.state == State.SUGGESTED)
    if changes["accepted_count"]:
        accepted = tx.count(taggings, identity=identity, state=State.ACCEPTED, photo_id=photo_id)
        changes["photo_count"] = bool(accepted + changes["accepted_count"]) - bool(accepted)
    tags.add_to_counts(tx, identity, changes)


def _edges(box: Box | None) -> dict[str, Any]:
    return box._asdict() if box else dict.fromkeys(EDGES)


def _entry(event: Event) -> dict[str, Any]:
    """An event that a merge carries over keeps its time."""
    facts = {name: getattr(event, name) for name in ("action", *_OF_A_CLAIM)}
    return {**facts, **_edges(event.box), "time": event.time or now()}


def _derived(history: list[Event]) -> dict[str, Any]:
    status = status_after(history)
    claim = {name: getattr(status.claim, name) for name in _OF_A_CLAIM}
    last = status.reviews[-1] if status.reviews else None
    review = {"reviewer": last.user if last else "", "review_time": last.time if last else None}
    outline = status.claim.box if status.claim.source == Source.PREDICTED else None
    prediction = {"automatic": status.automatic, "predicted_box": outline and list(outline)}
    return {"state": status.state, "by_person": status.by_person, **claim, **review, **prediction}
