"""A training's heavy steps. Each reads features and writes parts under their content hash, so it may run twice."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.annotator.fitting import Fitter, Group, ReadFeatures, sample_of, tag_uses
from tagweave.contexts.family import Material
from tagweave.contexts.hypergroups import GroupTraits, HypergroupOptions, cluster, overlaps, tag_profile
from tagweave.contexts.signatures import Signatures
from tagweave.contexts.words.affinity import WordVectors
from tagweave.domain.errors import NotFound


@dataclass(frozen=True)
class FittedGroup:
    digest: str
    source: str
    kept: bool  # from an earlier training


@dataclass(frozen=True)
class Whole:
    """What depends on every group."""

    global_model: str
    signatures: str
    hypergroups: NDArray[np.int32]


def hash_features(read: ReadFeatures, keys: Sequence[str]) -> dict[str, bytes]:
    """It leaves out those that are missing, so that one pass finds all that are damaged."""
    hashes = {}
    for key in keys:
        try:
            hashes[key] = hashlib.sha256(read(key).tobytes()).digest()[:16]
        except NotFound:
            continue
    return hashes


def fit_groups(fitter: Fitter, groups: Sequence[Group]) -> list[FittedGroup]:
    fitted = []
    for group in groups:
        source = fitter.source(group)
        kept = source in fitter.earlier and fitter.parts.holds(fitter.earlier[source])
        fitted.append(FittedGroup(fitter.earlier[source] if kept else fitter.fit(group), source, kept))
    return fitted


def fit_whole(
    fitter: Fitter, groups: Sequence[Group], tags: Sequence[str], words: WordVectors, options: HypergroupOptions
) -> Whole:
    """One pass in a fixed order, so that its sums do not depend on the number of workers."""
    family, examples = fitter.family, [example for group in groups for example in group]
    sample = fitter.photos(sample_of(examples, family.sample_size))
    trainer = family.trainer(Material(fitter.encoder_version, sample, tags, words))
    means = np.empty((len(groups), family.profiles(sample.features).shape[1]), np.float32)
    for group, mean in zip(groups, means, strict=True):
        photos = fitter.photos(group)
        trainer.add_group(photos)
        mean[:] = family.profiles(photos.features).mean(axis=0)
    tag_profiles = np.stack([tag_profile(tag_uses(group)) for group in groups])
    shared = overlaps([example.content for example in group] for group in groups)
    hypergroups = cluster(GroupTraits(means, tag_profiles, shared), options)
    return Whole(
        global_model=fitter.store(trainer.global_model(), examples),
        signatures=fitter.parts.write(Signatures.of(means, hypergroups, trainer.signatures).to_bytes()),
        hypergroups=hypergroups,
    )
