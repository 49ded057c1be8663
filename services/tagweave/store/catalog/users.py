"""Every place where the catalog holds a user's name."""

from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.errors import NotFound
from tagweave.store.catalog import requests, taggings
from tagweave.store.catalog.database import Transaction, new_id
from tagweave.store.catalog.operations import RUNNING
from tagweave.store.catalog.records import BareTagging
from tagweave.store.catalog.schema import changes, example_files, operations, reviews, standing_propagations, tag_events
from tagweave.store.catalog.schema import taggings as tagging_rows


@dataclass(frozen=True)
class Anonymised:
    tagging_count: int
    operation_count: int


def anonymise(tx: Transaction, user: str) -> Anonymised:
    """One random name takes the user's place everywhere, so that their reviews and trust still hang together."""
    stranger = f"anonymous-{new_id()}"
    named = sql.select(tag_events.c.tagging_id).where(tx.where(tag_events, user=user))
    touched = tx.rows(tx.select(tagging_rows).where(tagging_rows.c.tagging_id.in_(named)))
    # A worker holds the name in memory. Without its lease it commits nothing more, and the next one reads the new name.
    tx.update(operations, {"lease": "", "lease_end": 0}, user=user, state=RUNNING)
    operation_count = _replace(tx, operations.c.user, user, stranger)
    on_taggings = (tag_events.c.user, tagging_rows.c.user, tagging_rows.c.reviewer)
    others = (*on_taggings, standing_propagations.c.user, example_files.c.user, reviews.c.reviewer)
    found = sum(_replace(tx, column, user, stranger) for column in others)
    reviewed = _replace(tx, reviews.c.author, user, stranger)
    tx.update(changes, {"resource_id": stranger}, resource="trust", resource_id=user)
    erased = requests.erase_holding(tx.db, tx.library.library_id, user)
    if not (found or reviewed or operation_count or erased):
        raise NotFound(f"user: nothing in library {tx.library.library_id!r} bears that name; names are case-sensitive")
    taggings.log_all(tx, BareTagging.all(touched))
    if reviewed:
        tx.log("trust", stranger)
    return Anonymised(len(touched), operation_count)


def _replace(tx: Transaction, column: sql.Column[str], user: str, stranger: str) -> int:
    table = column.table
    return tx.db.execute(table.update().where(tx.where(table), column == user).values({column: stranger})).rowcount
