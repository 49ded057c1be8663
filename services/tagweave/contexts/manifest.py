"""What a model version consists of. Every part is named by its content hash, and the version is the manifest's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagweave.contexts.records import Record

_TEXTS = ("family", "encoder_version", "global_model", "signatures", "group_table", "word_vectors")


@dataclass(frozen=True)
class Manifest:
    """It stays small however many groups there are."""

    family: str
    encoder_version: str
    global_model: str  # read by the annotator
    word_vectors: str  # read by the annotator
    signatures: str  # read by the matcher
    group_table: str  # read by the matcher
    groups: int
    tags: int
    photos: int

    @property
    def parts(self) -> tuple[str, ...]:
        """All but the group models, which the group table lists."""
        return self.global_model, self.word_vectors, self.signatures, self.group_table

    def to_bytes(self) -> bytes:
        counts = np.array([self.groups, self.tags, self.photos], np.int64)
        return Record({"counts": counts}, {name: [getattr(self, name)] for name in _TEXTS}).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Manifest":
        record = Record.from_bytes(data)
        groups, tags, photos = record.arrays["counts"].tolist()
        return cls(**{name: record.texts[name][0] for name in _TEXTS}, groups=groups, tags=tags, photos=photos)


@dataclass(frozen=True)
class GroupTable:
    """Each group's name and the content hash of its model, in the order of the signatures."""

    names: Sequence[str]
    digests: Sequence[str]

    def to_bytes(self) -> bytes:
        return Record(texts={"names": self.names, "digests": self.digests}).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "GroupTable":
        texts = Record.from_bytes(data).texts
        return cls(texts["names"], texts["digests"])
