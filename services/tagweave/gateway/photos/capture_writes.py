"""Keeps what an upload says of when and where its photo was taken."""

from dataclasses import replace
from datetime import timedelta

from tagweave.domain.photos.capture import Capture
from tagweave.store.catalog import photos
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Photo

_SAVING = timedelta(seconds=2)  # by which the two files of a RAW and JPEG pair may differ


def store(tx: Transaction, photo: Photo, capture: Capture | None, correction: Capture) -> bool:
    """Says whether the photo's date or place has changed."""
    # A date that came from the file's name outlasts a new name.
    read = replace(capture, date=capture.date or photo.as_read.date) if capture else photo.as_read
    corrected = correction.over(photo.correction)
    _write(tx, photo, read, corrected)
    return corrected.over(read) != photo.capture


def follow_edit(tx: Transaction, before: Photo) -> None:
    """A date or place that was changed in the file itself is the latest word. A date that it lost is kept."""
    after = photos.get(tx, before.photo_id)
    old, new, read, corrected = before.in_file, after.in_file, before.as_read, before.correction
    if new.date and new.date != old.date:
        read = replace(read, date=new.date)
        if old.date and abs(new.date.clock - old.date.clock) > _SAVING:
            corrected = replace(corrected, date=None)
    if new.place != old.place:
        read = replace(read, place=new.place)
        if new.place and old.place:
            corrected = replace(corrected, place=None)
    _write(tx, after, read, corrected)


def _write(tx: Transaction, photo: Photo, read: Capture, corrected: Capture) -> None:
    """Only what differs from the file's own is stored."""
    date = None if corrected.date == read.date else corrected.date
    place = None if corrected.place == read.place else corrected.place
    fields = {
        "read_capture": None if read == photo.in_file else read.fields(),
        "corrected_capture": Capture(date, place).fields() if date or place else None,
    }
    if list(fields.values()) != [photo.read_capture, photo.corrected_capture]:
        photos.change(tx, photo.photo_id, **fields)
