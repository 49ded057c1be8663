"""A library's tags and their former names."""

from dataclasses import dataclass

from tagweave.store.catalog.records.record import Record


@dataclass(frozen=True)
class Tag(Record):
    identity: str
    tag: str
    blocked: bool
    accepted_count: int
    suggested_count: int
    photo_count: int
    automatic_count: int


@dataclass(frozen=True)
class Renaming(Record):
    former: str
    former_tag: str
    identity: str  # what it became then
    time: int


@dataclass(frozen=True)
class Alias(Renaming):
    alias_of: str  # the identity that it leads to today
    tag: str  # that tag's spelling
