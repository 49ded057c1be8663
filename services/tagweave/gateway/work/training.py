"""Trains a library's model on its groups."""

import itertools
import threading
from collections.abc import Mapping, Sequence
from functools import partial

from tagweave.domain.errors import FailedPrecondition, NotFound, Unavailable
from tagweave.gateway.album_tagger import Example, TrainingGroup
from tagweave.gateway.backends import Backends
from tagweave.gateway.cleaning import Cleaning, clean, measure_in_annotator
from tagweave.gateway.work.runner import Job
from tagweave.store.catalog import groups, material, operations, tags, vocabulary
from tagweave.store.catalog.database import Row, Transaction, now
from tagweave.store.catalog.material import Member

KIND = "training"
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
        last, serving = groups.model(tx, kind), groups.model_versions(tx)
        members, overrides, spelling = material.members(tx), vocabulary.overrides(tx), tags.spellings(tx)

    def report(done: int, total: int) -> None:
        job.steps_done, job.steps_total = done, total
        job.report()

    try:
        cleaning = clean(members, overrides, partial(measure_in_annotator, job.backends, job.report))
        cleaned = _cleaned_groups(members, cleaning, spelling)
        model = job.backends.tagger.train(job.library.uid, cleaned, report, kind, last.version if last else None)
    except NotFound:
        _begin_again_if_deleted(job, members)
        raise
    if model.warnings:  # a deleted photo is not to be reported as a damaged one
        _begin_again_if_deleted(job, members)
    # The model that serves now stays, for the calls that are using it.
    job.backends.tagger.prune(job.library.uid, {model.version, *serving})
    with job.batch(last=True) as tx:
        _need_groups(tx)
        counts = {"group_count": model.groups, "tag_count": model.tags, "photo_count": model.photos}
        job.progress = {"version": model.version, "train_time": now(), **counts}
        groups.set_model(tx, kind, **job.progress)
        job.progress |= {"fitted_group_count": model.fitted, "warnings": list(model.warnings)}
        vocabulary.set_verdicts(tx, cleaning.verdicts)
        job.progress["dropped_tag_count"] = sum(not verdict.learned for verdict in cleaning.verdicts.values())


def _begin_again_if_deleted(job: Job, members: Sequence[Member]) -> None:
    with job.backends.catalog.reading(job.library) as tx:
        if not {member.image for member in members} <= {member.image for member in material.members(tx)}:
            raise Unavailable("photos were deleted during the training, which begins again") from None


def _cleaned_groups(members: Sequence[Member], cleaning: Cleaning, spelling: Mapping[str, str]) -> list[TrainingGroup]:
    if cleaning.verdicts and not any(verdict.learned for verdict in cleaning.verdicts.values()):
        raise FailedPrecondition(
            f"all {len(cleaning.verdicts)} tags of the groups were dropped, so there is nothing to learn; "
            "add more photos, or keep tags with `tagweave vocabulary keep`"
        )
    return [
        TrainingGroup(name, [Example(m.image, tuple(spelling[tag] for tag in cleaning.learned(m))) for m in own])
        for name, own in itertools.groupby(members, key=lambda member: member.group_id)
    ]


def _need_groups(tx: Transaction) -> None:
    if not groups.exist(tx):
        raise FailedPrecondition(f"library_id: library {tx.library.library_id!r} has no groups to train on; add some")
