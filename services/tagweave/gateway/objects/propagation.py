"""Carries a person's tag to every other copy of the object (Ivanov et al. 2010, section 3.2.5).

The object then stands, and `arrivals` carries the tag to later photos.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from tagweave.domain.errors import Aborted
from tagweave.domain.tags.history import State
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.object_search import ExampleHit, KnownObject
from tagweave.gateway.objects import knowledge, rivalry, search
from tagweave.gateway.operations.runner import Job
from tagweave.gateway.tags import near_duplicates, tagging
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import (
    boxes,
    examples,
    object_searches,
    operations,
    photos,
    renamings,
    standing_objects,
    taggings,
    tags,
)
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import BareObject, Photo, Tagging

_HITS_A_BATCH = 50  # other writers wait for a batch


Propagation: TypeAlias = Operation[PropagationParameters]


@dataclass(frozen=True)
class Terms:
    labels: Mapping[str, str]
    user: str
    dry_run: bool
    once: bool  # leaves no standing object
    paused: bool = False  # how it leaves an object that does not stand yet


def start(tx: Transaction, photo: Photo, box: Box, tag: str, terms: Terms) -> Propagation:
    tag = tags.present(tx, tag)
    there = (row for row in seeds_on(tx, photo.photo_id) if row.identity == tag_identity(tag))
    own = max(there, key=lambda row: boxes.outline(row).overlap(box), default=None)
    asked = PropagationParameters(
        photo_id=photo.photo_id,
        pixel_digest=photo.pixel_digest,
        box=box,
        tagging_id=own.tagging_id if own and boxes.outline(own).is_same_object(box) else "",
        tag=tag,
        labels=terms.labels,
        dry_run=terms.dry_run,
        once=terms.once,
        paused=terms.paused,
        # The search may miss a photo that arrives from now on, so the standing object begins here.
        since=tx.library.change_number,
    )
    return operations.create(tx, terms.user, asked)


def seeds_on(tx: Transaction, photo_id: str) -> list[Tagging]:
    """The boxed tags of a photo that a person wrote, imported or accepted."""
    return [
        row for row in taggings.on_photo(tx, photo_id) if row.box_id and row.by_person and row.state == State.ACCEPTED
    ]


def propagate(backends: ObjectBackends, job: Job[PropagationParameters]) -> None:
    asked = job.operation.parameters
    query = search.query_for(backends, job.library, asked.photo_id, asked.box, asked.labels)
    with backends.catalog.reading(job.library) as tx:
        if photos.get(tx, asked.photo_id).pixel_digest != asked.pixel_digest:
            raise Aborted(f"photo_id: {asked.photo_id!r} was replaced before its tag had been carried over")
        scope = query.scope(photos.labelled_keys(tx, query.labels))
        placed = operations.matched_keys(tx, job.operation.operation_id)
        known = _known(tx, job.operation, query)
    # A resumed operation searches as the first run did, since the pictures that it found lead on to others.
    with closing(backends.search.find_all(query.region, scope, known, query.key)) as rounds:
        unplaced = ([each for each in found if each.hit.key not in placed] for found in rounds)
        for some in chain.from_iterable(map(_batches, unplaced)):
            with backends.catalog.reading(job.library) as tx:
                matches = search.matches_of(tx, query, [each.hit for each in some])
                identity = tag_identity(_tag_now(tx, job.operation))
            blocked = near_duplicates.survey(
                backends.catalog, backends.comparer, job.library, {each.photo_id: [identity] for each in matches}
            )
            with job.batch() as tx:
                near_duplicates.apply(tx, blocked)
                _place(tx, job, query, some)
    with job.batch(last=True) as tx:
        job.progress["empty_reason"] = backends.search.why_empty(query.region)
        if not asked.dry_run:
            job.progress["object_id"] = leave_standing(tx, job.operation)
        if object_id := job.progress.get("object_id"):
            _note_searched(tx, object_id, known)


def _tag_now(tx: Transaction, operation: Propagation) -> str:
    return renamings.name_now(tx, operation.parameters.tag, operation.parameters.since)


def _seed(tx: Transaction, operation: Propagation) -> Tagging | None:
    """The person's tagging that it began from, or the one that this has since been merged into."""
    asked = operation.parameters
    first = next((row for row in taggings.on_photo(tx, asked.photo_id) if row.tagging_id == asked.tagging_id), None)
    if first is None:
        return None
    names = first.identity, tag_identity(_tag_now(tx, operation))
    return next(
        (row for row in seeds_on(tx, first.photo_id) if row.box_id == first.box_id and row.identity in names), None
    )


