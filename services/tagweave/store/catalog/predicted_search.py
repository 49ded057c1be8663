"""The photos that a search finds by what has been predicted for them, and those where people have ruled that out."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sql

from tagweave.domain.tags.forms import ruled_out_by
from tagweave.domain.tags.history import Source, State
from tagweave.domain.tags.vocabulary import concept_of, kinds_of
from tagweave.store.catalog import schema
from tagweave.store.catalog.database import Condition, Query, Transaction
from tagweave.store.catalog.schema import blocks, taggings
from tagweave.store.catalog.word_search import WordSearch, ids_of, tags_holding

_PHOTO_ID = schema.photos.c.photo_id


def predicted(
    tx: Transaction, terms: Sequence[str], labels: Mapping[str, str], within: Sequence[Condition]
) -> dict[str, float]:
    """Scores by photo id, where tags and names account for each term that is not predicted, and some term is.

    An accepted kind counts as a certain prediction of its parent: a `puppy` is found by `dog`.
    """
    scores: dict[str, float] = {}
    each_term = [_predicting(tx, term, labels) for term in terms]
    either = [
        ids_of(sql.union_all(WordSearch(tx, term.split(), labels).by_any(tx, within), _photos_of(condition)))
        for term, condition in zip(terms, each_term, strict=True)
    ]
    matching = sql.select(_PHOTO_ID).where(
        tx.where(schema.photos), _PHOTO_ID.in_(ids_of(sql.intersect(*either))), *within
    )
    score = sql.func.max(sql.case((taggings.c.by_person, 1.0), else_=taggings.c.score))
    for condition in each_term:
        found = sql.select(taggings.c.photo_id, score).where(condition, taggings.c.photo_id.in_(matching))
        for photo_id, best in tx.db.execute(found.group_by(taggings.c.photo_id)):
            scores[photo_id] = min(best, scores.get(photo_id, 1))
    return scores


def refused(tx: Transaction, terms: Sequence[str], photo_ids: Collection[str]) -> set[str]:
    """Those of the photos on which a person has refused one of the terms, or what it is a kind of."""
    forms = sorted({form for term in terms for form in ruled_out_by(term)})
    whole = [tx.where(blocks), blocks.c.x0.is_(None), blocks.c.identity.in_(forms)]
    return set(tx.db.scalars(sql.select(blocks.c.photo_id).where(*whole, blocks.c.photo_id.in_(photo_ids))))


def _predicting(tx: Transaction, term: str, labels: Mapping[str, str]) -> Condition:
    """A built-in word must be predicted as it is: `car` is not in `carrot`."""
    prediction = sql.and_(taggings.c.source == Source.PREDICTED, taggings.c.state == State.SUGGESTED)
    if not (concept := concept_of(term)):
        return sql.and_(tx.where(taggings), prediction, taggings.c.identity.in_(tags_holding(tx, term, labels)))
    forms = sorted(form for each in (concept, *kinds_of(concept)) for form in each.forms)
    return sql.and_(
        tx.where(taggings), taggings.c.identity.in_(forms), prediction | (taggings.c.state == State.ACCEPTED)
    )


def _photos_of(condition: Condition) -> Query:
    return sql.select(taggings.c.photo_id).where(condition)
