"""When and where the photos in files were taken."""

from collections.abc import Mapping
from pathlib import Path

from tagweave.domain.photos.events import Event, Shot, split_into_events
from tagweave.interchange.captures import Captures
from tagweave.interchange.file_metadata import metadata_in
from tagweave.interchange.pairs import Pairs


def events_in(files: Mapping[str, Path]) -> list[Event]:
    """The events that these files would make once imported."""
    captures, shots = Captures(Pairs()), []
    for name, path in files.items():
        capture = told.correction.over(told.capture) if (told := captures.of(path)) else None
        shots.append(Shot(name, capture.date, capture.place) if capture else Shot(name, None, None))
    return split_into_events(shots)


def time_in(path: Path) -> int | None:
    """What the file itself says, in seconds since 1970. It tells one shot from another, which a mere day does not."""
    date = metadata.capture.date if (metadata := metadata_in(path)) else None
    return date.seconds if date and date.exact else None
