"""What a kind of group model provides: the three steps of the context paper's section III-B.

A photo is one row of features, whose meaning is the family's own: an embedding, or a histogram of visual words.
Tags are their identities throughout.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.records import Record
from tagweave.contexts.words.affinity import WordVectors

Features = NDArray[np.float32]  # (photos, d)
GroupModels = Callable[[int], Record]  # fetches by row, so it is for a few


@dataclass(frozen=True)
class TaggedPhotos:
    features: Features
    tags: Sequence[Sequence[str]]  # none means that nobody has tagged the photo, not that no tag fits it

    def most_used(self, limit: int) -> list[str]:
        return [tag for tag, _ in Counter(tag for tags in self.tags for tag in tags).most_common(limit)]

    def marks(self, tags: Sequence[str]) -> NDArray[np.float32]:
        """(photos, tags): 1 where the photo has the tag."""
        columns = {tag: column for column, tag in enumerate(tags)}
        marks = np.zeros((len(self.tags), len(tags)), np.float32)
        for row, own in zip(marks, self.tags, strict=True):
            row[[columns[tag] for tag in own if tag in columns]] = 1
        return marks


@dataclass(frozen=True)
class Material:
    """What is known of a whole training set before its groups are read."""

    encoder_version: str
    sample: TaggedPhotos  # drawn evenly from all that are tagged
    tags: Sequence[str]  # most used first
    words: WordVectors


@dataclass(frozen=True)
class Discriminants:
    """A photo's log likelihood under each of some groups is its profile times `directions`, plus `offsets`."""

    directions: NDArray[np.float32]  # (groups, d)
    offsets: NDArray[np.float32]

    def of(self, profiles: Features) -> NDArray[np.float32]:
        return np.asarray(profiles @ self.directions.T + self.offsets)


@dataclass(frozen=True)
class Shortlist:
    """The groups whose signatures fit an album best, best first."""

    rows: Sequence[int]  # places in the group table
    signatures: Discriminants


@dataclass(frozen=True)
class Match:
    row: int
    score: float  # how much the album, or its part in this group, is like the group: from 0 to 1
    weight: float  # the group's share of the album; an album's add up to at most 1


@dataclass(frozen=True)
class WeightedGroup:
    model: Record
    score: float
    weight: float
    hypergroup: Record | None = None  # the model that a small group borrows from
    borrowed: float = 0  # that model's share in the group's answers

    def shares(self) -> list[tuple[Record, float]]:
        """The models that speak for the group. One that nobody tagged is no evidence against any tag."""
        both = [(self.model, 1 - self.borrowed), (self.hypergroup, self.borrowed)]
        return [(model, share) for model, share in both if model and model.texts["tags"] and share]


@dataclass(frozen=True)
class Estimate:
    probabilities: NDArray[np.float64]  # (photos, candidates)
    familiarity: NDArray[np.float64]  # (photos,): 0 for a photo like none that was learned from, up to 1


class Trainer(Protocol):
    """Of all that depends on every group. It sees one at a time, so their features are never in memory together."""

    def add_group(self, photos: TaggedPhotos) -> None: ...

    def global_model(self) -> Record:
        """Its texts["tags"] are the tags that it knows."""

    def signatures(self, means: Features) -> Discriminants:
        """Of the groups or hypergroups with these mean profiles. Called once all groups have been added."""


class Scorer(Protocol):
    def estimate(self, photos: Features, affinities: NDArray[np.float32]) -> Estimate:
        """`affinities` is (photos, candidates), from `words.affinity.Affinities`."""


class Family(Protocol):
    """Its repr holds its settings: a stored group model is reused only while that stays the same."""

    @property
    def sample_size(self) -> int:
        """The most photos that `Material.sample` should hold."""

    @property
    def shortlist_size(self) -> int: ...

    def profiles(self, photos: Features) -> Features:
        """The part of each row that signatures are compared with."""

    def fit_group(self, photos: TaggedPhotos, encoder_version: str) -> Record:
        """A model that depends on these photos alone. Its texts["tags"] are the tags that it knows."""

    def trainer(self, material: Material) -> Trainer: ...

    def match(self, album: Features, shortlist: Shortlist, group_model: GroupModels) -> list[Match]:
        """The heaviest first, and none for an album like no group."""

    def scorer(
        self, global_model: Record, groups: Sequence[WeightedGroup], candidates: Sequence[str], global_prior: bool
    ) -> Scorer:
        """With `global_prior`, a group says how a tag looks and not how often it occurs."""
