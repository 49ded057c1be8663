"""Takes back a person's review, with all that followed from it. The history keeps the review and its undoing."""

from tagweave.domain.tags.history import Action, Event, State, status_after
from tagweave.gateway.tags import blocking, outlines, tagging
from tagweave.store.catalog import operations, taggings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Tagging


def undo_review(tx: Transaction, row: Tagging, user: str) -> None:
    """The tagging has a review. Objects read their lessons from its state, so they unlearn it by themselves."""
    taggings.append(tx, row, Event(Action.UNDONE, user))
    _catch_up(tx, taggings.get(tx, row.tagging_id), user)
    blocking.take_back(tx, row)
    outlines.follow_best_match(tx, row.tagging_id)


def _catch_up(tx: Transaction, row: Tagging, user: str) -> None:
    """Undoing an operation and blocking a tag both spare what is reviewed, which this no longer is."""
    if row.by_person:
        return
    for operation_id in sorted(
        {each.operation_id for each in status_after(taggings.events(tx, row.tagging_id)).claims}
    ):
        operation = operations.find(tx, operation_id)
        if operation and "undo_operation_id" in operation.progress:
            tagging.withdraw(tx, taggings.get(tx, row.tagging_id), operation_id, user)
    row = taggings.get(tx, row.tagging_id)
    if row.state == State.SUGGESTED and tags.is_blocked(tx, row.identity):
        tagging.withdraw_all(tx, row, user)
