"""Carries a person's tag to every other copy of the object (Ivanov et al. 2010, section 3.2.5)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.metadata import version

from tagweave.domain.box import Box
from tagweave.domain.errors import Aborted
from tagweave.domain.tag_history import Action, Event, Source
from tagweave.gateway import finding, tagging
from tagweave.gateway.object_search import Hit
from tagweave.gateway.work.runner import Job
from tagweave.store.catalog import operations, photos
from tagweave.store.catalog.database import Row, Transaction

KIND = "propagation"
_HITS_A_BATCH = 50  # other writers wait for a batch
_MODEL_VERSION = f"tagweave-{version('tagweave')}"  # the detector learns nothing, so the release fixes it


def start(
    tx: Transaction, photo: Row, box: Box, tag: str, labels: Mapping[str, str], user: str, *, dry_run: bool
) -> Row:
    seed = {"photo_id": photo.photo_id, "pixel_digest": photo.pixel_digest, "box": box}
    return operations.create(tx, KIND, user, {**seed, "tag": tag, "labels": labels, "dry_run": dry_run})


def propagate(job: Job) -> None:
    backends, asked = job.backends, job.row.parameters
    query = finding.query_for(backends, job.library, asked["photo_id"], Box(*asked["box"]), asked["labels"])
    with backends.catalog.reading(job.library) as tx:
        if photos.get(tx, asked["photo_id"]).pixel_digest != asked["pixel_digest"]:
            raise Aborted(f"photo_id: {asked['photo_id']!r} was replaced before its tag had been carried over")
        scope = query.scope(photos.labelled_keys(tx, query.labels))
        placed = operations.matched_keys(tx, job.row.operation_id)
    # A resumed operation searches as the first run did, since the pictures that it found lead on to others.
    for hits in backends.search.sweep(query.region, scope, query.key):
        for some in _batches([hit for hit in hits if hit.key not in placed]):
            with job.batch() as tx:
                for match in finding.matches_of(tx, query, some):
                    _place(tx, job, match)
    with job.batch(last=True):
        job.progress["empty_reason"] = backends.search.why_empty(query.region)


def _batches(hits: list[Hit]) -> Iterator[list[Hit]]:
    """A picture's hits stay together, since a resumed operation passes over every picture that it has begun."""
    by_key: defaultdict[int, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_key[hit.key].append(hit)
    batch: list[Hit] = []
    for picture in by_key.values():
        batch += picture
        if len(batch) >= _HITS_A_BATCH:
            yield batch
            batch = []
    yield batch  # even if empty: committing it shows whether the operation was cancelled


def _place(tx: Transaction, job: Job, match: finding.Match) -> None:
    row, hit = job.row, match.hit
    action = Action.TAGGED if hit.certain else Action.SUGGESTED
    claim = Event(action, row.user, Source.PROPAGATED, hit.score, row.operation_id, _MODEL_VERSION)
    tag, dry_run = row.parameters["tag"], row.parameters["dry_run"]
    placement = tagging.tag_by_machine(tx, match.photo_id, hit.box, tag, claim, dry_run=dry_run)
    found = {"photo_id": match.photo_id, "score": hit.score, "certain": hit.certain, **hit.box._asdict()}
    operations.add_match(tx, row.operation_id, **found, **vars(placement))
    job.count(f"{placement.outcome}_count")
