"""Lists of taggings, filtered as a review needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sql

from tagweave.domain.tags.history import State
from tagweave.store.catalog import missing
from tagweave.store.catalog.database import Condition, Page, Query, Transaction
from tagweave.store.catalog.records import Tagging
from tagweave.store.catalog.schema import album_photos, labels, tag_events, taggings
from tagweave.store.catalog.taggings import described

_PAGES_SORTED = 20  # a filter that lets more through than this is checked along an index instead


@dataclass(frozen=True)
class Filter:
    states: Sequence[State]
    labels: Mapping[str, str] = field(default_factory=dict)
    photo_id: str = ""
    identity: str = ""
    operation_id: str = ""
    user: str = ""
    source: str = ""
    album_id: str = ""
    min_score: float | None = None
    max_score: float | None = None
    reviewer: str = ""
    reviewed_since: int | None = None
    reviewed_before: int | None = None
    tagging_ids: Sequence[str] = ()
    automatic: bool = True  # whether the predictions that nobody asked for are listed too


def _filtered(tx: Transaction, page: Page, wanted: Filter) -> Query:
    """By all but state and score."""
    names = ("photo_id", "identity", "user", "source", "reviewer")
    equal = {name: value for name in names if (value := getattr(wanted, name))}
    query = described(tx, **equal, **({} if wanted.automatic else {"automatic": False})).where(
        *_through_other_tables(tx, page, wanted)
    )
    if not wanted.photo_id:
        query = query.where(~missing.holds(tx, taggings.c.photo_id))
    if wanted.tagging_ids:
        query = query.where(taggings.c.tagging_id.in_(wanted.tagging_ids))
    if wanted.reviewed_since is not None:
        query = query.where(taggings.c.review_time >= wanted.reviewed_since)
    if wanted.reviewed_before is not None:
        query = query.where(taggings.c.review_time < wanted.reviewed_before)
    return query


def nearest(tx: Transaction, wanted: Filter, score: float, each_side: int) -> list[Tagging]:
    """Those whose scores are next to one."""
    query = _filtered(tx, Page(each_side), wanted).where(taggings.c.state.in_(wanted.states)).limit(each_side)
    order = taggings.c.score, taggings.c.tagging_id
    above = query.where(taggings.c.score >= score).order_by(*order)
    below = query.where(taggings.c.score < score).order_by(*(column.desc() for column in order))
    return Tagging.all([*tx.rows(above), *tx.rows(below)])


def listed(tx: Transaction, page: Page, wanted: Filter, *, best_first: bool) -> list[Tagging]:
    query = _filtered(tx, page, wanted)
    # Out of an index's reach unless it is the order too, or the planner would sort the whole range for each page.
    score = taggings.c.score if best_first else taggings.c.score + 0
    if wanted.min_score is not None:
        query = query.where(score >= wanted.min_score)
    if wanted.max_score is not None and not (best_first and page.after):  # the cursor is the tighter bound
        query = query.where(score <= wanted.max_score)
    if not best_first:
        query = query.where(taggings.c.state.in_(wanted.states))
        return Tagging.all(page.read(tx.db, query, taggings.c.photo_id, taggings.c.create_time, taggings.c.tagging_id))
    # An index gives each state in order of score, but not several together.
    order, rows = (taggings.c.score, taggings.c.tagging_id), []
    for state in wanted.states:
        rows += Page(page.size + 1, page.after).read(
            tx.db, query.where(taggings.c.state == state), *order, descending=True
        )
    rows.sort(key=lambda row: (row.score, row.tagging_id), reverse=True)
    last = rows[page.size - 1] if len(rows) > page.size else None
    page.after = [last.score, last.tagging_id] if last else None
    return Tagging.all(rows[: page.size])


def latest_reviewed(tx: Transaction, page: Page, wanted: Filter) -> list[Tagging]:
    # State and score are out of their indexes' reach, so that the planner follows the time.
    query = _filtered(tx, page, wanted).where(
        taggings.c.review_time.is_not(None),
        taggings.c.state.concat("").in_(wanted.states),
        (taggings.c.score + 0).between(wanted.min_score or 0, 1 if wanted.max_score is None else wanted.max_score),
    )
    return Tagging.all(page.read(tx.db, query, taggings.c.review_time, taggings.c.tagging_id, descending=True))


def _through_other_tables(tx: Transaction, page: Page, wanted: Filter) -> list[Condition]:
    filters = [(labels, "photo_id", {"name": name, "value": value}) for name, value in wanted.labels.items()]
    if wanted.album_id:
        filters.append((album_photos, "photo_id", {"album_id": wanted.album_id}))
    if wanted.operation_id:
        filters.append((tag_events, "tagging_id", {"operation_id": wanted.operation_id}))
    most, conditions = _PAGES_SORTED * page.size, list[Condition]()
    for table, key, equal in filters:
        members = sql.select(table.c[key]).where(tx.where(table, **equal))
        if wanted.photo_id or tx.db.scalar(members.offset(most).limit(1)) is not None:
            conditions.append(members.where(table.c[key] == taggings.c[key]).exists())
        else:
            conditions.append(taggings.c[key].in_(members))
    return conditions
