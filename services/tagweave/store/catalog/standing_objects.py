"""Standing objects, the propagations that keep them standing, and their cursors in the change log."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from tagweave.domain.errors import FailedPrecondition
from tagweave.store.catalog import example_files, examples, feed, label_scopes, schema
from tagweave.store.catalog.database import Condition, Page, Query, Transaction, new_id, now
from tagweave.store.catalog.records import Authority, BareObject, LogEntry, StandingObject, StandingPropagation
from tagweave.store.catalog.schema import changes, libraries, operations, standing_objects, standing_propagations, tags

ACTIVE, PAUSED, RETIRED = STATES = "active", "paused", "retired"
NO_EXAMPLES = "no_examples"  # how an active object is shown while it has none; never stored
_IDS_AT_ONCE = 5000  # SQL limits the number of parameters


def _spelled(tx: Transaction, **equal: Any) -> Query:
    query = tx.select(standing_objects, **equal).add_columns(tags.c.tag)
    return query.where(tx.where(tags, identity=standing_objects.c.identity))


def within(tx: Transaction, labels: Mapping[str, str] | None) -> Condition:
    """The object asks for these labels, and perhaps for more."""
    return label_scopes.including(tx, standing_objects.c.labels, labels or {})


def get(tx: Transaction, object_id: str, labels: Mapping[str, str] | None = None) -> StandingObject:
    return StandingObject.of(tx.one(_spelled(tx, object_id=object_id).where(within(tx, labels)), "object", object_id))


def listed(
    tx: Transaction, page: Page, states: Sequence[str], identity: str, labels: Mapping[str, str] | None = None
) -> list[StandingObject]:
    state = standing_objects.c.state
    idle = sql.and_(state == ACTIVE, ~examples.exist_for(tx, standing_objects.c.object_id))
    query = _spelled(tx, **({"identity": identity} if identity else {})).where(within(tx, labels))
    query = query.where(sql.case((idle, NO_EXAMPLES), else_=state).in_(states))
    return StandingObject.all(page.read(tx.db, query, standing_objects.c.create_time, standing_objects.c.object_id))


def of_tag(tx: Transaction, identity: str, labels: Mapping[str, str]) -> StandingObject | None:
    return next(
        (row for row in StandingObject.all(tx.rows(_spelled(tx, identity=identity))) if row.labels == labels), None
    )


def create(tx: Transaction, identity: str, labels: Mapping[str, str]) -> StandingObject:
    """It is retired until a propagation keeps it."""
    object_id = new_id()
    facts = {"identity": identity, "labels": labels, "state": RETIRED, "cursor": 0}
    tx.insert(standing_objects, object_id=object_id, create_time=now(), **facts)
    return get(tx, object_id)


def keep(tx: Transaction, row: BareObject, operation: Authority, since: int) -> None:
    """Have an object tag, in a propagation's name, the photos that arrive after a change. A paused one stays so."""
    tx.insert(standing_propagations, operation_id=operation.operation_id, object_id=row.object_id, user=operation.user)
    if row.state == RETIRED:
        _change(tx, row.object_id, state=ACTIVE, cursor=since)
    else:
        _change(tx, row.object_id, cursor=min(row.cursor, since))


def propagations(tx: Transaction, object_id: str) -> list[StandingPropagation]:
    """Oldest first."""
    seed = operations.c.parameters["tagging_id"].as_string().label("tagging_id")
    query = tx.select(standing_propagations, object_id=object_id).add_columns(seed)
    query = query.where(tx.where(operations, operation_id=standing_propagations.c.operation_id))
    return StandingPropagation.all(tx.rows(query.order_by(operations.c.create_time, operations.c.operation_id)))


def release(tx: Transaction, operation_id: str) -> None:
    """Tag no more in a propagation's name, and retire its object unless another keeps it."""
    if link := tx.first(standing_propagations, operation_id=operation_id):
        tx.delete(standing_propagations, operation_id=operation_id)
        if propagations(tx, link.object_id):
            tx.log("standing_object", link.object_id)
        else:
            _change(tx, link.object_id, state=RETIRED)


def set_state(tx: Transaction, object_id: str, state: str) -> None:
    row = get(tx, object_id)
    if row.state == state:
        return
    if row.state == RETIRED:
        raise FailedPrecondition(f"object_id: object {object_id!r} is retired; propagate its tag to bring it back")
    if state == RETIRED:
        tx.delete(standing_propagations, object_id=object_id)
    _change(tx, object_id, state=state)


def delete(tx: Transaction, row: BareObject) -> None:
    for file in example_files.of_object(tx, row.object_id):
        example_files.delete(tx, file)
    tx.delete(standing_objects, object_id=row.object_id)
    tx.log("standing_object", row.object_id, deleted=True)
    feed.note_deleted(tx, row.labels)


