"""Which photos are matched to a group together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tagweave.gateway.albums.events import events_of
from tagweave.gateway.backends.album_tagger import MAX_ALBUM_PHOTOS
from tagweave.store.catalog import album_order, photos
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.parameters import SuggestionParameters
from tagweave.store.catalog.records import Photo

_NEIGHBOURS = 20  # on each side: enough to match a group, and a new photo costs the same in an album of any size


@dataclass(frozen=True)
class Batch:
    album_id: str  # empty for those in no album
    event: str  # empty for a whole album
    photos: Sequence[Photo]  # by id
    coherent: bool

    def cursor(self, photo: Photo) -> list[str]:
        """Work goes in the order of these, so one says what is left even after the library has changed."""
        return [self.album_id, self.event, photo.photo_id]


def of_album(terms: SuggestionParameters, album_id: str, members: Iterable[Photo]) -> Iterator[Batch]:
    rows = {row.photo_id: row for row in members}
    if album_id and not terms.split_albums and 0 < len(rows) <= MAX_ALBUM_PHOTOS:
        yield Batch(album_id, "", [rows[name] for name in sorted(rows)], coherent=True)
        return
    for event in events_of(rows.values()):
        own = [rows[name] for name in sorted(shot.name for shot in event.shots)]
        yield Batch(album_id, event.name, own, event.coherent or bool(album_id and not terms.split_albums))


def around(tx: Transaction, terms: SuggestionParameters, wanted: Sequence[Photo]) -> list[Batch]:
    """Some photos, each with its neighbours in each of its albums."""
    by_album = defaultdict(list)
    for photo_id, details in photos.details(tx, [photo.photo_id for photo in wanted]).items():
        for album_id in [terms.album_id] if terms.album_id else details.album_ids or [""]:
            by_album[album_id].append(photo_id)
    found: list[Batch] = []
    for album_id, own in by_album.items():
        found += of_album(terms, album_id, named(tx, own + album_order.neighbours(tx, album_id, own, _NEIGHBOURS)))
    return found


def named(tx: Transaction, photo_ids: Sequence[str]) -> list[Photo]:
    """Those that are in the library, and not missing."""
    gone = photos.missing_times(tx, photo_ids)
    photo_ids = [photo_id for photo_id in photo_ids if photo_id not in gone]
    return photos.files(tx, Page(len(photo_ids)), {}, "", photo_ids) if photo_ids else []
