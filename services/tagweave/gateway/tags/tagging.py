"""How people and the machine put tags on boxes, and take them off. A machine never overwrites a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.metadata import version

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, State, status_after
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.gateway.auth.callers import OWNER, current_caller
from tagweave.gateway.tags import blocking, outlines
from tagweave.gateway.tags.corrected_propagations import was_rejected_under_another_name
from tagweave.store.catalog import blocks, boxes, taggings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Authority, BareTagging, Tagging
from tagweave.v1.access_pb2 import ROLE_ADMIN

_MODEL_VERSION = f"tagweave-{version('tagweave')}"  # the detector learns nothing, so the release fixes it

# A claim that is this close to the last adds nothing to a tagging's history.
_SAME_SCORE = 0.05
_SAME_OUTLINE = 0.8


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    SUGGESTED = "suggested"
    ALREADY_TAGGED = "already_tagged"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Placement:
    outcome: Outcome
    tagging_id: str = ""


def box_for_person(tx: Transaction, photo_id: str, box: Box) -> str:
    """The box that a person's outline means: one that is there, or a new one."""
    known = outlines.same_object(boxes.on_photo(tx, photo_id), box)
    if known is None:
        return boxes.add(tx, photo_id, box, by_person=True)
    if not known.by_person:
        boxes.redraw(tx, known, box)
    return known.box_id


def box_as_drawn(tx: Transaction, photo_id: str, box: Box, tag: str) -> str:
    """A box with exactly this outline. It takes the tag over from the machine's box for the same object."""
    there = boxes.on_photo(tx, photo_id)
    if same := next((row for row in there if boxes.outline(row) == box), None):
        boxes.redraw(tx, same, box)
    box_id = same.box_id if same else boxes.add(tx, photo_id, box, by_person=True)
    same_tag = taggings.of_tag_on(tx, photo_id, tags.identity_of(tx, tag))
    outlined = {row.box_id: boxes.outline(row) for row in there if not row.by_person}
    # A box that is much smaller than the person's may hold another copy.
    loose = {name for name, outline in outlined.items() if outline.area > box.area or outline.is_same_object(box)}
    held = repeated((row for row in same_tag if row.box_id in loose and row.state in LIVE_STATES), box)
    if held and not _on_box(same_tag, box_id):
        taggings.move(tx, held, box_id)
    return box_id


def tag_by_person(
    tx: Transaction, photo_id: str, box_id: str | None, tag: str, user: str, source: Source = Source.PERSON
) -> Tagging:
    identity, claim = tags.intern(tx, tag), Event(Action.TAGGED, user, source)
    tags.take_first_spelling(tx, tag)
    known = _on_box(taggings.of_tag_on(tx, photo_id, identity), box_id)
    if known is None:
        known = taggings.get(tx, taggings.start(tx, photo_id, box_id, identity, claim))
    elif not (known.by_person and known.state == State.ACCEPTED):
        taggings.append(tx, known, claim)
    blocking.lift(tx, known)
    return taggings.get(tx, known.tagging_id)


def machine_claim(operation: Authority, score: float, *, sure: bool) -> Event:
    """A match, claimed in the name of a propagation and its user."""
    action = Action.TAGGED if sure else Action.SUGGESTED
    return Event(action, operation.user, Source.PROPAGATED, score, operation.operation_id, _MODEL_VERSION)


