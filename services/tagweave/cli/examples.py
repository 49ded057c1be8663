"""Commands on a standing object's examples."""

from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, edges, remark, show
from tagweave.cli.standing_objects import ObjectId, Within, catch_up
from tagweave.v1.standing_objects_pb2 import ObjectExample, StandingObject

ExampleId = Annotated[str, typer.Argument(metavar="EXAMPLE", help="An example's id, as `objects examples` shows it.")]
_COLUMNS = ["id", "object", "photo", "box", "seed"]


def list_examples(object_id: ObjectId, label: Within = None, as_json: options.Json = False) -> None:
    """List what an object learns from. An example with no photo is a file."""
    with connect() as client:
        found = client.standing_objects.examples(object_id, labels=options.labels_from(label))
        show(map(_example, found), _COLUMNS, as_json=as_json, empty="No examples.")


def add_example(
    photo: options.Photo,
    tag: options.Tag,
    box: Annotated[str | None, options.BOX_OPTION] = None,
    file: Annotated[bool, typer.Option("--file", help="PHOTO is a file, which is kept but is no photo.")] = False,
    label: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """Show a tag's object one more example, and tag its copies. With no box, the whole picture is the example."""
    outline, labels = None if box is None else options.box_from(box), options.labels_from(label)
    with connect() as client:
        added = client.standing_objects.add_example(tag, Path(photo) if file else photo, outline, labels=labels)
        show([_example(added)], _COLUMNS, as_json=as_json)
        catch_up(client, labels, learning=True)
        if client.standing_objects.get(added.object_id).state == StandingObject.STATE_PAUSED:
            remark(f"Its copies wait for `tagweave objects resume {added.object_id}`.")


def remove_example(object_id: ObjectId, example_id: ExampleId, label: Within = None) -> None:
    """Stop an object learning from an example, and revise its unreviewed tags. A tag on the example's photo stays."""
    labels = options.labels_from(label)
    with connect() as client:
        client.standing_objects.remove_example(object_id, example_id, labels=labels)
        catch_up(client, labels, learning=True)
        remark(f"Removed {example_id}.")
        if not client.standing_objects.get(object_id).example_count:
            remark("It was the last, so the object's tags stay as they are. `tagweave undo` withdraws them.")


def _example(found: ObjectExample) -> Record:
    place = {"photo": found.photo_id or None, "box": edges(found.box), "checksum": found.checksum}
    return {"id": found.example_id, "object": found.object_id, **place, "seed": found.seed}
