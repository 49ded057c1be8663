"""Carries a correction of the tag or the box where a propagation began to all that came from it."""

from collections import defaultdict
from collections.abc import Sequence

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags.history import LIVE_STATES, State
from tagweave.gateway.objects import propagation
from tagweave.gateway.objects.propagation import Propagation
from tagweave.gateway.tags import conflicts, tagging, undo
from tagweave.store.catalog import boxes, operations, photos, standing_objects, taggings
from tagweave.store.catalog.database import Catalog, Page, Transaction, give_way
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import Tagging
from tagweave.store.catalog.standing_objects import ACTIVE, PAUSED, RETIRED

_TAGGINGS_A_BATCH = 50


def outdated(tx: Transaction, row: Tagging) -> list[Propagation]:
    """The propagations that began on a person's tagging with another outline, or on a tag since taken off its box."""
    if not (row.box_id and row.by_person and row.state == State.ACCEPTED):
        return []
    on_box = (each for each in taggings.on_photo(tx, row.photo_id) if each.box_id == row.box_id)
    taken_off = {each.tagging_id for each in on_box if each.by_person and each.state not in LIVE_STATES}

    def is_outdated(asked: PropagationParameters) -> bool:
        redrawn = asked.tagging_id == row.tagging_id and asked.box != boxes.outline(row)
        return redrawn or asked.tagging_id in taken_off

    return [each for each in _begun_on(tx, row.photo_id) if is_outdated(each.parameters)]


def disowned(tx: Transaction, row: Tagging) -> list[Propagation]:
    """The propagations that began from a tagging which a person has since rejected or deleted."""
    if not (row.box_id and row.by_person) or row.state in LIVE_STATES:
        return []
    return [each for each in _begun_on(tx, row.photo_id) if each.parameters.tagging_id == row.tagging_id]


def _begun_on(tx: Transaction, photo_id: str) -> list[Propagation]:
    """Those that stored tags and are not undone, oldest first."""
    begun = operations.naming(tx, PropagationParameters, "photo_id", photo_id)
    found = (each for each in begun if not each.parameters.dry_run and "undo_operation_id" not in each.progress)
    return sorted(found, key=lambda each: each.create_time)


def chosen(tx: Transaction, row: Tagging, operation_ids: Sequence[str]) -> list[Propagation]:
    """Those that a caller named, or else all."""
    found = {each.operation_id: each for each in outdated(tx, row)}
    if stray := set(operation_ids) - found.keys():
        raise FailedPrecondition(f"operation_ids: {min(stray)!r} is undone, or did not begin where this tag corrects")
    if not found:
        raise FailedPrecondition("tagging_id: no propagation began from another tag or outline of its box")
    return [each for name, each in found.items() if name in operation_ids or not operation_ids]


def rename_confirmed(
    catalog: Catalog, library_id: str, tagging_id: str, operation_ids: Sequence[str], user: str
) -> int:
    """Give the new tag to the copies that were accepted under the old. Returns how many another user's review keeps."""
    with catalog.reading(library_id) as tx:
        row = taggings.get(tx, tagging_id)
        renamed = [each for each in chosen(tx, row, operation_ids) if each.parameters.tagging_id != tagging_id]
    kept: set[str] = set()
    for operation in renamed:
        page, more = Page(_TAGGINGS_A_BATCH), True
        while more:
            with catalog.writing(library_id) as tx:
                for copy in _confirmed(tx, operation, page, renamed):
                    if _reverses_a_review(tx, copy, row.identity, user):
                        kept.add(copy.tagging_id)
                    else:
                        tagging.rename(tx, copy.tagging_id, row.tag, user)
            more = page.after is not None
            give_way()
    return len(kept)


def _reverses_a_review(tx: Transaction, copy: Tagging, identity: str, user: str) -> bool:
    """Whether another user has accepted the old tag on that box, or refused the new one."""
    there = (each for each in taggings.of_tag_on(tx, copy.photo_id, identity) if each.box_id == copy.box_id)
    changes = [(copy, State.REMOVED), *((each, State.ACCEPTED) for each in there)]
    return any(conflicts.find(tx, each, state, user, "") for each, state in changes)


def _confirmed(tx: Transaction, operation: Propagation, page: Page, renamed: Sequence[Propagation]) -> list[Tagging]:
    """Less those that a propagation of the same tag from another box began from or found as well."""
    seeds = {each.parameters.tagging_id for each in renamed}
    standing = standing_objects.propagations(tx, operation.progress.get("object_id", ""))
    others = [each for each in standing if each.tagging_id not in seeds]

    def is_shared(row: Tagging) -> bool:
        claimed = {event.operation_id for event in taggings.events(tx, row.tagging_id)}
        return any(each.operation_id in claimed or each.tagging_id == row.tagging_id for each in others)

    rows = taggings.claimed_by(tx, operation.operation_id, page)
    return [row for row in rows if row.by_person and row.state == State.ACCEPTED and not is_shared(row)]


def start_again(tx: Transaction, row: Tagging, wrong: Sequence[Propagation], user: str) -> list[Operation]:
    """Undo each, and propagate the tagging as it is now, once for each set of labels. Returns all those operations."""
    states: defaultdict[frozenset[tuple[str, str]], set[str]] = defaultdict(set)
    for each in wrong:
        states[frozenset(each.parameters.labels.items())].add(_state_of(tx, each))
    started = [undo.start(tx, each.operation_id, user) for each in wrong]
    photo = photos.get(tx, row.photo_id)
    for labels, were in states.items():
        terms = propagation.Terms(dict(labels), user, dry_run=False, once=were == {RETIRED}, paused=PAUSED in were)
        started.append(propagation.start(tx, photo, boxes.outline(row), row.tag, terms))
    return started


def _state_of(tx: Transaction, operation: Propagation) -> str:
    """That of the object in which it stands or was meant to, or else `RETIRED`."""
    if object_id := operation.progress.get("object_id"):
        standing = {each.operation_id for each in standing_objects.propagations(tx, object_id)}
        return standing_objects.get(tx, object_id).state if operation.operation_id in standing else RETIRED
    if operation.parameters.once:
        return RETIRED
    return PAUSED if operation.parameters.paused else ACTIVE
