"""The operation that annotates a library, an album or some photos, and stores the tags as suggestions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from tagweave.domain.errors import NotFound
from tagweave.gateway.albums import batches
from tagweave.gateway.albums.predictor import Outdated, Predicted, Predictor
from tagweave.gateway.backends import concurrency
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models.serving import model_to_tag_with
from tagweave.gateway.operations.runner import Job
from tagweave.store.catalog import labelled_albums, operations, photos
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import SuggestionParameters
from tagweave.store.catalog.records import Photo

_PHOTOS_A_COMMIT = 20  # other writers wait for one


def start(tx: Transaction, terms: SuggestionParameters, user: str) -> Operation:
    if terms.album_id:
        labelled_albums.get(tx, terms.album_id, terms.labels)
    for photo_id, details in photos.details(tx, terms.photo_ids).items():
        labelled_albums.get_photo(tx, photo_id, terms.labels)
        if terms.album_id and terms.album_id not in details.album_ids:
            raise NotFound(f"photo_ids: there is no photo {photo_id!r} in album {terms.album_id!r}")
    model_to_tag_with(tx, terms.kind)
    row = operations.create(tx, user, terms)
    if terms.photo_ids:
        operations.change(tx, row.operation_id, progress={"named_photo_count": len(terms.photo_ids)})
    return operations.again(tx, row)


def suggest(backends: ModelBackends, comparer: Comparer, job: Job[SuggestionParameters]) -> None:
    terms = job.operation.parameters
    predictor = Predictor(backends, comparer, job.library, terms, job.report)
    (_tag_photos if terms.photo_ids else _tag_albums)(predictor, job, terms)
    with job.batch(last=True) as tx:  # these name photos, which may be erased
        job.progress.pop("cursor", None)
        operations.set_parameters(tx, job.operation, replace(job.operation.parameters, photo_ids=()))


def _tag_albums(predictor: Predictor, job: Job, terms: SuggestionParameters) -> None:
    with job.catalog.reading(job.library) as tx:
        sizes = labelled_albums.sizes(tx, terms.album_id, terms.labels)
    job.steps_total = sum(sizes.values())
    for album_id in sorted(sizes):
        if [album_id] >= _cursor(job)[:1]:
            with job.catalog.reading(job.library) as tx:
                members = labelled_albums.photos_of(tx, album_id, terms.labels)
            for batch in batches.of_album(terms, album_id, members):
                while left := [photo for photo in batch.photos if batch.cursor(photo) > _cursor(job)]:
                    with suppress(Outdated):
                        _store_all(job, predictor.predict([batch], left), left, batch.cursor)


def _store_all(job: Job, predicted: Predicted, left: Sequence[Photo], cursor: Callable[[Photo], list[str]]) -> None:
    for some in concurrency.batches(left, _PHOTOS_A_COMMIT):
        with job.batch() as tx:
            _store(job, tx, predicted, some)
            job.progress["cursor"] = cursor(some[-1])


def _tag_photos(predictor: Predictor, job: Job, terms: SuggestionParameters) -> None:
    """Its steps are its cursor."""
    job.steps_total = len(terms.photo_ids)
    while photo_ids := terms.photo_ids[job.steps_done : job.steps_done + _PHOTOS_A_COMMIT]:
        with job.catalog.reading(job.library) as tx:
            wanted = batches.named(tx, photo_ids)
            context = batches.around(tx, terms, wanted)
        with suppress(Outdated):
            predicted = predictor.predict(context, wanted)
            with job.batch() as tx:
                _store(job, tx, predicted, wanted)
                for _ in range(len(photo_ids) - len(wanted)):
                    job.count("skipped_photo_count")


def _store(job: Job, tx: Transaction, predicted: Predicted, some: Sequence[Photo]) -> None:
    for outcome, count in predicted.store(tx, some, job.operation).items():
        if outcome != "tagged_photo":
            job.progress[f"{outcome}_count"] = job.progress.get(f"{outcome}_count", 0) + count
    job.steps_done += len(some)


def _cursor(job: Job) -> list[str]:
    return list(job.progress.get("cursor", []))
