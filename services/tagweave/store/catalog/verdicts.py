"""What people have said of predicted tags, word by word."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sql

from tagweave.domain.tags.history import Source, State
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Condition, Transaction
from tagweave.store.catalog.schema import taggings


class Tally(NamedTuple):
    identity: str
    photos: int
    score_sum: float


def refusals(tx: Transaction, audience: Audience) -> list[Tally]:
    """Deleting a prediction refuses it too."""
    return _tallies(tx, audience, taggings.c.state.in_([State.REJECTED, State.REMOVED]))


def acceptances(tx: Transaction, audience: Audience, identities: Collection[str]) -> list[Tally]:
    return _tallies(tx, audience, taggings.c.state == State.ACCEPTED, taggings.c.identity.in_(sorted(identities)))


def _tallies(tx: Transaction, audience: Audience, *conditions: Condition) -> list[Tally]:
    predicted = taggings.c.source.concat("") == Source.PREDICTED  # out of its index's reach, which has the unreviewed
    query = sql.select(taggings.c.identity, sql.func.count(), sql.func.sum(taggings.c.score)).where(
        tx.where(taggings, by_person=True), predicted, *conditions, *audience.taught_by(tx, taggings.c.photo_id)
    )
    return [Tally(*row) for row in tx.db.execute(query.group_by(taggings.c.identity).order_by(taggings.c.identity))]
