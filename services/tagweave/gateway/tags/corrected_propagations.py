"""What a rejection still means once the propagation that it answered has been started again under another tag."""

from collections.abc import Iterable

from tagweave.domain.tags.history import Event, State
from tagweave.domain.vision.box import Box
from tagweave.store.catalog import boxes, operations, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import Tagging


def was_rejected_under_another_name(tx: Transaction, on_photo: Iterable[Tagging], box: Box, claim: Event) -> bool:
    """Whether a person rejected this box for an undone propagation from the box that the claim comes from.

    They may have meant the name or the match, so they are asked again.
    """
    boxed = (row for row in on_photo if row.box_id and row.state == State.REJECTED)
    rejected = [row for row in boxed if boxes.outline(row).is_same_object(box)]
    own = operations.find(tx, claim.operation_id) if rejected and claim.operation_id else None
    if not (own and isinstance(start := own.parameters, PropagationParameters)):
        return False
    answered = {event.operation_id for row in rejected for event in taggings.events(tx, row.tagging_id)}
    return any(
        each.operation_id in answered
        and "undo_operation_id" in each.progress
        and each.parameters.box.is_same_object(start.box)
        for each in operations.naming(tx, PropagationParameters, "photo_id", start.photo_id)
    )
