"""The command that shows how a camera roll splits into events."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timezone
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.batches import is_coherent
from tagweave.cli.connection import connect
from tagweave.cli.imports import photos_below
from tagweave.cli.output import Record, counted, remark, show
from tagweave.client import AlreadyExists, Client
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.capture import Place
from tagweave.v1.events_pb2 import Event

_COLUMNS = ["event", "end", "place", "photos", "first"]
_PHOTOS_A_CALL = 1000


def events(
    folder: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, metavar="[FOLDER]", help="Files, not imported.")
    ] = None,
    album: Annotated[str, typer.Option(metavar="ID", help="Split this album.")] = "",
    save: Annotated[bool, typer.Option("--save", help="Make an album of each event.")] = False,
    label: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """List the events, by capture time and place, among the photos that are in no album."""
    if folder:
        if album or save or label:
            raise InvalidArgument("FOLDER", "--album, --label and --save are for imported photos, and take no folder")
        _show(_in_folder(folder), as_json)
        return
    with connect() as client:
        found = list(client.events.list(album, labels=options.labels_from(label)))
        empty = "The album is empty." if album else "No photo is outside an album. --album splits one."
        _show(map(_stored, found), as_json, empty)
        if save:
            coherent = [event for event in found if is_coherent(event)]
            for event in coherent:
                _save(client, event)
            remark(f"Saved {counted(len(coherent), 'album')}.")


def _show(records: Iterator[Record], as_json: bool, empty: str = "") -> None:
    show(records if as_json else map(_ending_locally, records), _COLUMNS, as_json=as_json, empty=empty)


def _ending_locally(record: Record) -> Record:
    """In the zone that the event's name gives, so that a person can compare the two."""
    with suppress(ValueError):  # a rough date, or none
        if offset := datetime.fromisoformat(record["event"].partition(" ")[0]).utcoffset():
            return {**record, "end": datetime.fromisoformat(record["end"]).astimezone(timezone(offset)).isoformat()}
    return record


def _in_folder(folder: Path) -> Iterator[Record]:
    from tagweave.interchange.shots import events_in

    for event in events_in(photos_below(folder).photos):
        yield _record(event.name, [shot.name for shot in event.shots], event.times, event.place)


def _stored(event: Event) -> Record:
    times = [event.start_time.seconds, event.end_time.seconds] if event.HasField("start_time") else []
    place = (event.place.latitude, event.place.longitude) if event.HasField("place") else None
    return _record(event.event_id, list(event.photo_ids), times, place)


def _record(name: str, photos: list[str], times: Sequence[int], place: Place | None) -> Record:
    start, end = (_text(pick(times)) if times else None for pick in (min, max))
    facts = {"start": start, "end": end, "place": list(place) if place else None}
    return {"event": name, **facts, "photos": len(photos), "first": photos[0], "photo_ids": photos}


def _text(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _save(client: Client, event: Event) -> None:
    with suppress(AlreadyExists):  # a run that was interrupted
        client.albums.create(event.event_id)
    for first in range(0, len(event.photo_ids), _PHOTOS_A_CALL):
        client.albums.update_photos(event.event_id, add=event.photo_ids[first : first + _PHOTOS_A_CALL])