def rename_all(tx: Transaction, former: str, identity: str) -> None:
    """Give a tag's objects another. Where that has an object under the same labels, the two become one."""
    for row in StandingObject.all(tx.rows(_spelled(tx, identity=former))):
        other = of_tag(tx, identity, row.labels)
        _change(tx, row.object_id, identity=identity)
        if other:
            _merge(tx, *sorted((row, other), key=lambda each: (each.state == RETIRED, each.create_time)))


def _merge(tx: Transaction, kept: BareObject, row: BareObject) -> None:
    """Nothing that was paused or retired begins to tag again."""
    links, old, new = schema.object_taggings, {"object_id": row.object_id}, {"object_id": kept.object_id}
    stopped = row.state == RETIRED != kept.state
    theirs = tx.where(links, **old), links.c.example.in_([True, False])
    ours = links.alias()
    shared = sql.exists().where(tx.where(ours, tagging_id=links.c.tagging_id, **new))
    for link in tx.rows(sql.select(links).where(*theirs, shared, links.c.seed, ~links.c.excluded)):
        examples.link(tx, kept.object_id, link.tagging_id, link.score, seed=not stopped)
    tx.db.execute(links.update().where(*theirs, ~shared).values(excluded=stopped or links.c.excluded, **new))
    for table in (standing_propagations, schema.example_files):
        tx.update(table, new, **old)
    for operation in tx.rows(
        tx.select(operations).where(operations.c.progress["object_id"].as_string() == row.object_id)
    ):
        tx.update(operations, {"progress": operation.progress | new}, operation_id=operation.operation_id)
    delete(tx, row)
    if row.state != RETIRED:
        state = PAUSED if row.state == PAUSED else kept.state
        _change(tx, kept.object_id, state=state, cursor=min(kept.cursor, row.cursor))


def _change(tx: Transaction, object_id: str, **values: Any) -> None:
    tx.update(standing_objects, values, object_id=object_id)
    tx.log("standing_object", object_id)


def libraries_behind(db: sql.Connection, among: Condition) -> list[str]:
    """The uids of the libraries with a photo that an active object has yet to see."""
    behind = sql.exists().where(
        standing_objects.c.library == libraries.c.uid,
        standing_objects.c.state == ACTIVE,
        standing_objects.c.cursor < libraries.c.arrival_number,
    )
    return list(db.scalars(sql.select(libraries.c.uid).where(among, behind)))


def active(tx: Transaction) -> list[StandingObject]:
    return StandingObject.all(tx.rows(_spelled(tx, state=ACTIVE)))


def unretired(tx: Transaction) -> list[StandingObject]:
    return StandingObject.all(tx.rows(_spelled(tx).where(standing_objects.c.state != RETIRED)))


def cursors_behind(tx: Transaction, number: int) -> dict[str, int]:
    """Of the active objects that have not seen all arrivals up to a change, by id."""
    own = standing_objects.c
    query = sql.select(own.object_id, own.cursor).where(tx.where(standing_objects, state=ACTIVE), own.cursor < number)
    return dict(tx.db.execute(query).all())


def advance(tx: Transaction, object_ids: Sequence[str], number: int) -> None:
    for start in range(0, len(object_ids), _IDS_AT_ONCE):
        named = standing_objects.c.object_id.in_(object_ids[start : start + _IDS_AT_ONCE])
        tx.db.execute(standing_objects.update().where(tx.where(standing_objects), named).values(cursor=number))


def _arrived_after(tx: Transaction, number: int) -> Condition:
    return sql.and_(tx.where(changes), changes.c.number > number, changes.c.arrival.is_not(None))


def arrivals_after(tx: Transaction, number: int, limit: int) -> list[LogEntry]:
    return LogEntry.all(
        tx.rows(sql.select(changes).where(_arrived_after(tx, number)).order_by(changes.c.number).limit(limit))
    )


def unseen_count(tx: Transaction, through: int, labels: Mapping[str, str] | None = None) -> int:
    """How many arrivals up to a change some active object has yet to see."""
    cursor = tx.db.scalar(
        sql.select(sql.func.min(standing_objects.c.cursor)).where(tx.where(standing_objects, state=ACTIVE))
    )
    if cursor is None:
        return 0
    unseen = (_arrived_after(tx, cursor), changes.c.number <= min(through, tx.library.arrival_number))
    own = label_scopes.photo_within(tx, changes.c.resource_id, labels or {})
    return tx.db.execute(sql.select(sql.func.count()).where(*unseen, own)).scalar_one()