def _known(tx: Transaction, operation: Propagation, query: search.Query) -> KnownObject:
    """What earlier propagations and their reviews have taught of the object."""
    asked = operation.parameters
    identity, row = (
        tag_identity(_tag_now(tx, operation)),
        examples.object_shown_by(tx, asked.tagging_id, asked.labels),
    )
    shown = examples.by_object(tx, row.object_id).get(row.object_id, []) if row else []
    rest = [each for each in shown if each.tagging_id != asked.tagging_id]
    return knowledge.for_search(tx, identity, asked.labels, rest, (query.key, asked.box))


def _note_searched(tx: Transaction, object_id: str, known: KnownObject) -> None:
    """A new object need not be searched for again until it knows more than its propagation did."""
    row = standing_objects.get(tx, object_id)
    if row.knowledge is None:
        seed = examples.by_object(tx, object_id).get(object_id, [])[:1]
        object_searches.set_knowledge(tx, row, knowledge.digest(seed, known.rejections))


def _batches(hits: list[ExampleHit]) -> Iterator[list[ExampleHit]]:
    """A picture's hits stay together, since a resumed operation passes over every picture that it has begun."""
    by_key: defaultdict[int, list[ExampleHit]] = defaultdict(list)
    for each in hits:
        by_key[each.hit.key].append(each)
    batch: list[ExampleHit] = []
    for picture in by_key.values():
        batch += picture
        if len(batch) >= _HITS_A_BATCH:
            yield batch
            batch = []
    yield batch  # even if empty: committing it shows whether the operation was cancelled


def _place(tx: Transaction, job: Job[PropagationParameters], query: search.Query, hits: list[ExampleHit]) -> None:
    row, trusts = job.operation, Trusts(tx)
    trusted = trusts.of(row.user).trusted
    if tx.library.suggest_only:
        job.progress["suggest_only_reason"] = "The library is set to suggest only."
    elif not trusted:
        job.progress["suggest_only_reason"] = "Other users have rejected too many of this user's tags."
    sure = {each.hit for each in hits if trusted and trusts.allow_accepting(each.hit.certain, each.example)}
    tag, dry_run = _tag_now(tx, row), row.parameters.dry_run
    for match in search.matches_of(tx, query, [each.hit for each in hits]):
        hit = match.hit
        is_sure = hit in sure and not rivalry.is_taken(tx, match.photo_id, tag_identity(tag), query.labels, hit)
        claim = tagging.machine_claim(row, hit.score, sure=is_sure)
        placement = tagging.tag_by_machine(tx, match.photo_id, hit.box, tag, claim, dry_run=dry_run)
        found = {"photo_id": match.photo_id, "score": hit.score, "certain": hit.certain, **hit.box._asdict()}
        operations.add_match(tx, row.operation_id, **found, **vars(placement))
        if placement.tagging_id and not dry_run:
            rivalry.contest(tx, match.photo_id, hit.box, tag_identity(tag))
        job.count(f"{placement.outcome}_count")


def leave_standing(tx: Transaction, operation: Propagation) -> str:
    """Join the object with this tag and these labels, or else make it. Returns its id, or "" if none is kept.

    A one-off propagation only adds to what an object knows of a thing that it has matched.
    """
    asked, operation_id = operation.parameters, operation.operation_id
    seed = _seed(tx, operation)
    if seed is None:  # a person has taken the tag off since
        return ""
    row: BareObject | None = examples.object_shown_by(tx, seed.tagging_id, asked.labels)
    row = row or examples.object_matched_by(tx, operation_id, asked.labels)
    if not asked.once:
        row = object_for(tx, _tag_now(tx, operation), asked.labels, continues=row is not None)
        standing_objects.keep(tx, row, operation, asked.since)
        if asked.paused and row.state == standing_objects.RETIRED:
            standing_objects.set_state(tx, row.object_id, standing_objects.PAUSED)
    if row:
        examples.link(tx, row.object_id, seed.tagging_id, 1.0, seed=True)
        examples.link_matches(tx, row.object_id, operation_id)
        if asked.once:  # else keeping it has told those who hold its examples in memory
            tx.log("standing_object", row.object_id)
    return row.object_id if row and not asked.once else ""


def object_for(tx: Transaction, tag: str, labels: Mapping[str, str], *, continues: bool) -> BareObject:
    """A retired object that comes back for another thing leaves its earlier examples out."""
    identity = tags.intern(tx, tag)
    row = standing_objects.of_tag(tx, identity, labels) or standing_objects.create(tx, identity, labels)
    if row.state == standing_objects.RETIRED and not continues:
        examples.exclude(tx, row.object_id)
    return row
