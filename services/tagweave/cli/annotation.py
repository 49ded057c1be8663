"""The command that predicts tags for albums."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.batches import batches_of_album, batches_of_files
from tagweave.cli.connection import connect
from tagweave.cli.imports import photos_below
from tagweave.cli.output import Record, counted, edges, remark, show
from tagweave.cli.progress import progress_bar
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.folders import album_of, is_photo
from tagweave.interchange.tables import read_table
from tagweave.interchange.word_lists import read_words
from tagweave.v1.albums_pb2 import PhotoAnnotation, ScoredTag


def annotate(
    source: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            metavar="FOLDER|ALBUMS.csv",
            help="Each subfolder is an album. A table has the columns photo and album.",
        ),
    ] = None,
    album: Annotated[str | None, typer.Option(metavar="ID", help="An imported album, in place of files.")] = None,
    model: options.Model = options.ModelKind.EMBEDDING,
    events: Annotated[bool, typer.Option("--events", help="Split albums by capture time and place.")] = False,
    no_context: Annotated[bool, typer.Option("--no-context", help="Tag each photo on its own, with no group.")] = False,
    group: Annotated[str, typer.Option(metavar="NAME", help="Every album's group, in place of matching.")] = "",
    forbid: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A group not to match. May be repeated.")
    ] = None,
    vocabulary: options.Vocabulary = None,
    top: options.Top = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Use only what photos with this label taught, and only such photos of --album. May be repeated.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Predict tags for albums: by default, those that are likely right. Nothing is stored."""
    if (source is None) == (album is None):
        raise InvalidArgument("annotate", "give a folder, a CSV file or --album, and only one")
    words, labels = read_words(vocabulary) if vocabulary else [], options.labels_from(label)
    albums, failures = _albums_in(source) if source else ({}, 0)
    untaught = 0

    def records() -> Iterator[Record]:
        nonlocal failures, untaught
        if album is None:
            total, work = sum(map(len, albums.values())), batches_of_files(albums, by_events=events)
        else:
            total = client.albums.get(album, labels=labels).photo_count
            work = iter(batches_of_album(client, album, labels, by_events=events))
        with progress_bar("Tagging", total) as update:
            done = 0
            for batch in work:
                annotations = client.albums.annotate(
                    batch.photos,
                    model=model,
                    vocabulary=words,
                    top=top or 0,
                    context=not no_context and (batch.coherent or bool(group)),
                    group=group,
                    forbid=forbid or (),
                    labels=labels,
                    progress=lambda read, done=done: update(completed=done + read),  # type: ignore[misc]
                )
                done += len(annotations)
                for each in annotations:
                    if each.HasField("error"):
                        failures += 1
                        remark(f"{each.photo_id}: {each.error.message}")
                    else:
                        untaught += not (each.model_version or each.tags)
                        yield _record(each, batch.name)

    with connect() as client:
        show(records(), ["photo", "group", "tags"], as_json=as_json)
    if untaught:
        remark(f"No tags for {counted(untaught, 'photo')}, which no trained group may teach.")
    raise typer.Exit(1 if failures else 0)


def scored_tag_record(scored: ScoredTag) -> Record:
    box = edges(scored.box) if scored.HasField("box") else None
    return {"tag": scored.tag, "score": scored.score, "box": box, "parents": list(scored.parents)}


def _record(annotation: PhotoAnnotation, album: str) -> Record:
    groups = [
        {"group": each.group_id, "weight": each.weight, "score": each.score, "related": list(each.related_group_ids)}
        for each in annotation.groups
    ]
    return {
        "photo": annotation.photo_id,
        "album": album,
        "group": annotation.group_id or None,
        "groups": groups,
        "tags": list(map(scored_tag_record, annotation.tags)),
    }


def _albums_in(source: Path) -> tuple[dict[str, dict[str, Path]], int]:
    """Each album's files by name, and the number that cannot be read."""
    albums: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    if source.is_dir():
        listing = photos_below(source)
        for name, path in listing.photos.items():
            albums[album_of(name)][name] = path
        return albums, len(listing.failures)
    if is_photo(source):
        raise InvalidArgument(str(source), "is one photo; give the folder that holds its album")
    for row in read_table(source, ["photo", "album"]):
        albums[row.name("album")][row.required("photo")] = row.path("photo")
    return albums, 0
