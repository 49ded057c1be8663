"""Fits and stores one model for some examples, unless an earlier training has."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.family import Family, TaggedPhotos
from tagweave.contexts.records import FORMAT, Record

ReadFeatures = Callable[[str], NDArray[np.float32]]


class Parts(Protocol):
    """Where the parts of a model are stored."""

    def write(self, part: bytes) -> str:
        """Returns its content hash."""

    def holds(self, digest: str) -> bool:
        """Whether that part is there and whole."""


@dataclass(frozen=True, order=True, slots=True)
class KnownExample:
    """Sorted by its content. A key would not do: it is random, and differs between imports."""

    content: bytes  # a hash of its features
    tags: tuple[str, ...]  # identities, sorted
    features_key: str


def tag_uses(examples: Iterable[KnownExample]) -> Counter[str]:
    return Counter(tag for example in examples for tag in example.tags)


def tagged_count(examples: Iterable[KnownExample]) -> int:
    return sum(bool(example.tags) for example in examples)


@dataclass
class Fitter:
    family: Family
    encoder_version: str
    spellings: Mapping[str, str]  # by identity
    read: ReadFeatures
    parts: Parts
    earlier: Mapping[str, str]  # the content hashes of stored models, by source
    fitted: int = 0

    def photos(self, examples: Sequence[KnownExample]) -> TaggedPhotos:
        features = np.stack([self.read(example.features_key) for example in examples])
        return TaggedPhotos(features, [example.tags for example in examples])

    def model_of(self, examples: Sequence[KnownExample], photos: TaggedPhotos | None = None) -> tuple[str, str]:
        """The model's content hash and its source. `photos` spares reading the examples again."""
        material = [(example.content.hex(), [self.spellings[tag] for tag in example.tags]) for example in examples]
        recipe = json.dumps([FORMAT, repr(self.family), self.encoder_version, material])
        source = hashlib.sha256(recipe.encode()).hexdigest()[:32]
        if source in self.earlier and self.parts.holds(self.earlier[source]):
            return self.earlier[source], source
        self.fitted += 1
        return self.store(
            self.family.fit_group(photos or self.photos(examples), self.encoder_version), examples
        ), source

    def store(self, model: Record, examples: Sequence[KnownExample]) -> str:
        """With what every family's models carry: how each tag is shown, and the share of tagged photos that have it."""
        tags, uses = model.texts["tags"], tag_uses(examples)
        frequencies = np.array([uses[tag] for tag in tags], np.float32) / max(tagged_count(examples), 1)
        texts = {**model.texts, "spellings": [self.spellings[tag] for tag in tags]}
        return self.parts.write(Record({**model.arrays, "frequencies": frequencies}, texts).to_bytes())
