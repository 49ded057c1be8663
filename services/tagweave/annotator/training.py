"""Turns a library's examples into the stored parts of one model version."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagweave.annotator.fitting import Fitter, KnownExample, Parts, ReadFeatures, tag_uses, tagged_count
from tagweave.contexts.family import Family, Material
from tagweave.contexts.hypergroups import GroupTraits, HypergroupOptions, cluster, overlaps, tag_profile
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.signatures import Signatures
from tagweave.contexts.words import WordVectors, word_vectors_to_bytes
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags import tag_identity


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


def train(material: TrainingSet, family: Family, read: ReadFeatures, parts: Parts) -> Iterator[Progress]:
    """The result does not depend on the order of groups or examples.

    The manifest is written last, so a version either is whole or does not exist.
    """
    names = sorted(material.groups)
    spellings = _spellings(example for name in names for example in material.groups[name])
    if not spellings:
        raise FailedPrecondition("no photo in any group has a tag, so there is nothing to learn; add tagged photos")
    groups = [sorted(_known(example, read) for example in material.groups[name]) for name in names]
    examples = [example for group in groups for example in group]
    tags = [tag for tag, _ in tag_uses(examples).most_common()]
    fitter = Fitter(family, material.encoder_version, spellings, read, parts, material.earlier)
    sample = fitter.photos(_sample(examples, family.sample_size))
    trainer = family.trainer(Material(material.encoder_version, sample, tags, material.words))

    models, means = [], np.empty((len(groups), family.profiles(sample.features).shape[1]), np.float32)
    for group, mean in zip(groups, means, strict=True):
        photos = fitter.photos(group)
        trainer.add_group(photos)
        mean[:] = family.profiles(photos.features).mean(axis=0)
        models.append(fitter.model_of(group, photos))
        yield Progress(len(models), fitter.fitted)
    fitted = fitter.fitted

    tag_profiles = np.stack([tag_profile(tag_uses(group)) for group in groups])
    shared = overlaps([example.content for example in group] for group in groups)
    hypergroups = cluster(GroupTraits(means, tag_profiles, shared), material.hypergroups)
    borrowed = np.zeros(len(groups), np.float32)
    for rows in _members(hypergroups):
        pooled = _sample([example for row in rows for example in groups[row]], material.hypergroups.pooled_photos)
        if pooled:
            borrowed[rows] = [material.hypergroups.borrowed(tagged_count(groups[row])) for row in rows]
        models.append(fitter.model_of(pooled) if borrowed[rows].any() else ("", ""))

    digests, sources = zip(*models, strict=True)
    manifest = Manifest(
        family=material.family_name,
        encoder_version=material.encoder_version,
        codebook=material.codebook,
        global_model=fitter.store(trainer.global_model(), examples),
        word_vectors=parts.write(word_vectors_to_bytes(material.words, tags)),
        signatures=parts.write(Signatures.of(means, hypergroups, trainer.signatures).to_bytes()),
        group_table=parts.write(GroupTable(names, digests, sources, hypergroups, borrowed).to_bytes()),
        groups=len(groups),
        hypergroups=len(models) - len(groups),
        tags=len(tags),
        photos=len(examples),
        codebook_photos=material.codebook_photos,
    )
    yield Progress(len(groups), fitted, parts.write(manifest.to_bytes()))


def _spellings(examples: Iterable[Example]) -> dict[str, str]:
    """By identity."""
    return {tag_identity(tag): tag for tag in sorted({tag for each in examples for tag in each.tags}, reverse=True)}


def _known(example: Example, read: ReadFeatures) -> KnownExample:
    content = hashlib.sha256(read(example.features_key).tobytes()).digest()[:16]
    return KnownExample(content, tuple(sorted(set(map(tag_identity, example.tags)))), example.features_key)


def _sample(examples: Sequence[KnownExample], size: int) -> list[KnownExample]:
    """Distinct tagged photos. The order of their hashes is a random one that a few more photos hardly disturb."""
    return list({example.content: example for example in sorted(examples) if example.tags}.values())[:size]


def _members(hypergroups: NDArray[np.int32]) -> list[list[int]]:
    members = defaultdict(list)
    for row, number in enumerate(hypergroups.tolist()):
        members[number].append(row)
    return [members[number] for number in range(hypergroups.max() + 1)]
