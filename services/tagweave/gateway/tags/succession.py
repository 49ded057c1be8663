"""What becomes of a standing object when one of its propagations is undone.

A later photo is tagged in the name of one propagation, however many would have found it.
"""

from dataclasses import replace

from tagweave.domain.tags.history import LIVE_STATES, status_after
from tagweave.store.catalog import example_files, examples, object_searches, operations, standing_objects, taggings
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import Authority, ListedExample, Tagging

_EXAMPLES_A_PAGE = 1000


def heir_of(tx: Transaction, undone: Operation) -> Authority | None:
    """A propagation that still stands, and began from the very same box."""
    asked, object_id = undone.parameters, undone.progress.get("object_id", "")
    if not (isinstance(asked, PropagationParameters) and asked.tagging_id and object_id):
        return None
    for each in standing_objects.propagations(tx, object_id):
        if each.tagging_id == asked.tagging_id:
            other = operations.get(tx, each.operation_id).parameters
            if isinstance(other, PropagationParameters) and other.box == asked.box:
                return each
    return None


def hand_over(tx: Transaction, row: Tagging, operation_id: str, heir: Authority) -> None:
    if not row.by_person and row.state in LIVE_STATES:
        claims = {each.operation_id: each for each in status_after(taggings.events(tx, row.tagging_id)).claims}
        own, theirs = claims.get(operation_id), claims.get(heir.operation_id)
        if own and not (theirs and theirs.strength >= own.strength):
            taggings.append(tx, row, replace(own, operation_id=heir.operation_id, user=heir.user, time=0))


def release(tx: Transaction, undone: Operation) -> None:
    """Without an heir, the object forgets what only this propagation showed it, and looks again with the rest."""
    standing_objects.release(tx, undone.operation_id)
    asked, object_id = undone.parameters, undone.progress.get("object_id", "")
    if not (isinstance(asked, PropagationParameters) and object_id) or heir_of(tx, undone):
        return
    if file := example_files.find(tx, asked.tagging_id):
        example_files.delete(tx, file)
    if not (others := standing_objects.propagations(tx, object_id)):
        return
    seeds, standing = {each.tagging_id for each in others}, {each.operation_id for each in others}

    def is_its_own(example: ListedExample) -> bool:
        if example.seed:
            return example.example_id == asked.tagging_id and example.example_id not in seeds
        claimed = {event.operation_id for event in taggings.events(tx, example.example_id)}
        matched = operations.has_matched(tx, undone.operation_id, example.photo_id, example.example_id)
        return (matched or undone.operation_id in claimed) and claimed.isdisjoint(standing)

    page = Page(_EXAMPLES_A_PAGE)
    while True:
        for example in filter(is_its_own, examples.listed(tx, page, object_id, {})):
            examples.unlink(tx, object_id, example.example_id)
        if page.after is None:
            break
    object_searches.repeat(tx, standing_objects.get(tx, object_id))
