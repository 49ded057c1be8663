"""Moves a library to another encoder: embeds all of its working copies anew, then trains again."""

from contextlib import suppress
from functools import partial

from tagweave.domain.errors import FailedPrecondition, NotFound
from tagweave.domain.photos.images import embedding_file
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models import training
from tagweave.gateway.operations.runner import Job
from tagweave.store.catalog import model_states, operations, prediction_states, upkeep
from tagweave.store.catalog.database import Transaction, in_seconds
from tagweave.store.catalog.parameters import ReembeddingParameters

_MODEL = "embedding"
_PHOTOS_A_BATCH = 100


def start(tx: Transaction, version: str) -> None:
    """Unless it is under way or there is nothing to do, as when another gateway came first."""
    if not upkeep.encoder(tx) or not upkeep.contents_after(tx, "", 1):
        upkeep.set_encoder(tx, version)
    under_way = False
    for row in operations.running(tx, ReembeddingParameters):
        if row.parameters.encoder == version:
            under_way = True
        else:
            operations.cancel(tx, row.operation_id)
    state = upkeep.of(tx)
    if state.encoder != version or state.next_encoder or _has_other_model(tx, version):
        upkeep.note_file(tx, embedding_file(version))
        upkeep.change(tx, next_encoder=version, retry_time=in_seconds(upkeep.RETRY_SECONDS))
        if not under_way:
            operations.create(tx, "", ReembeddingParameters(_MODEL, training.ENCODER, version))


def reembed(backends: ModelBackends, job: Job[ReembeddingParameters]) -> None:
    version = job.operation.parameters.encoder
    _embed_all(backends, job, version)

    def swap(tx: Transaction) -> None:
        upkeep.change(tx, encoder=version, next_encoder="")
        prediction_states.renew(tx)
        upkeep.collect_soon(tx)

    with job.catalog.reading(job.library) as tx:
        outdated = _has_other_model(tx, version)
    if outdated:
        try:
            training.learn(backends, job, version, swap, steps_before=job.progress.get("embedded_count", 0))
        except FailedPrecondition:  # a model that cannot be trained again must not keep search on the old encoder
            with job.batch() as tx:
                upkeep.change(tx, encoder=version)
                upkeep.collect_soon(tx)
            raise
    else:
        with job.batch(last=True) as tx:
            job.progress = {}
            swap(tx)


def _embed_all(backends: ModelBackends, job: Job, version: str) -> None:
    """A photo that arrives meanwhile gets the new embedding as it is taken in."""
    derive = partial(backends.tagger.describer.derive_embedding, version)
    with job.catalog.reading(job.library) as tx:
        job.steps_total = upkeep.content_count(tx)
    job.steps_done = job.progress.get("embedded_count", 0)
    while True:
        with job.catalog.reading(job.library) as tx:
            rows = upkeep.contents_after(tx, job.progress.get("cursor", ""), _PHOTOS_A_BATCH)
        if not rows:
            return
        for image, embedding in map_concurrently((row.image for row in rows), derive, backends.photos_at_once):
            with suppress(NotFound):  # deleted, or its working copy is lost
                embedding.result()
            job.count("embedded_count")
            job.progress["cursor"] = image.folder
            job.report()


def _has_other_model(tx: Transaction, version: str) -> bool:
    state = model_states.get(tx, _MODEL)
    return state is not None and state.features_file != embedding_file(version)
