"""Boxes, the tags put on photos, and refusals."""

from dataclasses import dataclass

from tagweave.domain.tags.history import LIVE_STATES, Source
from tagweave.store.catalog.records.photo_records import Picture
from tagweave.store.catalog.records.record import Record


@dataclass(frozen=True)
class Placed(Record):
    """All four edges are None for the photo as a whole."""

    x0: float | None
    y0: float | None
    x1: float | None
    y1: float | None


@dataclass(frozen=True)
class PhotoBox(Placed):
    box_id: str
    photo_id: str
    by_person: bool
    shown: bool
    create_time: int


@dataclass(frozen=True)
class Claim(Record):
    """Who or what put a tag somewhere."""

    source: str
    user: str
    score: float
    operation_id: str
    model_version: str


@dataclass(frozen=True)
class BareTagging(Claim):
    """A tagging without its spelling or outline, with its strongest claim."""

    tagging_id: str
    photo_id: str
    box_id: str | None
    identity: str
    create_time: int
    state: str
    by_person: bool
    reviewer: str
    review_time: int | None
    automatic: bool
    predicted_box: list[float] | None

    @property
    def is_open_prediction(self) -> bool:
        """Whether a later prediction may take its place."""
        return self.source == Source.PREDICTED and self.state in LIVE_STATES and not self.by_person


@dataclass(frozen=True)
class Tagging(BareTagging, Placed):
    tag: str


@dataclass(frozen=True)
class HistoryEntry(Claim, Placed):
    action: str
    time: int


@dataclass(frozen=True)
class Block(Placed):
    photo_id: str
    identity: str
    block_id: str
    inherited: bool


@dataclass(frozen=True)
class BlockOnPicture(Block, Picture):
    """With the picture that its photo shows."""


@dataclass(frozen=True)
class ImportedTag(Record):
    photo_id: str
    digest: str
    tagging_id: str
    parents: list[list[str]]
    box_kind: str
    outdated: bool
