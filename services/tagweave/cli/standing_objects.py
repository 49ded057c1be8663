"""Commands on standing objects and trust."""

from collections.abc import Mapping
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, edges, remark, show, word
from tagweave.cli.progress import progress_bar
from tagweave.cli.tags import OnlyTag
from tagweave.client import Client
from tagweave.v1.standing_objects_pb2 import StandingObject
from tagweave.v1.trust_pb2 import Trust

ObjectId = Annotated[str, typer.Argument(metavar="ID", help="An object's id, as `objects list` shows it.")]
Within = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Only objects propagated with this label. May be repeated."),
]
_COLUMNS = ["id", "tag", "state", "examples", "rejections", "in_doubt", "photo", "box", "labels", "operations"]


def catch_up(client: Client, labels: Mapping[str, str] | None = None, *, learning: bool = False) -> None:
    """Wait until the photos that have arrived are tagged, and with `learning` until reviews have had their effect."""
    total = 0
    try:
        with progress_bar("Tagging") as update:

            def progress(pending: int) -> None:
                nonlocal total
                total = max(total, pending)
                update(completed=total - pending, total=total)

            client.standing_objects.wait(progress=progress, labels=labels, arrivals_only=not learning)
    except KeyboardInterrupt:
        remark("Tagging goes on in the server. Follow it with `tagweave objects wait`.")
        raise


def list_objects(
    tag: OnlyTag = "",
    retired: Annotated[bool, typer.Option("--retired", help="List the retired ones instead.")] = False,
    label: Within = None,
    as_json: options.Json = False,
) -> None:
    """List the objects that new photos are tagged with."""
    with connect() as client:
        states = [StandingObject.STATE_RETIRED] if retired else []
        found = list(client.standing_objects.list(tag=tag, states=states, labels=options.labels_from(label)))
    show(map(_object, found), _COLUMNS, as_json=as_json, empty="No objects.")
    if any(each.state != StandingObject.STATE_RETIRED and not each.example_count for each in found):
        remark("An object with no example left tags nothing. Add an example, or retire it.")


def pause(object_id: ObjectId, label: Within = None, as_json: options.Json = False) -> None:
    """Stop tagging new photos with an object, until `resume`."""
    with connect() as client:
        found = client.standing_objects.pause(object_id, labels=options.labels_from(label))
        show([_object(found)], _COLUMNS, as_json=as_json)


def resume(object_id: ObjectId, label: Within = None, as_json: options.Json = False) -> None:
    """Go on tagging with a paused object, starting with the photos that it missed."""
    with connect() as client:
        found = client.standing_objects.resume(object_id, labels=options.labels_from(label))
        show([_object(found)], _COLUMNS, as_json=as_json)
        catch_up(client, options.labels_from(label))


def retire(object_id: ObjectId, label: Within = None, as_json: options.Json = False) -> None:
    """Stop tagging new photos with an object. Its tags stay; `undo` withdraws them."""
    with connect() as client:
        found = client.standing_objects.retire(object_id, labels=options.labels_from(label))
        show([_object(found)], _COLUMNS, as_json=as_json)


def wait(label: options.Only = None) -> None:
    """Wait until the photos that have arrived are tagged, and every review has had its effect."""
    with connect() as client:
        catch_up(client, options.labels_from(label), learning=True)


def trust(
    user: Annotated[
        str | None, typer.Argument(metavar="[USER]", help="By default, every user whom another has reviewed.")
    ] = None,
    label: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """Show how far users are trusted, from how others reviewed their tags."""
    labels = options.labels_from(label)
    with connect() as client:
        found = client.trust.list(labels=labels) if user is None else [client.trust.get(user, labels=labels)]
        columns = ["user", "trust", "trusted", "accepted", "rejected"]
        show(map(_trust, found), columns, as_json=as_json, empty="Nobody has reviewed another user's tags.")


def _object(found: StandingObject) -> Record:
    return {
        "id": found.object_id,
        "tag": found.tag,
        "state": word(StandingObject.State, found.state),
        "examples": found.example_count,
        "rejections": found.rejection_count,
        "in_doubt": round(found.copies_in_doubt, 1),
        "photo": found.photo_id or None,
        "box": edges(found.box) if found.HasField("box") else None,
        "labels": dict(found.labels),
        "operations": list(found.operation_ids),
    }


def _trust(found: Trust) -> Record:
    counts = {"accepted": found.accepted_count, "rejected": found.rejected_count}
    return {"user": found.user, "trust": found.score, "trusted": found.trusted, **counts}
