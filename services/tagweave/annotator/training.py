"""Turns a library's examples into the stored parts of one model version."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.family import Family, Material, TaggedPhotos
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.records import Record
from tagweave.contexts.words import WordVectors, word_vectors_to_bytes
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags import tag_identity


@dataclass(frozen=True, order=True, slots=True)
class Example:
    features_key: str
    tags: tuple[str, ...]


@dataclass(frozen=True)
class TrainingSet:
    family_name: str
    encoder_version: str
    groups: Mapping[str, Sequence[Example]]  # none of them empty
    words: WordVectors


@dataclass(frozen=True)
class Progress:
    groups_done: int
    version: str | None = None  # once all is stored


def train(
    material: TrainingSet, family: Family, read: Callable[[str], NDArray[np.float32]], write: Callable[[bytes], str]
) -> Iterator[Progress]:
    """`read` gives an example's features; `write` stores a part and gives its content hash.

    The result does not depend on the order of groups or examples. The manifest is written last, so a version
    either is whole or does not exist.
    """

    def content(example: Example) -> tuple[bytes, tuple[str, ...]]:
        """Landmarks are drawn in this order. A key would not do: it is random, and differs between imports."""
        return read(example.features_key).tobytes(), example.tags

    groups = {name: sorted(material.groups[name], key=content) for name in sorted(material.groups)}
    examples = [example for group in groups.values() for example in group]
    spellings: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for tag, count in Counter(tag for example in examples for tag in example.tags).items():
        spellings.setdefault(tag_identity(tag), tag)
        uses[tag_identity(tag)] += count
    if not uses:
        raise FailedPrecondition("no photo in any group has a tag, so there is nothing to learn; add tagged photos")

    def write_model(model: Record) -> str:
        shown = [spellings[tag] for tag in model.texts["tags"]]
        return write(replace(model, texts={**model.texts, "spellings": shown}).to_bytes())

    tags = [tag for tag, _ in uses.most_common()]
    tagged = list(dict.fromkeys(example.features_key for example in examples if example.tags))
    chosen = np.random.default_rng(0).permutation(len(tagged))[: family.sample_size]
    sample = np.stack([read(tagged[row]) for row in chosen])
    trainer = family.trainer(Material(material.encoder_version, sample, tags, material.words))
    digests = []
    for group in groups.values():
        features = np.stack([read(example.features_key) for example in group])
        identities = [sorted(set(map(tag_identity, example.tags))) for example in group]
        digests.append(write_model(trainer.add_group(TaggedPhotos(features, identities))))
        yield Progress(len(digests))
    manifest = Manifest(
        family=material.family_name,
        encoder_version=material.encoder_version,
        global_model=write_model(trainer.global_model()),
        word_vectors=write(word_vectors_to_bytes(material.words, tags)),
        signatures=write(trainer.signatures().to_bytes()),
        group_table=write(GroupTable(list(groups), digests).to_bytes()),
        groups=len(groups),
        tags=len(tags),
        photos=len(examples),
    )
    yield Progress(len(groups), write(manifest.to_bytes()))
