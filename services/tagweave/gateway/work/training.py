"""Trains a library's model on its groups."""

import itertools
import threading
import time

from tagweave.domain.errors import FailedPrecondition
from tagweave.gateway.album_tagger import Example, TrainingGroup
from tagweave.gateway.backends import Backends
from tagweave.gateway.work.runner import Job
from tagweave.store.catalog import contents, groups, operations, tags
from tagweave.store.catalog.database import Row, Transaction, now

KIND = "training"
_REPORT_SECONDS = 0.5
_models_turn = threading.Lock()  # pruning would take the models that a training has yet to commit


def start(tx: Transaction, model_kind: str, user: str) -> Row:
    _need_groups(tx)
    return operations.create(tx, KIND, user, {"kind": model_kind})


def train(job: Job) -> None:
    with _models_turn:
        _train(job)


def drop_unused_models(backends: Backends, library_id: str) -> None:
    """Once a library has no groups. While a training runs, they are left to the library's next one."""
    if _models_turn.acquire(blocking=False):
        try:
            with backends.catalog.reading(library_id) as tx:
                unused = not groups.exist(tx)
            if unused:
                backends.tagger.prune(tx.library.uid, ())
        finally:
            _models_turn.release()


def _train(job: Job) -> None:
    """It needs no cursor: models are stored by content hash, so a second run finds what the first one made."""
    kind = job.row.parameters["kind"]
    with job.backends.catalog.reading(job.library) as tx:
        _need_groups(tx)
        last = groups.model(tx, kind)
        spelling, rows, serving = tags.spellings(tx), groups.all_photos(tx), groups.model_versions(tx)
    material = [
        TrainingGroup(
            name, [Example(contents.stored_image(row), tuple(map(spelling.__getitem__, row.identities))) for row in own]
        )
        for name, own in itertools.groupby(rows, key=lambda row: row.group_id)
    ]
    reported = 0.0

    def report(done: int, total: int) -> None:
        nonlocal reported
        job.steps_done, job.steps_total = done, total
        if time.monotonic() - reported > _REPORT_SECONDS:
            with job.batch():
                reported = time.monotonic()

    model = job.backends.tagger.train(job.library.uid, material, report, kind, last.version if last else None)
    # The model that serves now stays, for the calls that are using it.
    job.backends.tagger.prune(job.library.uid, {model.version, *serving})
    with job.batch(last=True) as tx:
        _need_groups(tx)
        counts = {"group_count": model.groups, "tag_count": model.tags, "photo_count": model.photos}
        job.progress = {"version": model.version, "train_time": now(), **counts}
        groups.set_model(tx, kind, **job.progress)


def _need_groups(tx: Transaction) -> None:
    if not groups.exist(tx):
        raise FailedPrecondition(f"library_id: library {tx.library.library_id!r} has no groups to train on; add some")
