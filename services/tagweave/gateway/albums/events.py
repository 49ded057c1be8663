"""The events among a library's photos."""

from collections.abc import Iterable
from datetime import timedelta

from tagweave.domain.photos.capture import EPOCH, CaptureDate
from tagweave.domain.photos.events import Event, Shot, split_into_events
from tagweave.store.catalog.database import SECOND
from tagweave.store.catalog.records import Photo


def events_of(photos: Iterable[Photo]) -> list[Event]:
    return split_into_events(map(_shot, photos))


def _shot(row: Photo) -> Shot:
    capture = row.capture
    if capture.date or row.capture_time is None:
        return Shot(row.photo_id, capture.date, capture.place)
    # Release 0.1.0 kept no zone. Its photos go on as if taken in UTC, and so keep their events.
    return Shot(row.photo_id, CaptureDate(EPOCH + timedelta(seconds=row.capture_time // SECOND), 0), capture.place)