def tag_by_machine(
    tx: Transaction, photo_id: str, box: Box, tag: str, claim: Event, *, dry_run: bool, revising: bool = False
) -> Placement:
    """Tag a match. On a box that is there, the tags merge (Ivanov et al. 2010, 3.2.5).

    An operation's earlier claim there gives way to one that differs enough: a stronger one, or any with `revising`.
    """
    identity, claim = tags.identity_of(tx, tag), replace(claim, box=box)
    on_photo = taggings.on_photo(tx, photo_id)
    same_tag = [row for row in on_photo if row.identity == identity]
    live = repeated([row for row in same_tag if row.state in LIVE_STATES], box)
    covered = (row for row in same_tag if blocking.covers(boxes.outline_if_any(row), box))
    earlier = live or repeated([row for row in covered if blocking.is_set_aside(tx, row)], box)
    target = earlier or outlines.same_object(boxes.on_photo(tx, photo_id), box)
    known = _on_box(same_tag, target.box_id) if target else None
    if known and known.by_person and known.state == State.ACCEPTED:
        return Placement(Outcome.ALREADY_TAGGED, known.tagging_id)
    if live:  # it outlasted every block so far, as the neighbour of a refused object does
        places = [] if boxes.outline(live).is_same_object(box) else [box]
    else:
        places = [box, boxes.outline(target)] if target else [box]
    covering = blocking.blocks_over(tx, photo_id, identity, *places)
    # Under another picture's block the match is kept aside, to come back if that is lifted.
    refused = covering and (live or not all(each.inherited for each in covering))
    if refused or (known and known.state == State.REJECTED) or tags.is_blocked(tx, identity):
        return Placement(Outcome.BLOCKED)
    if live and _swallows_better([row for row in same_tag if row is not live], box, claim):
        claim = replace(claim, box=None)
    if tx.library.suggest_only or (not covering and _was_refused_near(tx, photo_id, identity, box, known)):
        claim = replace(claim, action=Action.SUGGESTED)
    if claim.action == Action.TAGGED and was_rejected_under_another_name(tx, on_photo, box, claim):
        claim = replace(claim, action=Action.SUGGESTED)
    accepted = claim.action == Action.TAGGED or (known and known.state == State.ACCEPTED)
    tagging_id = known.tagging_id if known else ""
    if not dry_run:
        if known is None:
            box_id = target.box_id if target else boxes.add(tx, photo_id, box, by_person=False)
            tagging_id = taggings.start(tx, photo_id, box_id, tags.intern(tx, tag), claim)
        elif not _has_claimed(tx, known, claim, revising=revising):
            taggings.append(tx, known, claim)
        if covering and (row := taggings.get(tx, tagging_id)).state in LIVE_STATES:
            blocking.set_aside(tx, row)
        elif target:
            outlines.follow_best_match(tx, tagging_id)
    if covering:
        return Placement(Outcome.BLOCKED)
    return Placement(Outcome.ACCEPTED if accepted else Outcome.SUGGESTED, tagging_id)


def is_blocked(tx: Transaction, photo_id: str, identity: str, box: Box) -> bool:
    return bool(blocking.blocks_over(tx, photo_id, identity, box))


def is_gone(tx: Transaction, row: BareTagging) -> bool:
    """Whether nothing is left for a person to decide on."""
    return row.state == State.REMOVED and not blocking.is_set_aside(tx, row)


def review(tx: Transaction, tagging_id: str, user: str, *, accept: bool) -> None:
    row = _present(tx, tagging_id)
    if row.by_person and row.state == (State.ACCEPTED if accept else State.REJECTED) and _last_user(tx, row) == user:
        return
    taggings.append(tx, row, Event(Action.ACCEPTED if accept else Action.REJECTED, user))
    if accept:
        blocking.lift(tx, row)
    else:
        blocking.block(tx, row)


def delete(tx: Transaction, tagging_id: str, user: str) -> None:
    row = taggings.get(tx, tagging_id)
    if is_gone(tx, row):
        return
    taggings.append(tx, row, Event(Action.DELETED, user))
    if blocking.is_refused(tx, taggings.get(tx, tagging_id)):
        blocking.block(tx, row)


def rename(tx: Transaction, tagging_id: str, tag: str, user: str) -> Tagging:
    row = _present(tx, tagging_id)
    if tags.identity_of(tx, tag) == row.identity:
        if tag_identity(tag) == row.identity and tag != row.tag:
            respelling = f"respelling {row.tag!r} as {tag!r} for the whole library"
            current_caller.get(OWNER).require_role(ROLE_ADMIN, respelling)
            tags.respell(tx, tag)
        return taggings.get(tx, tagging_id)
    renamed = tag_by_person(tx, row.photo_id, row.box_id, tag, user)  # first, so that the box is never empty
    delete(tx, tagging_id, user)
    return renamed


