"""Commands on a boxed object."""

from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connecting import connect
from tagweave.cli.operations import finish
from tagweave.cli.output import Record, edges, remark, show, word
from tagweave.v1 import objects_pb2, resources_pb2

IsFile = Annotated[bool, typer.Option("--file", help="PHOTO is a file to send with the call. It is not stored.")]
_MATCH_COLUMNS = ["photo", "box", "score", "certain"]


def find(
    photo: options.Photo,
    box: options.BoxText,
    min_score: Annotated[float | None, typer.Option(help="By default, the least that is worth a review.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    preset: Annotated[options.Preset, typer.Option(help="`paper` is the published baseline.")] = options.Preset.DEFAULT,
    label: options.Only = None,
    file: IsFile = False,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """List the other copies of an object, best first."""
    query, labels = Path(photo) if file else photo, options.labels_from(label)
    with connect() as client:
        found = client.objects.find(
            query, options.box_from(box), labels=labels, min_score=min_score, limit=limit, preset=preset
        )
        show(map(_match, found.matches), _MATCH_COLUMNS, as_json=as_json, empty=found.empty_reason)
        if sheet:
            from tagweave.cli.sheet import Tile, draw_sheet

            tiles = [Tile(each.photo_id, each.box, f"{each.score:.2f}", each.certain) for each in found.matches]
            draw_sheet(client, tiles, sheet)


def recommend(
    photo: options.Photo,
    box: options.BoxText,
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    label: options.Only = None,
    file: IsFile = False,
    as_json: options.Json = False,
) -> None:
    """List the tags that other copies of an object carry, best first."""
    query, labels = Path(photo) if file else photo, options.labels_from(label)
    with connect() as client:
        found = client.objects.recommend(query, options.box_from(box), labels=labels, limit=limit)
    columns = ["tag", "score", "boxes", "best_photo"]
    show(map(_recommendation, found.recommendations), columns, as_json=as_json, empty=found.empty_reason)


def propagate(
    photo: options.Photo,
    box: options.BoxText,
    tag: options.Tag,
    label: options.Only = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be tagged, and store nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Tag an object and every other copy of it. Certain matches are accepted; the others wait for review."""
    with connect() as client:
        started = client.objects.propagate(
            photo, tag, options.box_from(box), labels=options.labels_from(label), dry_run=dry_run
        )
        work, operation_id = finish(client, started, "Matches").propagation, started.operation_id
        records = (
            {
                **_match(each.match),
                "outcome": word(objects_pb2.PropagationMatch.Outcome, each.outcome),
                "id": each.tagging_id or None,
                "operation": operation_id,
            }
            for each in client.objects.matches(operation_id)
        )
        empty = work.empty_reason or "No other copy of the object was found."
        show(records, [*_MATCH_COLUMNS, "outcome", "id"], as_json=as_json, empty=empty)
    counts = f"{work.accepted_count} accepted, {work.suggested_count} to review"
    remark(f"{counts}, {work.already_tagged_count} tagged before, {work.blocked_count} blocked.")
    if dry_run:
        remark("This was a dry run: nothing was tagged.")
    elif work.accepted_count or work.suggested_count:
        remark(f"Review with `tagweave review`, or take it back with `tagweave undo {operation_id}`.")


def _match(match: objects_pb2.Match) -> Record:
    return {"photo": match.photo_id, "box": edges(match.box), "score": match.score, "certain": match.certain}


def _recommendation(found: objects_pb2.Recommendation) -> Record:
    evidence = [
        {
            "photo": each.photo_id,
            "box": edges(each.box),
            "score": each.score,
            "accepted_by": word(resources_pb2.Actor, each.accepted_by),
        }
        for each in found.evidence
    ]
    support = {"boxes": found.evidence_count, "best_photo": found.evidence[0].photo_id, "evidence": evidence}
    return {"tag": found.tag, "score": found.score, **support}
