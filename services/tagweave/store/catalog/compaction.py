"""Compacts the change log and prunes old operations, a bounded batch at a time.

The old part of the log keeps one entry for each thing that still exists, so a reader that starts from nothing still
learns of everything. Entries are first blanked, and then dropped unless the index or a standing object needs them.
"""

from itertools import takewhile

import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES, Action
from tagweave.domain.tags.identity import tag_identity
from tagweave.store.catalog import feed, journal, libraries, operations, schema
from tagweave.store.catalog.database import Condition, Page, Transaction, now
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import ErasureParameters, UndoParameters
from tagweave.store.catalog.records import LogEntry
from tagweave.store.catalog.schema import changes, contents, model_states, standing_objects, tag_events, taggings
from tagweave.store.catalog.schema.library_tables import former_labels
from tagweave.store.catalog.standing_objects import RETIRED

CHANGES_A_BATCH = 500
OPERATIONS_A_BATCH = 50


def may_have_work(before: int, slack: int, elapsed: int) -> Condition:
    """The libraries with old changes, or with an old operation that may have become spent in the time elapsed."""
    library, operation = schema.libraries.c, schema.operations.c
    times = sql.select(changes.c.time).where(changes.c.library == library.uid).correlate(schema.libraries)
    oldest = times.where(changes.c.number > library.compacted_number).order_by(changes.c.number).limit(1)
    latest = times.where(changes.c.number == library.change_number)
    news = sql.or_(operation.update_time >= before - elapsed, latest.scalar_subquery() >= now() - elapsed)
    old_operation = sql.exists().where(operation.library == library.uid, operation.update_time < before, news)
    return sql.or_(oldest.scalar_subquery() < before - slack, old_operation)


def has_changes_before(tx: Transaction, time: int) -> bool:
    return any(row.time < time for row in libraries.changes_after(tx, tx.library.compacted_number, 1))


def compact_changes(tx: Transaction, before: int) -> bool:
    """The next batch of those made before a time. Says whether there was one."""
    rows = _compactable(tx, before)
    if not rows:
        return False
    first, last = rows[0].number, rows[-1].number
    tx.db.execute(former_labels.delete().where(tx.where(former_labels), former_labels.c.number.between(first, last)))
    batch = changes.c.number.between(first, last)
    for row in rows:
        if row.deleted:
            feed.forget_before(tx, row)
        elif row.resource == "tag":
            _keep_latest_spelling(tx, row)
    feed.blank(tx, batch, changes.c.deleted)
    # The first entry is the one that stays, so that a photo still comes before its boxes and taggings.
    feed.blank(tx, batch, _is_repeat(tx), ~_is_awaited_arrival(tx))
    tx.db.execute(changes.update().where(tx.where(changes), batch, changes.c.former_id != "").values(former_id=""))
    _set(tx, compacted_number=last)
    journal.compact(tx.db, tx.library.uid, last)
    return True


def _compactable(tx: Transaction, before: int) -> list[LogEntry]:
    """Not the changes that a running operation or a model has yet to take account of."""
    running = tx.where(schema.operations, state=operations.RUNNING)
    began = tx.db.scalar(sql.select(sql.func.min(schema.operations.c.create_time)).where(running))
    checked = tx.db.scalar(sql.select(sql.func.min(model_states.c.checked_number)).where(tx.where(model_states)))
    end_time, last = min(before, began or before), tx.library.change_number if checked is None else checked
    rows = libraries.changes_after(tx, tx.library.compacted_number, CHANGES_A_BATCH)
    return list(takewhile(lambda row: row.time < end_time and row.number <= last, rows))


def _keep_latest_spelling(tx: Transaction, row: LogEntry) -> None:
    exists = tx.first(schema.tags, identity=tag_identity(row.resource_id)) is not None
    same = tx.where(changes, photo_id="", resource="tag", resource_id=row.resource_id)
    feed.blank(tx, same, changes.c.number < row.number if exists else changes.c.number <= row.number)


def _is_repeat(tx: Transaction) -> Condition:
    earlier = changes.alias()
    same = tx.where(earlier, **{name: changes.c[name] for name in ("photo_id", "resource", "resource_id")})
    return sql.exists().where(same, earlier.c.number < changes.c.number)


def _is_awaited_arrival(tx: Transaction) -> Condition:
    """A paused object may be resumed at any time."""
    waiting = tx.where(standing_objects), standing_objects.c.state != RETIRED
    cursor = tx.db.scalar(sql.select(sql.func.min(standing_objects.c.cursor)).where(*waiting))
    return sql.false() if cursor is None else sql.and_(changes.c.arrival.is_not(None), changes.c.number > cursor)


def drop_blank_changes(tx: Transaction, page: Page) -> None:
    """One page of them. The latest arrival and the latest change to the index stay, since readers rest on those."""
    library = tx.library
    query = tx.select(changes, photo_id="", resource=feed.ERASED, resource_id="")
    stored = sql.exists().where(tx.where(contents, key=changes.c.index_key)).label("stored")
    query = query.add_columns(stored).where(changes.c.number <= library.compacted_number)
    rows = page.read(tx.db, query, changes.c.number)
    dropped = [r for r in rows if not r.stored and r.number not in (library.index_number, library.arrival_number)]
    tx.db.execute(changes.delete().where(tx.where(changes), changes.c.number.in_([row.number for row in dropped])))
    if removals := [row.number for row in dropped if row.index_key is not None]:
        _set(tx, index_compacted_number=max(library.index_compacted_number, *removals))


def _set(tx: Transaction, **values: int) -> None:
    vars(tx.library).update(values)
    tx.db.execute(schema.libraries.update().where(schema.libraries.c.uid == tx.library.uid).values(values))


def old_operations(tx: Transaction, page: Page, before: int) -> list[Operation]:
    table = schema.operations
    query = tx.select(table).where(table.c.create_time < before, table.c.update_time < before)
    return Operation.all(page.read(tx.db, query, table.c.create_time, table.c.operation_id))


def is_spent(tx: Transaction, row: Operation) -> bool:
    """Whether an operation has ended, and nothing is left that undoing or repeating it would change."""
    named = {"operation_id": row.operation_id}
    if row.state == operations.RUNNING or tx.first(schema.standing_propagations, **named):
        return False
    if isinstance(row.parameters, ErasureParameters):
        return row.state == operations.SUCCEEDED
    if isinstance(row.parameters, UndoParameters):  # it goes with the operation that names it
        return operations.find(tx, row.parameters.undone_operation_id) is None
    undo = operations.find(tx, row.progress.get("undo_operation_id", ""))
    if undo and undo.state == operations.SUCCEEDED:
        return True
    claims = tx.select(tag_events, **named).where(tag_events.c.action.in_([Action.TAGGED, Action.SUGGESTED]))
    unreviewed = tx.where(taggings, tagging_id=tag_events.c.tagging_id, by_person=False)
    return not tx.rows(claims.where(sql.exists().where(unreviewed, taggings.c.state.in_(LIVE_STATES))).limit(1))
