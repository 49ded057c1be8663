"""Commands on a boxed object."""

from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, edges, remark, show, word
from tagweave.domain.vision.box import Box
from tagweave.v1 import objects_pb2, resources_pb2

IsFile = Annotated[bool, typer.Option("--file", help="PHOTO is a file to send with the call. It is not stored.")]
MATCH_COLUMNS = ["photo", "box", "score", "certain"]


def find(
    photo: options.Photo,
    box: options.BoxUnlessFile = None,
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
    outline = _outline(box, file=file)
    with connect() as client:
        found = client.objects.find(query, outline, labels=labels, min_score=min_score, limit=limit, preset=preset)
        show(map(match_record, found.matches), MATCH_COLUMNS, as_json=as_json, empty=found.empty_reason)
        if sheet:
            from tagweave.cli.sheet import Tile, draw_sheet

            tiles = [Tile(each.photo_id, each.box, f"{each.score:.2f}", each.certain) for each in found.matches]
            draw_sheet(client, tiles, sheet)


def recommend(
    photo: options.Photo,
    box: options.BoxUnlessFile = None,
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    label: options.Only = None,
    file: IsFile = False,
    as_json: options.Json = False,
) -> None:
    """List the tags that other copies of an object carry, best first. With none, guess what it is."""
    query, labels = Path(photo) if file else photo, options.labels_from(label)
    outline = _outline(box, file=file)
    with connect() as client:
        found = client.objects.recommend(query, outline, labels=labels, limit=limit)
    columns = ["tag", "score", "boxes", "best_photo"]
    show(map(_recommendation, found.recommendations), columns, as_json=as_json, empty=found.empty_reason)
    if found.guesses:  # not on standard output, where a program would take one for a match
        guesses = ", ".join(f"{each.tag} ({each.score:.2f})" for each in found.guesses)
        remark(f"A guess, from its look alone: {guesses}.")


def _outline(box: str | None, *, file: bool) -> Box | None:
    if box is None and not file:
        raise typer.BadParameter("give --box, which only --file can do without")
    return None if box is None else options.box_from(box)


def match_record(match: objects_pb2.Match) -> Record:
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
