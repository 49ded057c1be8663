"""Turns a library's examples into the stored parts of one model version."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.annotator.fitting import (
    Fitter,
    Group,
    KnownExample,
    Parts,
    ReadFeatures,
    sample_of,
    tag_uses,
    tagged_count,
)
from tagweave.annotator.steps import FittedGroup, Whole, fit_groups, fit_whole, hash_features
from tagweave.contexts.family import Family
from tagweave.contexts.hypergroups import HypergroupOptions
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.words.affinity import WordVectors, word_vectors_to_bytes
from tagweave.domain.errors import FailedPrecondition, NotFound
from tagweave.domain.tags.identity import tag_identity
from tagweave.runtime.workers.executors import finishing

# A step is long against the cost of sending it, and short enough to share the work out evenly.
_STEP_PHOTOS = 512
_STEP_GROUPS = 16


@dataclass(frozen=True, slots=True)
class Example:
    features_key: str
    tags: tuple[str, ...]


@dataclass(frozen=True)
class TrainingSet:
    family_name: str
    encoder_version: str
    groups: Mapping[str, Sequence[Example]]  # none of them empty
    words: WordVectors
    codebook: str = ""
    codebook_photos: int = 0
    earlier: Mapping[str, str] = field(default_factory=dict)  # the content hashes of stored models, by source
    hypergroups: HypergroupOptions = field(default_factory=HypergroupOptions)


@dataclass(frozen=True)
class Progress:
    groups_done: int
    groups_fitted: int  # the others had a stored model
    version: str | None = None  # once all is stored


def train(
    material: TrainingSet, family: Family, read: ReadFeatures, parts: Parts, executor: Executor
) -> Generator[Progress]:
    """The result does not depend on the order of groups or examples, nor on where the steps run.

    Progress comes at least once a second while steps run. The manifest is written last, so a version either is whole
    or does not exist.
    """
    names = sorted(material.groups)
    spellings = _spellings(example for name in names for example in material.groups[name])
    if not spellings:
        raise FailedPrecondition("no photo in any group has a tag, so there is nothing to learn; add tagged photos")
    groups = yield from _known([material.groups[name] for name in names], read, executor)
    tags = [tag for tag, _ in tag_uses(chain(*groups)).most_common()]
    fitter = Fitter(family, material.encoder_version, spellings, read, parts, material.earlier)

    longest = partial(fit_whole, replace(fitter, earlier={}), groups, tags, material.words, material.hypergroups)
    results = yield from _run(executor, chain([longest], _fitting(fitter, groups)), Progress(0, 0))
    whole: Whole = results[0]
    models: list[FittedGroup] = list(chain(*results[1:]))
    done = Progress(len(groups), sum(not model.kept for model in models))

    borrowed, pools = np.zeros(len(groups), np.float32), []
    for rows in _members(whole.hypergroups):
        pooled = sample_of([example for row in rows for example in groups[row]], material.hypergroups.pooled_photos)
        if pooled:
            borrowed[rows] = [material.hypergroups.borrowed(tagged_count(groups[row])) for row in rows]
        pools.append(pooled if borrowed[rows].any() else [])
    lenders = chain(*(yield from _run(executor, _fitting(fitter, filter(None, pools)), done, counting=False)))
    models += [next(lenders) if pooled else FittedGroup("", "", kept=False) for pooled in pools]

    digests, sources = [model.digest for model in models], [model.source for model in models]
    manifest = Manifest(
        family=material.family_name,
        encoder_version=material.encoder_version,
        codebook=material.codebook,
        global_model=whole.global_model,
        word_vectors=parts.write(word_vectors_to_bytes(material.words, tags)),
        signatures=whole.signatures,
        group_table=parts.write(GroupTable(names, digests, sources, whole.hypergroups, borrowed).to_bytes()),
        groups=len(groups),
        tags=len(tags),
        photos=sum(map(len, groups)),
        codebook_photos=material.codebook_photos,
    )
    yield Progress(done.groups_done, done.groups_fitted, parts.write(manifest.to_bytes()))


def _run(
    executor: Executor, steps: Iterable[Callable[[], Any]], progress: Progress, *, counting: bool = True
) -> Generator[Progress, None, list[Any]]:
    """Returns their results in order. With `counting`, each step after the first fits groups."""
    results: dict[int, Any] = {}
    with closing(finishing(executor, steps)) as finished:
        for some in finished:
            results |= some
            new = [model for place, models in some.items() if counting and place for model in models]
            fitted = sum(not model.kept for model in new)
            progress = Progress(progress.groups_done + len(new), progress.groups_fitted + fitted)
            yield progress
    return [results[place] for place in sorted(results)]


def _fitting(fitter: Fitter, groups: Iterable[Group]) -> Iterator[Callable[[], list[FittedGroup]]]:
    batch: list[Group] = []
    for group in groups:
        batch.append(group)
        if len(batch) == _STEP_GROUPS or sum(map(len, batch)) >= _STEP_PHOTOS:
            yield partial(fit_groups, fitter.narrowed_to(batch), batch)
            batch = []
    if batch:
        yield partial(fit_groups, fitter.narrowed_to(batch), batch)


def _spellings(examples: Iterable[Example]) -> dict[str, str]:
    """By identity."""
    return {tag_identity(tag): tag for tag in sorted({tag for each in examples for tag in each.tags}, reverse=True)}


def _known(
    groups: Sequence[Sequence[Example]], read: ReadFeatures, executor: Executor
) -> Generator[Progress, None, list[Group]]:
    keys = list(dict.fromkeys(example.features_key for group in groups for example in group))
    steps = (partial(hash_features, read, keys[at : at + _STEP_PHOTOS]) for at in range(0, len(keys), _STEP_PHOTOS))
    found = yield from _run(executor, steps, Progress(0, 0), counting=False)
    hashes = {key: content for some in found for key, content in some.items()}
    if len(hashes) < len(keys):
        raise NotFound(f"the stored features of {len(keys) - len(hashes)} photos are gone or were damaged")

    def known(example: Example) -> KnownExample:
        identities = tuple(sorted(set(map(tag_identity, example.tags))))
        return KnownExample(hashes[example.features_key], identities, example.features_key)

    return [sorted(map(known, group)) for group in groups]


def _members(hypergroups: NDArray[np.int32]) -> list[list[int]]:
    members = defaultdict(list)
    for row, number in enumerate(hypergroups.tolist()):
        members[number].append(row)
    return [members[number] for number in range(hypergroups.max() + 1)]
