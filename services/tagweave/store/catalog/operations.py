"""Operations, their leases, and what propagations have found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, Self, cast

import sqlalchemy as sql
from typing_extensions import TypeVar

from tagweave.store.catalog import label_scopes, parameters, photos, schema
from tagweave.store.catalog.database import Condition, Page, Transaction, in_seconds, new_id, now
from tagweave.store.catalog.parameters import Parameters
from tagweave.store.catalog.records import Authority, PropagationMatch, Row
from tagweave.store.catalog.schema import operations, propagation_matches

RUNNING, SUCCEEDED, FAILED, CANCELLED = "running", "succeeded", "failed", "cancelled"
LEASE_SECONDS = 10  # how long an operation stands still after its gateway is killed
_UNCLAIMED = sql.and_(operations.c.state == RUNNING, operations.c.lease_end < sql.bindparam("now", callable_=now))
_UNCLAIMED_KINDS = sql.select(operations.c.kind).where(_UNCLAIMED).distinct()

Asked = TypeVar("Asked", bound=Parameters, default=Parameters, covariant=True)
Kind = TypeVar("Kind", bound=Parameters)


@dataclass(frozen=True)
class Operation(Authority, Generic[Asked]):
    library: str
    kind: str
    state: str
    parameters: Asked
    progress: Mapping[str, Any]  # its cursor, and its counts under the names that the API gives them
    steps_done: int
    steps_total: int
    error: bytes | None
    lease: str
    lease_end: int
    attempts: int
    create_time: int
    update_time: int

    @classmethod
    def of(cls, row: Row) -> Self:
        return replace(super().of(row), parameters=cast(Asked, parameters.from_json(row.kind, row.parameters)))


def within(tx: Transaction, labels: Mapping[str, str] | None) -> Condition:
    """The operation was confined to these labels, or undoes one that was."""
    if not labels:
        return sql.true()
    undone = operations.alias()
    undoes = sql.exists().where(
        tx.where(undone, operation_id=operations.c.parameters["undone_operation_id"].as_string()),
        label_scopes.including(tx, undone.c.parameters["labels"], labels),
    )
    return sql.or_(label_scopes.including(tx, operations.c.parameters["labels"], labels), undoes)


def get(tx: Transaction, operation_id: str, labels: Mapping[str, str] | None = None) -> Operation:
    query = tx.select(operations, operation_id=operation_id).where(within(tx, labels))
    return Operation.of(tx.one(query, "operation", operation_id))


def find(tx: Transaction, operation_id: str) -> Operation | None:
    return Operation.maybe(tx.first(operations, operation_id=operation_id))


def listed(tx: Transaction, page: Page, labels: Mapping[str, str] | None = None) -> list[Operation]:
    query = tx.select(operations).where(within(tx, labels))
    return Operation.all(page.read(tx.db, query, operations.c.create_time, operations.c.operation_id, descending=True))


def running(tx: Transaction, kind: type[Kind]) -> list[Operation[Kind]]:
    return Operation[Kind].all(tx.rows(tx.select(operations, state=RUNNING, kind=kind.KIND)))


def naming(tx: Transaction, kind: type[Kind], parameter: str, value: str) -> list[Operation[Kind]]:
    """Those of a kind that were given a photo or an album."""
    given = operations.c.parameters[parameter].as_string() == value
    return Operation[Kind].all(tx.rows(tx.select(operations, kind=kind.KIND).where(given)))


def create(tx: Transaction, user: str, asked: Kind, *, prefix: str = "") -> Operation[Kind]:
    operation_id = prefix + new_id()
    work = {"kind": asked.KIND, "user": user, "parameters": asdict(asked), "progress": {}}
    unclaimed = {"state": RUNNING, "steps_done": 0, "steps_total": 0, "lease": "", "lease_end": 0, "attempts": 0}
    tx.insert(operations, operation_id=operation_id, create_time=now(), update_time=now(), **work, **unclaimed)
    return cast(Operation[Kind], get(tx, operation_id))


def again(tx: Transaction, operation: Operation[Kind]) -> Operation[Kind]:
    """As it is now."""
    return cast(Operation[Kind], get(tx, operation.operation_id))


def set_parameters(tx: Transaction, operation: Operation, asked: Parameters) -> None:
    change(tx, operation.operation_id, parameters=asdict(asked))


def change(tx: Transaction, operation_id: str, **values: Any) -> None:
    tx.update(operations, {**values, "update_time": now()}, operation_id=operation_id)


def cancel(tx: Transaction, operation_id: str) -> None:
    if get(tx, operation_id).state == RUNNING:
        change(tx, operation_id, state=CANCELLED)


def delete(tx: Transaction, operation_id: str) -> None:
    tx.delete(operations, operation_id=operation_id)


def unclaimed_kinds(db: sql.Connection) -> set[str]:
    return set(db.scalars(_UNCLAIMED_KINDS))


def next_unclaimed(db: sql.Connection, kind: type[Kind]) -> Operation[Kind] | None:
    of_kind = sql.select(operations).where(_UNCLAIMED, operations.c.kind == kind.KIND)
    return Operation[Kind].maybe(db.execute(of_kind.order_by(operations.c.create_time).limit(1)).first())


def is_unclaimed(operation: Operation) -> bool:
    return operation.state == RUNNING and operation.lease_end < now()


def claim(tx: Transaction, operation: Operation[Kind]) -> Operation[Kind]:
    lease = {"lease": new_id(), "lease_end": in_seconds(LEASE_SECONDS), "attempts": operation.attempts + 1}
    tx.update(operations, lease, operation_id=operation.operation_id)
    return again(tx, operation)


def end_lease_in(db: sql.Connection, operation: Operation, seconds: float) -> None:
    """Renew a lease or give it up. It does nothing once the lease is another's."""
    held = {"library": operation.library, "operation_id": operation.operation_id, "lease": operation.lease}
    db.execute(operations.update().filter_by(**held).values(lease_end=in_seconds(seconds)))


def add_match(tx: Transaction, operation_id: str, **values: Any) -> None:
    tx.insert(propagation_matches, operation_id=operation_id, match_id=new_id(), **values)


def matches(
    tx: Transaction, operation_id: str, page: Page, labels: Mapping[str, str] | None = None
) -> list[PropagationMatch]:
    query = tx.select(propagation_matches, operation_id=operation_id)
    query = query.where(label_scopes.photo_within(tx, propagation_matches.c.photo_id, labels or {}))
    order = propagation_matches.c.score, propagation_matches.c.match_id
    return PropagationMatch.all(page.read(tx.db, query, *order, descending=True))


def has_matched(tx: Transaction, operation_id: str, photo_id: str, tagging_id: str) -> bool:
    return bool(tx.first(propagation_matches, photo_id=photo_id, operation_id=operation_id, tagging_id=tagging_id))


def matched_keys(tx: Transaction, operation_id: str) -> frozenset[int]:
    found = sql.select(propagation_matches.c.photo_id).where(tx.where(propagation_matches, operation_id=operation_id))
    return photos.keys_where(tx, schema.photos.c.photo_id.in_(found))
