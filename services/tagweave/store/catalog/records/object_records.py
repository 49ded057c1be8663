"""Propagations, standing objects and their examples."""

from dataclasses import dataclass

from tagweave.store.catalog.records.record import Record
from tagweave.store.catalog.records.tagging_records import Placed


@dataclass(frozen=True)
class Authority(Record):
    """An operation in whose name the machine tags, and the user who started it."""

    operation_id: str
    user: str


@dataclass(frozen=True)
class StandingPropagation(Authority):
    tagging_id: str  # that it began from, or the id of an example file


@dataclass(frozen=True)
class PropagationMatch(Placed):
    photo_id: str
    score: float
    certain: bool
    outcome: str
    tagging_id: str


@dataclass(frozen=True)
class BareObject(Record):
    """A standing object without its tag's spelling."""

    object_id: str
    identity: str
    labels: dict[str, str]
    state: str
    cursor: int
    create_time: int
    knowledge: str | None
    taught_time: int | None
    due_time: int | None
    searched_number: int


@dataclass(frozen=True)
class StandingObject(BareObject):
    tag: str


@dataclass(frozen=True)
class ExampleFile(Placed):
    example_id: str
    object_id: str
    folder: str
    user: str


@dataclass(frozen=True)
class ListedExample(Placed):
    example_id: str
    photo_id: str  # empty for a file
    checksum: str
    seed: bool
    create_time: int
