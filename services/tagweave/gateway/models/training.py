"""Trains a library's model on its groups."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tagweave.domain.errors import FailedPrecondition, NotFound, Unavailable
from tagweave.domain.photos.images import embedding_file
from tagweave.gateway.backends.album_tagger import Example, TrainingGroup
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.backends.trainer import Recipe
from tagweave.gateway.backends.training_groups import NothingToLearn
from tagweave.gateway.models.tag_cleaning import Cleaning, clean, measure_in_annotator
from tagweave.gateway.operations.runner import Job
from tagweave.store.catalog import groups, material, model_examples, model_states, operations, tags, upkeep, vocabulary
from tagweave.store.catalog.database import Transaction, now
from tagweave.store.catalog.material import Member
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import LearningParameters, TrainingParameters

REQUEST, DELETION, DAMAGE, ENCODER, REVIEW = "request", "deletion", "damage", "encoder", "review"  # its causes


def start(tx: Transaction, model_kind: str, user: str, cause: str = REQUEST) -> Operation:
    _need_groups(tx)
    return operations.create(tx, user, TrainingParameters(model_kind, cause))


def is_running(tx: Transaction, model_kind: str) -> bool:
    return any(row.parameters.kind == model_kind for row in operations.running(tx, TrainingParameters))


def train(backends: ModelBackends, job: Job[TrainingParameters]) -> None:
    describer = backends.tagger.describer
    describer.adopt(describer.ask().version)
    learn(backends, job, describer.current().version)


def learn(
    backends: ModelBackends,
    job: Job[LearningParameters],
    encoder: str,
    also: Callable[[Transaction], None] = lambda tx: None,
    *,
    steps_before: int = 0,
) -> None:
    """`also` commits with the model. There is no cursor: a second run finds the features that the first one made."""
    with job.batch() as tx:
        if turn := upkeep.take_turn(tx, job.operation.operation_id):
            upkeep.note_file(tx, embedding_file(encoder))
            upkeep.collect_soon(tx)  # however this ends
            if not upkeep.encoder(tx):
                upkeep.set_encoder(tx, encoder)
    if not turn:
        raise Unavailable("another training of the library is under way")
    try:
        _learn(backends, job, encoder, also, steps_before)
    except NothingToLearn as error:
        kind = job.operation.parameters.kind
        with job.batch() as tx:
            state = model_states.get(tx, kind)
            untagged = job.operation.parameters.cause == REVIEW
            if not (state and (state.damaged or untagged or model_states.deletion_times(tx, state))):
                raise
            groups.drop_model(tx, kind)
        flaw = "was damaged" if state.damaged else "held deleted tags" if untagged else "held deleted photos"
        raise NothingToLearn(f"the last model {flaw} and has been removed: {error}") from None


def _learn(
    backends: ModelBackends,
    job: Job[LearningParameters],
    encoder: str,
    also: Callable[[Transaction], None],
    steps_before: int,
) -> None:
    kind = job.operation.parameters.kind
    with job.catalog.reading(job.library) as tx:
        _need_groups(tx)
        last, number = groups.model(tx, kind), tx.library.change_number
        examples, overrides, spelling = material.examples(tx), vocabulary.overrides(tx), tags.spellings(tx)
        members = material.merged(examples)
        sources = model_states.present_sources(tx) | {(model_states.PICTURE, member.checksum) for member in members}
        intact = not any(resource == model_states.PICTURE for resource, _ in model_states.sources(tx, kind) - sources)

    def report(done: int, total: int) -> None:
        job.steps_done, job.steps_total = steps_before + done, steps_before + total
        job.report()

    def deriving(name: str) -> None:
        with job.batch() as tx:
            upkeep.note_file(tx, name)

    recipe = Recipe(kind, last.version if last else None, intact, encoder, deriving)
    try:
        cleaning = clean(members, overrides, partial(measure_in_annotator, backends, encoder, job.report))
        model = backends.tagger.train(job.library.uid, _cleaned_groups(members, cleaning, spelling), report, recipe)
    except (NotFound, NothingToLearn):
        _begin_again_if_deleted(job, members)
        raise
    if model.warnings:  # a deleted photo is not to be reported as a damaged one
        _begin_again_if_deleted(job, members)
    with job.batch(last=True) as tx:
        _need_groups(tx)
        counts = {"group_count": model.groups, "tag_count": model.tags, "photo_count": model.photos}
        job.progress = {"version": model.version, "train_time": now(), **counts}
        # What was deleted since `number` is in the change log, and leads to another training.
        origin = model_states.Origin(number, sources, model.features_file)
        groups.set_model(tx, kind, origin, example_count=len(examples), **job.progress)
        model_examples.record(tx, kind, ((each, cleaning.learned(each)) for each in examples))
        job.progress |= {"fitted_group_count": model.fitted, "warnings": list(model.warnings)}
        vocabulary.set_verdicts(tx, cleaning.verdicts)
        job.progress["dropped_tag_count"] = sum(not verdict.learned for verdict in cleaning.verdicts.values())
        also(tx)


def _begin_again_if_deleted(job: Job, members: Sequence[Member]) -> None:
    with job.catalog.reading(job.library) as tx:
        if not {member.image for member in members} <= {member.image for member in material.members(tx)}:
            raise Unavailable("photos were deleted during the training, which begins again") from None


def _cleaned_groups(members: Sequence[Member], cleaning: Cleaning, spelling: Mapping[str, str]) -> list[TrainingGroup]:
    if cleaning.verdicts and not any(verdict.learned for verdict in cleaning.verdicts.values()):
        raise NothingToLearn(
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
