"""Learns from people's tags and reviews unasked, in a library with `auto_predict`."""

import hashlib

from tagweave.gateway.models import training
from tagweave.gateway.tags.bars import FEW_REJECTIONS
from tagweave.store.catalog import (
    group_members,
    groups,
    material,
    model_examples,
    operations,
    prediction_states,
    schema,
    shares,
    verdicts,
    vocabulary,
)
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import SECOND, Transaction, in_seconds, now
from tagweave.store.catalog.parameters import TrainingParameters
from tagweave.store.catalog.records import PredictionState

_KIND = "embedding"
# Reviews are gathered into one training: it starts after a pause in them, or else after the longer time.
_QUIET_SECONDS = 15
_LONGEST_SECONDS = 300
_LOOSE_GROUP = "(no album)"
_NAME_LENGTH = 240  # leaves room for a number within a group id's limit


def note_teaching(tx: Transaction, state: PredictionState) -> None:
    first = state.taught_time or now()
    due = min(in_seconds(_QUIET_SECONDS), first + _LONGEST_SECONDS * SECOND)
    prediction_states.change(tx, taught_time=first, due_time=due)


def is_put_off(tx: Transaction) -> bool:
    state = prediction_states.get(tx)
    return bool(state and state.due_time and state.due_time > now())


def hurry(tx: Transaction) -> None:
    if is_put_off(tx):
        prediction_states.change(tx, due_time=now())


def advance(tx: Transaction) -> bool:
    """Does what is due, and says whether it started a training. One that failed is tried at the next review."""
    state = prediction_states.get(tx)
    if state is None or not (state.training_id or state.due_time) or training.is_running(tx, _KIND):
        return False
    prediction_states.change(tx, training_id="")
    if state.due_time is None or state.due_time > now():
        return False
    prediction_states.change(tx, taught_time=None, due_time=None, reviews=_digest_of_reviews(tx))
    last = groups.last_model(tx)
    if last and last.kind != _KIND:  # whoever chose another family also chooses its groups
        return False
    if shares.any_given(tx):  # other libraries see the model's names and tags, so its owner chooses those
        return False
    for album_id in group_members.albums_to_learn_from(tx):
        groups.create_of_album(tx, _free_name(tx, album_id[:_NAME_LENGTH] or _LOOSE_GROUP), album_id)
    if not _has_news(tx):
        return False
    for earlier in operations.naming(tx, TrainingParameters, "cause", training.REVIEW):
        operations.delete(tx, earlier.operation_id)
    prediction_states.change(tx, training_id=training.start(tx, _KIND, "", training.REVIEW).operation_id)
    return True


def _free_name(tx: Transaction, wanted: str) -> str:
    name, number = wanted, 1
    while tx.first(schema.groups, group_id=name):
        number += 1
        name = f"{wanted} {number}"
    return name


def _has_news(tx: Transaction) -> bool:
    """Whether the library's own photos have other tags than the model learned from them."""
    dropped = {tag for tag, choice in vocabulary.overrides(tx).items() if choice == vocabulary.DROP}
    given = {
        (each.group_id, each.photo_id, tag) for each in material.in_albums(tx) for tag in each.identities - dropped
    }
    return given != model_examples.tags_of_photos(tx, _KIND) and groups.exist(tx)


def _digest_of_reviews(tx: Transaction) -> str:
    """It changes when any audience's bars may have, and is empty while none can be raised."""
    tallies = verdicts.of_refused_ideas(tx, Audience(), FEW_REJECTIONS)
    return hashlib.sha256(repr(tallies).encode()).hexdigest() if tallies else ""
