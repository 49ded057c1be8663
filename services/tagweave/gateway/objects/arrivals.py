"""Shows a library's standing objects the photos that have arrived. A batch commits its tags with their cursors."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.object_search import ExampleHit, KnownObject
from tagweave.gateway.backends.scope import Scope
from tagweave.gateway.objects import knowledge
from tagweave.gateway.objects.claims import Claims
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.gateway.tags import near_duplicates
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import examples, missing, photos, standing_objects
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.records import LogEntry, Photo, StandingObject

logger = logging.getLogger(__name__)

_PHOTOS_A_BATCH = 16


@dataclass(frozen=True)
class _Arrival:
    photo: Photo
    objects: Mapping[str, KnownObject]  # by id: those to which the photo is new


@dataclass(frozen=True)
class _Batch:
    through: int  # its last change
    cursors: Mapping[str, int]  # of the objects that take part, as it found them
    identities: Mapping[str, str]  # of their tags
    arrivals: list[_Arrival]


def tag_next(
    backends: ObjectBackends,
    library: Library,
    width: int,
    hold: Callable[[], None],
    *,
    pass_over_failures: bool = False,
) -> None:
    """One batch, with `width` photos under way at once. It stores nothing if it raises.

    `hold` is called first and after each photo, and raises if the work is another gateway's.
    """
    hold()
    with backends.catalog.reading(library) as tx:
        library, batch = tx.library, _next_batch(tx)
    if batch is None:
        return
    scope = Scope(library.uid, library.index_number)

    def search(arrival: _Arrival) -> dict[str, list[ExampleHit]]:
        try:
            return backends.search.recognise(scope, arrival.photo.key, arrival.photo.image, arrival.objects)
        except Exception as error:
            if not pass_over_failures or is_transient(error):
                raise
            logger.exception("standing objects pass over photo %r of %r", arrival.photo.photo_id, library.library_id)
            return {}

    seen = []
    for arrival, found in map_concurrently(batch.arrivals, search, width):
        seen.append((arrival.photo, found.result()))
        hold()
    identities = {photo.photo_id: {batch.identities[name] for name in found} for photo, found in seen if found}
    blocked = near_duplicates.survey(backends.catalog, backends.comparer, library, identities)
    hold()
    with backends.catalog.writing(library) as tx:
        near_duplicates.apply(tx, blocked)
        _commit(tx, batch, seen)


def _next_batch(tx: Transaction) -> _Batch | None:
    waiting = standing_objects.behind(tx, tx.library.arrival_number)
    if not waiting:
        return None
    arrivals = standing_objects.arrivals_after(tx, min(row.cursor for row in waiting), _PHOTOS_A_BATCH)
    objects = [row for row in waiting if row.cursor < arrivals[-1].number]
    known = knowledge.of_objects(tx, objects)
    due_photos = []
    for photo_id, details in photos.details(tx, [arrival.resource_id for arrival in arrivals]).items():
        own = [arrival for arrival in arrivals if arrival.resource_id == photo_id]
        due = {
            row.object_id: known[row.object_id]
            for row in objects
            if row.object_id in known and _covers(row, details) and any(_is_news(arrival, row) for arrival in own)
        }
        if due and not missing.is_missing(tx, photo_id) and (photo := photos.find(tx, photo_id)):
            due_photos.append(_Arrival(photo, due))
    cursors = {row.object_id: row.cursor for row in objects}
    return _Batch(arrivals[-1].number, cursors, {row.object_id: row.identity for row in objects}, due_photos)


def _covers(row: StandingObject, photo: photos.Details) -> bool:
    return row.labels.items() <= photo.labels.items()


def _is_news(arrival: LogEntry, row: StandingObject) -> bool:
    """Whether a change brought a photo, or one of the labels that an object asks for, since the object last ran."""
    return arrival.number > row.cursor and (not arrival.arrival or not row.labels.keys().isdisjoint(arrival.arrival))


def _commit(tx: Transaction, batch: _Batch, seen: list[tuple[Photo, dict[str, list[ExampleHit]]]]) -> None:
    """Anything may have changed during the searches. An object that has keeps its cursor, and searches again."""
    objects = {
        row.object_id: row
        for row in standing_objects.behind(tx, batch.through)
        if row.cursor == batch.cursors.get(row.object_id)
    }
    for _, found in seen:
        for object_id, hits in found.items():
            if not all(each.example and examples.is_current(tx, each.example) for each in hits):
                objects.pop(object_id, None)
    trusts = Trusts(tx)
    for photo, found in seen:
        present = photos.find(tx, photo.photo_id)
        if found and present and present.key == photo.key:  # with other bytes, it has arrived again
            details = photos.details(tx, [photo.photo_id])[photo.photo_id]
            for object_id, hits in found.items():
                if object_id in objects and _covers(objects[object_id], details):
                    Claims(tx, objects[object_id], trusts).add(photo.photo_id, hits)
    standing_objects.advance(tx, list(objects), batch.through)
