"""Correcting all that came from a propagation, once its first tag or box has been corrected."""

from collections.abc import Iterable
from typing import Annotated

import typer

from tagweave.cli.connection import connect
from tagweave.cli.operations import finish
from tagweave.cli.output import counted, remark
from tagweave.client import Client
from tagweave.v1.tags_pb2 import Correction

Propagated = Annotated[bool, typer.Option("--propagated", help="Also correct all that was propagated from it.")]


def correct(
    tagging_id: Annotated[
        str, typer.Argument(metavar="ID", help="The tag that was renamed, or whose box was redrawn.")
    ],
    operation_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[OPERATION]...", help="By default, all that began on its box.")
    ] = None,
) -> None:
    """Undo the propagations that began from a wrong tag or box, and propagate the corrected one."""
    with connect() as client:
        _carry_out(client, Correction(tagging_id=tagging_id, operation_ids=operation_ids))


def offer(client: Client, corrections: Iterable[Correction], *, taken: bool) -> None:
    for each in corrections:
        if taken:
            _carry_out(client, each)
        else:
            command = " ".join(["tagweave objects correct", each.tagging_id, *each.operation_ids])
            remark(
                f"A propagation began here, and gave {counted(each.tagging_count, 'tag')}. To correct all: `{command}`"
            )


def _carry_out(client: Client, correction: Correction) -> None:
    started = client.objects.correct(correction)
    done = [finish(client, each, "Correcting") for each in started.operations]
    withdrawn = counted(sum(each.undo.withdrawn_count for each in done), "tag")
    accepted = sum(each.propagation.accepted_count for each in done)
    suggested = sum(each.propagation.suggested_count for each in done)
    remark(f"Withdrew {withdrawn}, and propagated again: {accepted} accepted, {suggested} to review.")
    if started.kept_count:
        remark(f"Left {counted(started.kept_count, 'tag')} under the old name, because of another user's review.")
