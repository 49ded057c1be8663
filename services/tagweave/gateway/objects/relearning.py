"""Searches a library again for an object that has learned something, and revises the machine's tags to match.

Nothing reports a lesson. Examples and rejections are read as they are, so a digest of them shows every kind of change.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from weakref import WeakSet

import sqlalchemy as sql

from tagweave.domain.errors import NotFound
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.object_search import ExampleHit, KnownObject
from tagweave.gateway.objects import knowledge, search
from tagweave.gateway.objects.claims import Claims
from tagweave.gateway.operations.library_worker import LibraryWorker
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.gateway.tags import near_duplicates
from tagweave.gateway.tags.trust import Trusts
from tagweave.runtime.process.background import every
from tagweave.store.catalog import (
    examples,
    label_scopes,
    libraries,
    missing,
    object_searches,
    photos,
    schema,
    standing_objects,
    tags,
)
from tagweave.store.catalog.changed_libraries import ChangedLibraries
from tagweave.store.catalog.database import Condition, Library, Transaction, give_way, now
from tagweave.store.catalog.examples import Example
from tagweave.store.catalog.records import BareObject, StandingObject, StandingPropagation

logger = logging.getLogger(__name__)

_NOTICE_SECONDS = 3
_PHOTOS_A_BATCH = 25  # other writers wait for a batch


class RelearningWorker(LibraryWorker):
    def __init__(self, backends: ObjectBackends, known: knowledge.Knowledge) -> None:
        super().__init__("relearning", backends.catalog, schema.relearning_leases)
        self._backends = backends
        self._noticed: dict[str, int] = {}  # the change at which each library was last looked at, by uid
        self._knowledge = known
        self._digested = WeakSet[knowledge.Lessons]()  # which have been compared with every object's digest
        self._changed = ChangedLibraries()

    @contextmanager
    def running(self) -> Iterator[None]:
        with super().running(), every(_NOTICE_SECONDS, self.notice_all, "lessons"):
            yield

    def notice_all(self) -> None:
        with self._catalog.snapshot() as db:
            changed = [libraries.by_uid(db, uid) for uid in self._changed.with_work(db, self._unnoticed)]
        for library in changed:
            with suppress(NotFound):  # deleted since
                self.notice(library)

    def _unnoticed(self, db: sql.Connection, among: Condition) -> list[str]:
        numbers = object_searches.change_numbers(db, among)
        self._noticed = {uid: number for uid, number in self._noticed.copy().items() if uid in numbers}
        return [uid for uid, number in numbers.items() if self._noticed.get(uid) != number]

    def notice(self, library: Library) -> None:
        """Schedule a search for each object whose knowledge has changed. It needs no lease."""
        if self._noticed.get(library.uid) == library.change_number:
            return
        with self._catalog.reading(library) as tx:
            number, lessons = tx.library.change_number, self._knowledge.of(tx)
            any_taught = lessons not in self._digested and bool(_taught(tx, lessons))
        if any_taught:
            with self._catalog.writing(library) as tx:
                for row, digest in _taught(tx, self._knowledge.of(tx)):
                    object_searches.set_knowledge(tx, row, digest)
                    if row.knowledge is not None:  # else it is from an older release, whose tags stay as they are
                        object_searches.schedule(tx, row)
        else:
            self._digested.add(lessons)
        self._noticed[library.uid] = number

    def hurry(self, library: Library, through: int, labels: Mapping[str, str]) -> bool:
        """Start the searches that are owed up to a change, and say whether there are any."""

        def owed(tx: Transaction) -> list[BareObject]:
            rows, wanted = object_searches.owed(tx, through), labels.items()
            return [row for row in rows if row.labels.items() <= wanted or wanted <= row.labels.items()]

        with self._catalog.reading(library) as tx:
            rows = owed(tx)
        if any(row.due_time and row.due_time > now() for row in rows):
            with self._catalog.writing(library) as tx:
                for row in owed(tx):
                    object_searches.hurry(tx, row)
            self.wake()
        return bool(rows)

    def behind(self, db: sql.Connection) -> Iterable[str]:
        return object_searches.libraries_due(db)

    def work(self, library: Library, hold: Callable[[], None], *, pass_over_failures: bool) -> bool:
        with self._catalog.reading(library) as tx:
            object_id = object_searches.next_due(tx)
            if object_id is None:
                return False
            row, number = standing_objects.get(tx, object_id), tx.library.change_number
            plan = _plan(tx, row)
        try:
            if plan and not _search_again(self._backends, plan, hold):
                return True
        except Exception as error:
            if not pass_over_failures or is_transient(error):
                raise
            logger.exception("object %s of %r is not searched for again", object_id, library.library_id)
        with self._catalog.writing(library) as tx:
            object_searches.finish(tx, row, number)
        return True


def _taught(tx: Transaction, lessons: knowledge.Lessons) -> list[tuple[BareObject, str]]:
    """The objects whose knowledge is not as last noticed, each with its present digest."""
    rows = standing_objects.unretired(tx)
    each_known = (lessons.known.get(row.object_id, KnownObject([], [])) for row in rows)
    digests = (knowledge.digest(each.examples, each.rejections) for each in each_known)
    return [(row, digest) for row, digest in zip(rows, digests, strict=True) if digest != row.knowledge]


@dataclass(frozen=True)
class _Plan:
    """An object and its library, as they were when a search began."""

    library: Library
    row: StandingObject
    propagations: list[StandingPropagation]
    start: Example
    known: KnownObject  # all else
    allowed_keys: frozenset[int] | None
    tagged: Mapping[str, int]  # the photos with its unreviewed tags, and their keys


def _plan(tx: Transaction, row: StandingObject) -> _Plan | None:
    """None if it may tag nothing. Its tags then stay."""
    shown = examples.by_object(tx, row.object_id).get(row.object_id)
    if not shown or tags.is_blocked(tx, row.identity):
        return None
    start, *rest = shown
    known = knowledge.for_search(tx, row.identity, row.labels, rest, (start.key, start.box))
    keys, tagged = photos.labelled_keys(tx, row.labels), object_searches.tagged_photos(tx, row)
    known = replace(known, tagged=set(tagged.values()))
    return _Plan(tx.library, row, standing_objects.propagations(tx, row.object_id), start, known, keys, tagged)


def _search_again(backends: ObjectBackends, plan: _Plan, hold: Callable[[], None]) -> bool:
    """Says whether the verdict was stored whole. Storing it twice changes nothing, so there is no cursor."""
    with every(1, hold, "relearning lease"):  # the first round may take longer than a lease lasts
        verdict = _verdict(backends, plan)
        matched = {photo_id: [plan.row.identity] for photo_id, (_, hits) in verdict.items() if hits}
        blocked = near_duplicates.survey(backends.catalog, backends.comparer, plan.library, matched)
    for some in batches(sorted(verdict), _PHOTOS_A_BATCH):
        hold()
        with backends.catalog.writing(plan.library) as tx:
            if not _still_holds(tx, plan):
                return False
            own = [pair for pair in blocked.pairs if pair.copy.photo_id in some]
            near_duplicates.apply(tx, replace(blocked, pairs=own))
            claims = Claims(tx, plan.row, Trusts(tx))
            for photo_id in some:
                (key, hits), photo = verdict[photo_id], photos.find(tx, photo_id)
                is_there = photo and photo.key == key and not missing.is_missing(tx, photo_id)
                if is_there and label_scopes.is_within(tx, photo_id, plan.row.labels):
                    claims.revise(photo_id, hits)
        give_way()
    return True


def _verdict(backends: ObjectBackends, plan: _Plan) -> dict[str, tuple[int, list[ExampleHit]]]:
    """The key and the matches of each photo that has a match, or a tag that may have lost its own."""
    start = plan.start
    if start.photo_id:
        query = search.query_for(backends, plan.library, start.photo_id, start.box, plan.row.labels)
    else:
        query = search.Query(
            plan.library, backends.search.describe(start.image, start.box), start.key, None, plan.row.labels
        )
    with closing(
        backends.search.find_all(query.region, query.scope(plan.allowed_keys), plan.known, query.key)
    ) as found:
        example_of = {each.hit: each.example or start for hits in found for each in hits}
    by_photo: defaultdict[str, list[ExampleHit]] = defaultdict(list)
    with backends.catalog.reading(plan.library) as tx:
        for match in search.matches_of(tx, query, example_of):
            by_photo[match.photo_id].append(ExampleHit(match.hit, example_of[match.hit]))
    unmatched = {photo_id: (key, list[ExampleHit]()) for photo_id, key in plan.tagged.items()}
    return unmatched | {photo_id: (hits[0].hit.key, hits) for photo_id, hits in by_photo.items()}


def _still_holds(tx: Transaction, plan: _Plan) -> bool:
    """A verdict that only lacks the latest answers is still better than the one before it."""
    row = standing_objects.get(tx, plan.row.object_id)
    return (
        (row.state, row.identity) == (standing_objects.ACTIVE, plan.row.identity)
        and standing_objects.propagations(tx, row.object_id) == plan.propagations
        and not tags.is_blocked(tx, row.identity)
        and all(examples.is_current(tx, each) for each in (plan.start, *plan.known.examples))
    )
