"""How far the automatic predictions of a library have got. It has a state exactly while it has `auto_predict`."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql

from tagweave.store.catalog import label_scopes
from tagweave.store.catalog.database import Condition, Transaction, now
from tagweave.store.catalog.records import LogEntry, PredictionState
from tagweave.store.catalog.schema import changes, libraries, prediction_states, taggings

FROM_THE_START = ["", ""]  # of a renewal
_OUTDATED = "outdated"  # no library's signature


def follow_setting(tx: Transaction) -> None:
    """Switching on learns from the tags that are there, and then covers every photo."""
    if not tx.library.auto_predict:
        tx.delete(prediction_states)
    elif not get(tx):
        blank = dict.fromkeys(("operation_id", "training_id", "signature", "reviews"), "")
        tx.insert(prediction_states, cursor=tx.library.change_number, **blank)
        if tx.library.arrival_number:
            start_over(tx)


def start_over(tx: Transaction) -> None:
    """For when the change log cannot say what is new."""
    change(tx, cursor=tx.library.change_number, signature=_OUTDATED, taught_time=now(), due_time=now())


def renew(tx: Transaction) -> None:
    change(tx, renewal=FROM_THE_START)


def get(tx: Transaction) -> PredictionState | None:
    return PredictionState.maybe(tx.first(prediction_states))


def change(tx: Transaction, **values: Any) -> None:
    tx.update(prediction_states, values)


def libraries_behind(db: sql.Connection, among: Condition) -> list[str]:
    """Those whose log has gone past their cursor."""
    query = sql.select(libraries.c.uid).join(prediction_states)
    return list(db.scalars(query.where(among, prediction_states.c.cursor < libraries.c.change_number)))


def libraries_due(db: sql.Connection) -> list[str]:
    """Those with a renewal or a training to see to."""
    state = prediction_states.c
    work = state.renewal.is_not(None), state.training_id > "", state.due_time <= now()
    return list(db.scalars(sql.union_all(*(sql.select(state.library).where(each) for each in work))))


def _between(tx: Transaction, after: int, through: int, resource: str) -> Condition:
    # Out of its index's reach, which would have every such change since the library began.
    of_resource = changes.c.resource.concat("") == resource
    return sql.and_(tx.where(changes), changes.c.number > after, changes.c.number <= through, of_resource)


def photo_changes(tx: Transaction, after: int, limit: int) -> list[LogEntry]:
    """A photo needs predictions when it is new, and when its pixels, labels or albums have changed."""
    query = sql.select(changes).where(_between(tx, after, tx.library.change_number, "photo"), ~changes.c.deleted)
    return LogEntry.all(tx.rows(query.order_by(changes.c.number).limit(limit)))


def photo_change_count(tx: Transaction, after: int, through: int, labels: Mapping[str, str]) -> int:
    own = label_scopes.photo_within(tx, changes.c.resource_id, labels)
    query = sql.select(sql.func.count()).where(_between(tx, after, through, "photo"), ~changes.c.deleted, own)
    return tx.db.execute(query).scalar_one()


def people_have_taught(tx: Transaction, after: int, through: int) -> bool:
    """Whether these changes touch a tagging that a person has decided on, or a photo with one."""
    decided = sql.not_(taggings.c.by_person.is_(False))  # so that the id leads, and not the index of verdicts
    for resource in ("tagging", "photo"):
        touched = sql.exists().where(tx.where(taggings, **{f"{resource}_id": changes.c.resource_id}), decided)
        if tx.rows(sql.select(changes.c.number).where(_between(tx, after, through, resource), touched).limit(1)):
            return True
    return False
