"""How predicted tags are stored. They never outweigh a person's word.

A prediction is a tag on the whole photo. Its outline only shows where the thing is, and is no box of the photo's, so
no object search, recommendation or propagation takes it for an object.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from tagweave.domain.tags.forms import idea_of, ruled_out_by
from tagweave.domain.tags.history import Action, Event, Source, State, is_automatic, status_after
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags.tagging import Outcome
from tagweave.store.catalog import blocks, taggings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Tagging

WITHDRAWN, UNCHANGED = "withdrawn", "unchanged"
_SAME_SCORE = 0.05  # an automatic prediction that moves less than this is not written again


def store(
    tx: Transaction,
    photo_id: str,
    scores: Mapping[str, float],
    claim: Event,
    candidates: Collection[str] = (),
    outlines: Mapping[str, Box | None] | None = None,
) -> Counter[str]:
    """Put an operation's predictions for a photo, best first, in the place of earlier ones. Counts the outcomes.

    If only some identities were `candidates`, the earlier predictions of other tags stay. Automatic predictions
    replace only automatic ones, and leave those that someone asked for.
    """
    rows, refused = taggings.on_photo(tx, photo_id), blocks.on_whole_photo(tx, photo_id)
    outcomes, ideas, standing = Counter[str](), set[str](), set[str]()
    for tag, score in scores.items():
        identity = tags.identity_of(tx, tag)
        if idea_of(identity) in ideas and not candidates:
            continue
        ideas.add(idea_of(identity))
        outcome: str | None = obstacle(tx, rows, refused, identity)
        if outcome is None:
            standing.add(identity)
            own = replace(claim, score=score, box=outlines.get(tag) if outlines else None)
            outcome = _claim(tx, photo_id, rows, identity, tag, own)
        outcomes[outcome] += 1
    for row in rows:
        if row.is_open_prediction and (not candidates or row.identity in candidates):
            outcomes[WITHDRAWN] += _withdraw_earlier(tx, row, claim, predicted_again=row.identity in standing)
    return outcomes


def obstacle(tx: Transaction, rows: list[Tagging], refused: Collection[str], identity: str) -> Outcome | None:
    """What keeps a prediction off a photo that has these taggings and blocks."""
    same_idea = [row for row in rows if idea_of(row.identity) == idea_of(identity)]
    if any(row.state == State.ACCEPTED and not row.is_open_prediction for row in same_idea):  # on a box too
        return Outcome.ALREADY_TAGGED
    taken_off = any(row.by_person and row.box_id is None for row in same_idea)  # also their own tag
    if taken_off or not ruled_out_by(identity).isdisjoint(refused) or tags.is_blocked(tx, identity):
        return Outcome.BLOCKED
    return None


def _claim(tx: Transaction, photo_id: str, rows: list[Tagging], identity: str, tag: str, claim: Event) -> str:
    asked_for = (row for row in rows if row.is_open_prediction and not row.automatic)
    if claim.automatic and any(idea_of(row.identity) == idea_of(identity) for row in asked_for):
        return UNCHANGED
    known = next((row for row in rows if row.identity == identity and row.box_id is None), None)
    sure = 0 < tx.library.accept_above < claim.score and not tx.library.suggest_only
    if sure and not (claim.automatic and known and known.state != State.ACCEPTED and _was_undone(tx, known)):
        claim = replace(claim, action=Action.TAGGED)
    if known is None:
        taggings.start(tx, photo_id, None, tags.intern(tx, tag), claim)
    elif claim.automatic and _says_the_same(known, claim):
        return UNCHANGED
    elif claim.automatic or claim.operation_id not in _claimants(tx, known):
        taggings.append(tx, known, claim)
    return Outcome.ACCEPTED if claim.action == Action.TAGGED else Outcome.SUGGESTED


def _was_undone(tx: Transaction, row: Tagging) -> bool:
    """Whether a person undid the machine's acceptance, which the machine then does not repeat unasked."""
    events = taggings.events(tx, row.tagging_id)
    undone = {each.operation_id for each in events if each.action == Action.WITHDRAWN and each.by_person}
    return any(each.action == Action.TAGGED and each.operation_id in undone for each in events)


def _says_the_same(row: Tagging, claim: Event) -> bool:
    state = State.ACCEPTED if claim.action == Action.TAGGED else State.SUGGESTED
    before, now = row.predicted_box and Box(*row.predicted_box), claim.box
    same_place = before.is_same_object(now) if before and now else not (before or now)
    same_claim = (row.state, row.operation_id) == (state, claim.operation_id)
    return same_claim and same_place and abs(row.score - claim.score) < _SAME_SCORE


def _withdraw_earlier(tx: Transaction, row: Tagging, claim: Event, *, predicted_again: bool) -> bool:
    """Says whether the tag went."""
    if claim.automatic:
        earlier = set() if predicted_again else set(filter(is_automatic, _claimants(tx, row)))
    else:
        earlier = _claimants(tx, row) - {claim.operation_id}
    withdrawals = (Event(Action.WITHDRAWN, claim.user, Source.PREDICTED, operation_id=each) for each in sorted(earlier))
    return State.REMOVED in [taggings.append(tx, row, each) for each in withdrawals]


def _claimants(tx: Transaction, row: Tagging) -> set[str]:
    return {claim.operation_id for claim in status_after(taggings.events(tx, row.tagging_id)).claims}
