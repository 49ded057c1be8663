"""Whether a model holds something that has been deleted, or is damaged. The change log tells the first."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.store.catalog import group_members, upkeep
from tagweave.store.catalog.database import Condition, Transaction, in_seconds, now
from tagweave.store.catalog.records import ModelState
from tagweave.store.catalog.schema import (
    changes,
    groups,
    libraries,
    model_sources,
    model_states,
)

Source = tuple[str, str]  # a resource and its id
PICTURE = "picture"  # by checksum; not in the change log, but a codebook is kept only while all of these stay


@dataclass(frozen=True)
class Origin:
    """What a training read, and when."""

    change_number: int
    sources: Set[Source]
    features_file: str


def present_sources(tx: Transaction) -> set[Source]:
    """The groups, and the photos of those that are albums."""
    taught = sql.select(group_members.members(tx).c.photo_id)
    names = {("group", row.group_id) for row in tx.rows(tx.select(groups))}
    return names | {("photo", photo_id) for photo_id in tx.db.scalars(taught)}


def sources(tx: Transaction, kind: str) -> set[Source]:
    return {(row.resource, row.resource_id) for row in tx.rows(tx.select(model_sources, kind=kind))}


def record(tx: Transaction, kind: str, origin: Origin) -> None:
    """Of a model that has just been set."""
    facts = {"features_file": origin.features_file, "checked_number": origin.change_number}
    # Not before the last model has been cleared away, which a stream of deletions would put off for ever.
    tx.insert(model_states, kind=kind, damaged=False, retry_time=in_seconds(upkeep.GRACE_SECONDS), **facts)
    had = sources(tx, kind)
    for resource, name in had - origin.sources:
        tx.delete(model_sources, kind=kind, resource=resource, resource_id=name)
    own = {"library": tx.library.uid, "kind": kind}
    if new := [{**own, "resource": resource, "resource_id": name} for resource, name in origin.sources - had]:
        tx.db.execute(model_sources.insert(), new)


def get(tx: Transaction, kind: str) -> ModelState | None:
    return ModelState.maybe(tx.first(model_states, kind=kind))


def change(tx: Transaction, kind: str, **values: int) -> None:
    tx.update(model_states, values, kind=kind)


def report_damage(tx: Transaction, kind: str) -> None:
    tx.update(model_states, {"damaged": True, "retry_time": 0}, kind=kind, damaged=False)


def libraries_unchecked(db: sql.Connection, among: Condition) -> list[str]:
    """Those that have changed since one of their models was checked."""
    unchecked = model_states.c.library == libraries.c.uid, model_states.c.checked_number < libraries.c.change_number
    return list(db.scalars(sql.select(libraries.c.uid).where(among, sql.exists().where(*unchecked))))


def to_check(db: sql.Connection, unchecked: Sequence[str]) -> list[ModelState]:
    """Those that are damaged, or belong to one of these libraries."""
    query = sql.select(model_states).where(model_states.c.retry_time <= now())
    rows = set(db.execute(query.filter_by(damaged=True)))
    rows.update(row for uid in unchecked for row in db.execute(query.filter_by(library=uid)))
    return ModelState.all(list(rows))


def deletion_times(tx: Transaction, state: ModelState) -> list[int]:
    """Of the model's sources."""
    same = {"resource": changes.c.resource, "resource_id": changes.c.resource_id}
    source = sql.exists().where(tx.where(model_sources, kind=state.kind, **same))
    since = tx.where(changes, deleted=True, new_id=""), changes.c.number > state.checked_number
    return list(tx.db.scalars(sql.select(changes.c.time).where(*since, source)))


def listed(tx: Transaction) -> list[ModelState]:
    return ModelState.all(tx.rows(tx.select(model_states)))
