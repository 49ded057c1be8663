"""Each user's latest word on other users' tags, and the trust that follows."""

from collections.abc import Sequence

import sqlalchemy as sql

from tagweave.domain.tags.history import Action, Event, status_after
from tagweave.domain.tags.trust import Tally, Trust, trust_from
from tagweave.store.catalog.database import Condition, Page, Transaction
from tagweave.store.catalog.schema import reviews

_APPROVES = {Action.TAGGED: True, Action.ACCEPTED: True, Action.REJECTED: False, Action.DELETED: False}


def record(tx: Transaction, tagging_id: str, earlier: Sequence[Event], event: Event) -> None:
    """Count an event as a review of each other user with a claim. It replaces the reviewer's earlier word."""
    if not (event.by_person and event.user and event.action in _APPROVES):
        return
    accepted, named = _APPROVES[event.action], {"tagging_id": tagging_id, "reviewer": event.user}
    known = {row.author: row.accepted for row in tx.rows(tx.select(reviews, **named))}
    changed = {author for author, was in known.items() if was != accepted}
    if changed:
        tx.update(reviews, {"accepted": accepted}, **named)
    for claim in sorted(status_after(earlier).claims, key=lambda each: each.strength, reverse=True):
        # A prediction is the model's word, not that of the user who asked for it.
        if not claim.by_model and claim.user not in ("", event.user, *known, *changed):
            facts = {"operation_id": claim.operation_id, "score": claim.score, "accepted": accepted}
            tx.insert(reviews, author=claim.user, **named, **facts)
            changed.add(claim.user)
    for author in sorted(changed):
        tx.log("trust", author)


def take_back(tx: Transaction, tagging_id: str, left: Sequence[Event], reviewer: str) -> None:
    """After an undo, the reviewer's word is their latest in what is `left` of the history, or none."""
    named = {"tagging_id": tagging_id, "reviewer": reviewer}
    authors = sorted(row.author for row in tx.rows(tx.select(reviews, **named)))
    if own := [event for event in left[1:] if event.verdict and event.user == reviewer]:
        tx.update(reviews, {"accepted": _APPROVES[own[-1].action]}, **named)
    else:
        tx.delete(reviews, **named)
    for author in authors:
        tx.log("trust", author)


def trust_of(tx: Transaction, user: str, *conditions: Condition) -> Trust:
    propagated = reviews.c.operation_id != ""
    decision = sql.case((propagated, reviews.c.operation_id), else_=reviews.c.tagging_id)
    query = sql.select(
        propagated,
        sql.func.count().filter(reviews.c.accepted),
        sql.func.count().filter(~reviews.c.accepted),
        sql.func.sum(sql.case((reviews.c.accepted, 0.0), else_=reviews.c.score)),
    )
    rows = tx.rows(query.where(tx.where(reviews, author=user), *conditions).group_by(propagated, decision))
    return trust_from(Tally(*row) for row in rows)


def reviewed_users(tx: Transaction, page: Page, *conditions: Condition) -> list[str]:
    query = sql.select(reviews.c.author).where(tx.where(reviews), *conditions).distinct()
    return [row.author for row in page.read(tx.db, query, reviews.c.author)]
