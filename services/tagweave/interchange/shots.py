"""When and where the photos in files were taken."""

from collections.abc import Mapping
from pathlib import Path

from tagweave.domain.photos.events import Event, Shot, split_into_events
from tagweave.interchange.file_metadata import metadata_in


def events_in(files: Mapping[str, Path]) -> list[Event]:
    """The events that these files would make once imported."""
    return split_into_events(shot_in(name, path) for name, path in files.items())


def shot_in(name: str, path: Path) -> Shot:
    """A file that cannot be read is undated here, and is reported by whatever needs its pixels."""
    date, place = (metadata.capture.date, metadata.capture.place) if (metadata := metadata_in(path)) else (None, None)
    return Shot(name, date and date.seconds, place)
