"""What people have said of predicted tags, idea by idea."""

from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.tags.forms import forms_of, idea_of
from tagweave.domain.tags.history import Source, State
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Condition, Query, Transaction
from tagweave.store.catalog.schema import taggings


@dataclass
class Tally:
    refused: int = 0  # rejected or deleted
    refused_score_sum: float = 0
    accepted: int = 0


def of_refused_ideas(tx: Transaction, audience: Audience, least: int) -> dict[str, Tally]:
    """Of those that were refused that often, on the photos that may teach the audience."""
    found = defaultdict[str, Tally](Tally)
    refused = taggings.c.state.in_([State.REJECTED, State.REMOVED])
    for identity, count, scores in tx.db.execute(_counted(tx, audience, refused)):
        found[idea_of(identity)].refused += count
        found[idea_of(identity)].refused_score_sum += round(scores, 6)
    often = {idea: tally for idea, tally in found.items() if tally.refused >= least}
    if forms := sorted(form for idea in often for form in forms_of(idea)):
        accepted = taggings.c.state == State.ACCEPTED, taggings.c.identity.in_(forms)
        for identity, count, _ in tx.db.execute(_counted(tx, audience, *accepted)):
            often[idea_of(identity)].accepted += count
    return often


def _counted(tx: Transaction, audience: Audience, *conditions: Condition) -> Query:
    predicted = taggings.c.source.concat("") == Source.PREDICTED  # out of its index's reach, which has the unreviewed
    query = sql.select(taggings.c.identity, sql.func.count(), sql.func.sum(taggings.c.score)).where(
        tx.where(taggings, by_person=True), predicted, *conditions, *audience.taught_by(tx, taggings.c.photo_id)
    )
    return query.group_by(taggings.c.state, taggings.c.identity).order_by(taggings.c.state, taggings.c.identity)
