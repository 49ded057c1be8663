"""Commands that say what one photo shows."""

from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.annotation import scored_tag_record
from tagweave.cli.connection import connect
from tagweave.cli.objects import IsFile
from tagweave.cli.output import edges, remark, show
from tagweave.interchange.word_lists import read_words


def annotate_photo(
    photo: options.Photo,
    vocabulary: options.Vocabulary = None,
    top: options.Top = None,
    label: options.Only = None,
    file: IsFile = False,
    as_json: options.Json = False,
) -> None:
    """List a photo's standing objects, then its everyday and learned tags. Nothing is stored."""
    words, labels = read_words(vocabulary) if vocabulary else [], options.labels_from(label)
    with connect() as client:
        found = client.recognition.annotate(
            Path(photo) if file else photo, labels=labels, vocabulary=words, top=top or 0
        )
    objects = [
        {
            "kind": "object",
            "tag": each.tag,
            "score": each.score,
            "box": edges(each.box),
            "parents": [],
            "certain": each.certain,
        }
        for each in found.objects
    ]
    tags = [{"kind": "tag", **scored_tag_record(each), "certain": None} for each in found.tags]
    columns = ["kind", "tag", "score", "box", "parents", "certain"]
    show([*objects, *tags], columns, as_json=as_json, empty="Nothing was recognised.")
    if found.no_tags_reason:
        remark(f"No everyday tags: {found.no_tags_reason}")


def likely_boxes(
    photo: options.Photo,
    limit: Annotated[int, typer.Option(min=1, max=48)] = 20,
    label: options.Only = None,
    file: IsFile = False,
    as_json: options.Json = False,
) -> None:
    """List boxes round the things in a photo, the clearest first, each with a guess at what it is."""
    query, labels = Path(photo) if file else photo, options.labels_from(label)
    with connect() as client:
        found = client.recognition.likely_objects(query, labels=labels, limit=limit)
    records = (
        {
            "box": edges(each.box),
            "score": each.score,
            "guess": scored_tag_record(each.guess) if each.guess.tag else None,
        }
        for each in found
    )
    show(records, ["box", "score", "guess"], as_json=as_json)
