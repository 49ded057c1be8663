"""Shows a library's standing objects the photos that have arrived. A batch commits its tags with their cursors."""

import logging
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.object_search import ExampleHit, KnownObject
from tagweave.gateway.backends.scope import Scope
from tagweave.gateway.objects import rivalry
from tagweave.gateway.objects.claims import Claims
from tagweave.gateway.objects.knowledge import Knowledge, Lessons
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.gateway.tags import near_duplicates
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import examples, missing, photos, standing_objects
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.records import LogEntry, Photo

logger = logging.getLogger(__name__)

_PHOTOS_A_BATCH = 16


@dataclass(frozen=True)
class _Arrival:
    photo: Photo
    objects: Mapping[str, KnownObject]  # by id: all that cover it, since any may be the better fit for a box
    due: Set[str]  # the ids of those to which it is new


@dataclass(frozen=True)
class _Batch:
    through: int  # its last change
    cursors: Mapping[str, int]  # of the objects that take part, as it found them
    lessons: Lessons
    arrivals: list[_Arrival]


def tag_next(
    backends: ObjectBackends,
    knowledge: Knowledge,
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
        library, batch = tx.library, _next_batch(tx, knowledge)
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
    for arrival, searched in map_concurrently(batch.arrivals, search, width):
        found = searched.result()
        with backends.catalog.reading(library) as tx:
            settled = rivalry.settled(tx, found, batch.lessons)
        seen.append((arrival.photo, {name: hits for name, hits in settled.items() if name in arrival.due}))
        hold()
    of_object = batch.lessons.identities
    identities = {photo.photo_id: {of_object[name] for name in found} for photo, found in seen if found}
    blocked = near_duplicates.survey(backends.catalog, backends.comparer, library, identities)
    hold()
    with backends.catalog.writing(library) as tx:
        near_duplicates.apply(tx, blocked)
        _commit(tx, batch, seen)


def _next_batch(tx: Transaction, knowledge: Knowledge) -> _Batch | None:
    cursors = standing_objects.cursors_behind(tx, tx.library.arrival_number)
    if not cursors:
        return None
    arrivals = standing_objects.arrivals_after(tx, min(cursors.values()), _PHOTOS_A_BATCH)
    cursors = {name: cursor for name, cursor in cursors.items() if cursor < arrivals[-1].number}
    lessons, due_photos = knowledge.of(tx), []
    for photo_id, details in photos.details(tx, [arrival.resource_id for arrival in arrivals]).items():
        objects = lessons.covering(details.labels)
        own = [arrival for arrival in arrivals if arrival.resource_id == photo_id]
        waiting = objects.keys() & cursors.keys()
        due = {name for arrival in own for name in waiting if _is_news(arrival, cursors[name], lessons.labels[name])}
        if due and not missing.is_missing(tx, photo_id) and (photo := photos.find(tx, photo_id)):
            due_photos.append(_Arrival(photo, objects, due))
    return _Batch(arrivals[-1].number, cursors, lessons, due_photos)


def _is_news(arrival: LogEntry, cursor: int, labels: Mapping[str, str]) -> bool:
    """Whether a change brought a photo, or one of the labels that an object asks for, since the object last ran."""
    return arrival.number > cursor and (not arrival.arrival or not labels.keys().isdisjoint(arrival.arrival))


def _commit(tx: Transaction, batch: _Batch, seen: list[tuple[Photo, dict[str, list[ExampleHit]]]]) -> None:
    """Anything may have changed during the searches. An object that has keeps its cursor, and searches again."""
    cursors = standing_objects.cursors_behind(tx, batch.through)
    unchanged = {name for name, cursor in cursors.items() if cursor == batch.cursors.get(name)}
    for _, found in seen:
        for object_id, hits in found.items():
            if not all(each.example and examples.is_current(tx, each.example) for each in hits):
                unchanged.discard(object_id)
    trusts = Trusts(tx)
    for photo, found in seen:
        present = photos.find(tx, photo.photo_id)
        if found and present and present.key == photo.key:  # with other bytes, it has arrived again
            labels = photos.details(tx, [photo.photo_id])[photo.photo_id].labels
            rows = [standing_objects.get(tx, name) for name in found if name in unchanged]
            claims = [(Claims(tx, row, trusts), row.object_id) for row in rows if row.labels.items() <= labels.items()]
            for each, object_id in claims:
                each.contest(photo.photo_id, found[object_id])
            for each, object_id in claims:
                each.add(photo.photo_id, found[object_id])
    standing_objects.advance(tx, list(unchanged), batch.through)
