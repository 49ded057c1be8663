"""Commands on long work."""

import itertools
from collections.abc import Mapping
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, counted, remark, show, word
from tagweave.cli.progress import progress_bar
from tagweave.client import Client
from tagweave.v1.operations_pb2 import Operation, Training

OperationId = Annotated[str, typer.Argument(metavar="OPERATION", help="Its id, as `operations list` shows it.")]
Within = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Only operations started with this label. May be repeated."),
]
_COLUMNS = ["id", "started", "kind", "state", "steps_done", "user", "about"]
_CAUSES = {
    Training.CAUSE_DELETION: "photos or groups were deleted",
    Training.CAUSE_DAMAGE: "the model was damaged",
    Training.CAUSE_ENCODER: "the encoder has changed",
    Training.CAUSE_REVIEW: "people have tagged or reviewed",
}


def finish(client: Client, operation: Operation, title: str, labels: Mapping[str, str] | None = None) -> Operation:
    try:
        with progress_bar(title) as update:
            return client.operations.wait(
                operation,
                progress=lambda now: update(completed=now.steps_done, total=now.steps_total or None),
                labels=labels,
            )
    except KeyboardInterrupt:
        remark(f"It goes on in the server. Stop it with `tagweave operations cancel {operation.operation_id}`.")
        raise


def undo(operation_id: OperationId, label: Within = None) -> None:
    """Withdraw what `suggest`, or a propagation and its standing object, tagged. What a person decided on stays."""
    with connect() as client:
        done = finish(client, client.operations.undo(operation_id, labels=options.labels_from(label)), "Undoing").undo
    kept = f"{done.kept_count} that a person decided on or another operation found"
    remark(f"Withdrew {counted(done.withdrawn_count, 'tag')}, and left {kept}.")


def list_operations(
    limit: Annotated[int, typer.Option(min=1)] = 20, label: Within = None, as_json: options.Json = False
) -> None:
    """List operations, newest first."""
    with connect() as client:
        newest = itertools.islice(client.operations.list(labels=options.labels_from(label)), limit)
        show(map(_operation, newest), _COLUMNS, as_json=as_json, empty="No operations.")


def wait(operation_id: OperationId, label: Within = None, as_json: options.Json = False) -> None:
    """Wait until an operation is done."""
    labels = options.labels_from(label)
    with connect() as client:
        done = finish(client, client.operations.get(operation_id, labels=labels), "Waiting", labels)
    show([_operation(done)], _COLUMNS, as_json=as_json)


def cancel(operation_id: OperationId, label: Within = None, as_json: options.Json = False) -> None:
    """Stop an operation. What it has written stays until `undo`."""
    with connect() as client:
        cancelled = client.operations.cancel(operation_id, labels=options.labels_from(label))
    show([_operation(cancelled)], _COLUMNS, as_json=as_json)


def _operation(operation: Operation) -> Record:
    work, about = operation.propagation, operation.undo.undone_operation_id
    if operation.HasField("propagation"):
        about = (
            work.tag
            + f" from {work.photo_id}" * bool(work.photo_id)
            + " (dry run)" * work.dry_run
            + " (undone)" * bool(work.undo_operation_id)
        )
    elif operation.HasField("training"):
        about = _CAUSES.get(operation.training.cause, "")
    elif operation.HasField("suggesting"):
        asked = operation.suggesting
        some = counted(asked.named_photo_count, "photo") if asked.named_photo_count else asked.album_id
        about = ("automatic predictions" if asked.automatic else some or "the whole library") + " (undone)" * bool(
            asked.undo_operation_id
        )
    elif operation.HasField("merging"):
        about = f"{', '.join(operation.merging.tags)} into {operation.merging.into}"
    elif operation.HasField("blocking"):
        about = operation.blocking.tag
    elif operation.HasField("erasing"):
        about = counted(operation.erasing.photo_count, "photo")
    return {
        "id": operation.operation_id,
        "started": f"{operation.create_time.ToDatetime():%Y-%m-%dT%H:%M:%SZ}",
        "kind": operation.WhichOneof("work"),
        "state": word(Operation.State, operation.state),
        "steps_done": operation.steps_done,
        "steps_total": operation.steps_total,
        "user": operation.user,
        "about": operation.error.message or about,
    }
