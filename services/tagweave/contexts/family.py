"""What a kind of group model provides: the three steps of the context paper's section III-B.

A photo is one row of features, whose meaning is the family's own: an embedding, or a histogram of visual words.
Tags are their identities throughout.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.records import Record
from tagweave.contexts.words import WordVectors

Features = NDArray[np.float32]  # (photos, d)


@dataclass(frozen=True)
class TaggedPhotos:
    features: Features
    tags: Sequence[Sequence[str]]  # none means that nobody has tagged the photo, not that no tag fits it


@dataclass(frozen=True)
class Material:
    """What is known of a whole training set before its groups are read."""

    encoder_version: str
    sample: Features  # tagged photos, drawn evenly from all of them
    tags: Sequence[str]  # most used first
    words: WordVectors


@dataclass(frozen=True)
class Match:
    row: int  # the group's place in the order of training
    score: float  # from 0 to 1


@dataclass(frozen=True)
class WeightedGroup:
    model: Record
    weight: float  # its match's score


@dataclass(frozen=True)
class Estimate:
    probabilities: NDArray[np.float64]  # (photos, candidates)
    familiarity: NDArray[np.float64]  # (photos,): 0 for a photo like none that was learned from, up to 1


class Trainer(Protocol):
    """Sees one group at a time, so that the features of all of them are never in memory together."""

    def add_group(self, photos: TaggedPhotos) -> Record:
        """The group's model. Its texts["tags"] are the tags that it knows."""

    def global_model(self) -> Record:
        """Of all groups added. Its texts["tags"] are the tags that it knows."""

    def signatures(self) -> Record:
        """All that matching needs to choose among the groups added, or to shortlist a few."""


class Scorer(Protocol):
    def estimate(self, photos: Features, affinities: NDArray[np.float32]) -> Estimate:
        """`affinities` is (photos, candidates), from `words.WordScorer`."""


class Family(Protocol):
    @property
    def sample_size(self) -> int:
        """The most photos that `Material.sample` should hold."""

    def trainer(self, material: Material) -> Trainer: ...

    def match(self, signatures: Record, album: Features, group_model: Callable[[int], Record]) -> list[Match]:
        """Best first, and none for an album like no group. `group_model` fetches by row, so it is for a few."""

    def scorer(self, global_model: Record, groups: Sequence[WeightedGroup], candidates: Sequence[str]) -> Scorer: ...