def delete_box(tx: Transaction, box_id: str, user: str) -> None:
    for row in taggings.on_photo(tx, boxes.get(tx, box_id).photo_id):
        if row.box_id == box_id and row.state != State.REJECTED:  # a rejection stays its reviewer's
            delete(tx, row.tagging_id, user)
    boxes.show(tx, boxes.get_even_if_hidden(tx, box_id), shown=False)


def withdraw(tx: Transaction, row: BareTagging, operation_id: str, user: str) -> bool:
    """Undo an operation's claim, unless a person has decided since, and say whether the tag went with it."""
    if row.by_person:
        return False
    state = taggings.append(tx, row, Event(Action.WITHDRAWN, user, operation_id=operation_id))
    outlines.follow_best_match(tx, row.tagging_id)
    return state == State.REMOVED


def withdraw_all(tx: Transaction, row: BareTagging, user: str) -> None:
    """Every operation's claim on a tagging that no person has decided on."""
    for operation_id in sorted(
        {claim.operation_id for claim in status_after(taggings.events(tx, row.tagging_id)).claims}
    ):
        withdraw(tx, row, operation_id, user)


def retract(tx: Transaction, row: BareTagging, claims: Sequence[Event]) -> None:
    """The machine takes back matches of its own, in nobody's name."""
    for claim in claims:
        taggings.append(tx, row, Event(Action.WITHDRAWN, "", Source.PROPAGATED, operation_id=claim.operation_id))
    if claims:
        outlines.follow_best_match(tx, row.tagging_id)


def _was_refused_near(tx: Transaction, photo_id: str, identity: str, box: Box, known: Tagging | None) -> bool:
    """Whether a person took their own tag off about there, or refused a box that may be of the same object."""
    if any(blocking.is_near(place, box) for place in blocks.places(tx, photo_id, identity)):
        return True
    same_tag = taggings.of_tag_on(tx, photo_id, identity)
    nearby = [row for row in same_tag if blocking.is_near(boxes.outline_if_any(row), box)] + ([known] if known else [])
    return any(event.action == Action.DELETED for row in nearby for event in taggings.events(tx, row.tagging_id))


def _swallows_better(same_tag: Iterable[Tagging], box: Box, claim: Event) -> bool:
    """Whether a match is so loose that it takes in another copy, which a person or a better match has placed."""
    better = (row for row in same_tag if row.state in LIVE_STATES and (row.by_person or row.score > claim.score))
    return any(blocking.covers(box, boxes.outline_if_any(row)) for row in better)


def _has_claimed(tx: Transaction, row: Tagging, claim: Event, *, revising: bool) -> bool:
    """Whether the operation has said as much already: a photo may be looked at twice."""
    claims = status_after(taggings.events(tx, row.tagging_id)).claims
    own = (each for each in claims if each.operation_id == claim.operation_id)
    return any(_is_close(each, claim) or (not revising and each.strength >= claim.strength) for each in own)


def _is_close(old: Event, new: Event) -> bool:
    """A score orders suggestions. That of a certain match varies with the example that found it, and is no news."""
    moved = old.box and new.box and old.box.overlap(new.box) < _SAME_OUTLINE
    rescored = new.action == Action.SUGGESTED and abs(old.score - new.score) >= _SAME_SCORE
    return old.action == new.action and not (moved or rescored)


def _present(tx: Transaction, tagging_id: str) -> Tagging:
    row = taggings.get(tx, tagging_id)
    if is_gone(tx, row):
        raise FailedPrecondition(f"tagging_id: tagging {tagging_id!r} has been deleted, undone or merged into another")
    return row


def _last_user(tx: Transaction, row: Tagging) -> str:
    return [event for event in taggings.events(tx, row.tagging_id) if event.verdict][-1].user


def _on_box(rows: Iterable[Tagging], box_id: str | None) -> Tagging | None:
    return next((row for row in rows if row.box_id == box_id), None)


def repeated(same_tag: Iterable[Tagging], box: Box) -> Tagging | None:
    there = (row for row in same_tag if outlines.repeats(boxes.outline_if_any(row), box))
    return max(there, key=lambda row: boxes.outline(row).overlap(box), default=None)
