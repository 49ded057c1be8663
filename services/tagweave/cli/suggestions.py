"""The command that stores predicted tags for review."""

from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.operations import finish
from tagweave.cli.output import counted, remark, show
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.word_lists import read_words

_COUNTS = ["suggested", "accepted", "already_tagged", "blocked", "withdrawn"]


def suggest(
    photos: Annotated[list[str] | None, typer.Argument(metavar="[PHOTO]...", help="Only these photos.")] = None,
    album: Annotated[str | None, typer.Option(metavar="ID", help="Only this album.")] = None,
    model: options.Model = options.ModelKind.EMBEDDING,
    events: Annotated[bool, typer.Option("--events", help="Split albums into events too.")] = False,
    no_context: Annotated[bool, typer.Option("--no-context", help="Tag each photo on its own.")] = False,
    vocabulary: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, metavar="WORDS.txt", help="The only candidates.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, max=100, help="The N best tags, whatever their score.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Only photos with this label, and only what they taught. May be repeated."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Predict tags for some photos or the whole library, by albums and events, and store them for `review`.

    Run it again after `train`: the new suggestions replace those that nobody has reviewed.
    """
    if album == "":
        raise InvalidArgument("--album", "must not be empty")
    words, labels = read_words(vocabulary) if vocabulary else [], options.labels_from(label)
    with connect() as client:
        started = client.suggestions.start(
            album or "",
            model=model,
            vocabulary=words,
            top=top or 0,
            context=not no_context,
            split_albums=events,
            labels=labels,
            photo_ids=photos or (),
        )
        done = finish(client, started, "Tagging")
    counts = {name: getattr(done.suggesting, f"{name}_count") for name in _COUNTS}
    record = {"operation": done.operation_id, "photos": done.steps_done, **counts}
    show([record], list(record), as_json=as_json)
    if skipped := done.suggesting.skipped_photo_count:
        remark(f"Passed over {counted(skipped, 'photo')}: deleted, replaced, relabelled or unreadable.")
    if untaught := done.suggesting.untaught_photo_count:
        remark(f"No tags for {counted(untaught, 'photo')}: what is trained was learned under other labels.")
    if counts["suggested"] or counts["accepted"]:
        command = "review" if counts["suggested"] else "tags"
        remark(f"See them with `tagweave {command}`, or take them back with `tagweave undo {done.operation_id}`.")
