"""Withdraws what one operation suggested or propagated, at the time and since through its standing object."""

from tagweave.domain.errors import FailedPrecondition
from tagweave.gateway.operations.runner import Job
from tagweave.gateway.tags import succession, tagging
from tagweave.store.catalog import operations, taggings
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import (
    MergeParameters,
    PropagationParameters,
    SuggestionParameters,
    UndoParameters,
)

_TAGGINGS_A_BATCH = 100


def start(tx: Transaction, operation_id: str, user: str) -> Operation:
    """Asking again gives the same undo, unless that one was cancelled or failed."""
    target = operations.get(tx, operation_id)
    if isinstance(asked := target.parameters, MergeParameters):
        raise FailedPrecondition(
            "operation_id: a merge cannot be undone; to take back a renaming, rename the tag again"
        )
    dry_run = isinstance(asked, PropagationParameters) and asked.dry_run
    if dry_run or not isinstance(asked, PropagationParameters | SuggestionParameters):
        kind = "dry run" if dry_run else target.kind
        raise FailedPrecondition(f"operation_id: this {kind} stored no tags, so there is nothing to undo")
    if earlier_id := target.progress.get("undo_operation_id"):
        earlier = operations.get(tx, earlier_id)
        if earlier.state in (operations.RUNNING, operations.SUCCEEDED):
            return earlier
    operations.cancel(tx, operation_id)
    succession.release(tx, target)
    row = operations.create(tx, user, UndoParameters(operation_id))
    operations.change(tx, operation_id, progress={**target.progress, "undo_operation_id": row.operation_id})
    return row


def undo(job: Job[UndoParameters]) -> None:
    target = job.operation.parameters.undone_operation_id
    with job.catalog.reading(job.library) as tx:
        job.steps_total = taggings.count_claimed_by(tx, target)
    while not job.progress.get("through"):
        with job.batch() as tx:
            page = Page(_TAGGINGS_A_BATCH, job.progress.get("after"))
            undone = operations.find(tx, target)
            heir = undone and succession.heir_of(tx, undone)
            for row in taggings.claimed_by(tx, target, page):
                if tagging.is_gone(tx, row) and not row.by_person:  # a later model no longer predicted it
                    job.steps_done += 1
                    continue
                if heir:
                    succession.hand_over(tx, row, target, heir)
                job.count("withdrawn_count" if tagging.withdraw(tx, row, target, job.operation.user) else "kept_count")
            job.progress.update(after=page.after, through=page.after is None)
    with job.batch(last=True):
        pass
