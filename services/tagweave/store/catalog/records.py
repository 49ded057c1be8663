"""What the catalog's queries return. Times are microseconds since 1970, UTC. `schema/` explains the columns."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self, TypeAlias, cast

import sqlalchemy as sql

from tagweave.domain.photos.capture import Capture, CaptureDate
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.tags.history import LIVE_STATES, Source

# A row as SQLAlchemy gives it, with no types. It stays in the function that made the query.
Row: TypeAlias = sql.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Record:
    """Takes the columns that its fields name, and fails if the query lacks one."""

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(*(row[place] for place in _places(cast(type, cls), row._fields)))

    @classmethod
    def maybe(cls, row: Row | None) -> Self | None:
        return None if row is None else cls.of(row)

    @classmethod
    def all(cls, rows: Iterable[Row]) -> list[Self]:
        return [cls.of(row) for row in rows]


@cache
def _places(kind: type, columns: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(columns.index(field.name) for field in fields(kind))


@dataclass(frozen=True)
class Stored(Record):
    """Where a picture's working copy and features lie."""

    folder: str
    width: int
    height: int

    @property
    def image(self) -> StoredImage:
        return StoredImage(self.folder, self.width, self.height)


@dataclass(frozen=True)
class Content(Stored):
    """A distinct file, whatever number of photos or groups has it."""

    searchable: bool
    checksum: str
    key: int | None  # in the index, if it is searchable
    orientation: int
    pixel_digest: str
    capture_time: int | None
    latitude: float | None
    longitude: float | None
    capture_date: str

    @property
    def in_file(self) -> Capture:
        place = None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)
        return Capture(CaptureDate.parse(self.capture_date), place)


@dataclass(frozen=True)
class Indexed(Content):
    key: int


@dataclass(frozen=True)
class Photo(Indexed):
    photo_id: str
    create_time: int
    source_folder: str
    former_prefixes: list[str] | None
    read_capture: list[Any] | None
    corrected_capture: list[Any] | None

    @property
    def as_read(self) -> Capture:
        return Capture.from_fields(self.read_capture) if self.read_capture else self.in_file

    @property
    def correction(self) -> Capture:
        return Capture.from_fields(self.corrected_capture) if self.corrected_capture else Capture()

    @property
    def capture(self) -> Capture:
        """A photo that release 0.1.0 stored has only `capture_time`, until it is imported again."""
        return self.correction.over(self.as_read)


@dataclass(frozen=True)
class Picture(Stored):
    """As much of a photo as it takes to compare it with another."""

    photo_id: str
    pixel_digest: str

    @classmethod
    def shown_by(cls, other: "Photo | BlockOnPicture") -> Self:
        return cls(other.folder, other.width, other.height, other.photo_id, other.pixel_digest)


@dataclass(frozen=True)
class Album(Record):
    album_id: str
    create_time: int
    photo_count: int
    cover_photo_id: str | None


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
class BlockOnPicture(Block, Stored):
    pixel_digest: str


@dataclass(frozen=True)
class ImportedTag(Record):
    photo_id: str
    digest: str
    tagging_id: str
    parents: list[list[str]]
    box_kind: str
    outdated: bool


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


@dataclass(frozen=True)
class LogEntry(Record):
    number: int
    time: int
    resource: str
    resource_id: str
    deleted: bool
    photo_id: str
    index_key: int | None
    arrival: list[str] | None
    former_id: str
    new_id: str


@dataclass(frozen=True)
class IndexLogEntry(LogEntry):
    """With its picture, if that is still there."""

    index_key: int
    folder: str | None
    width: int | None
    height: int | None

    @property
    def image(self) -> StoredImage | None:
        return StoredImage(self.folder, self.width, self.height) if self.folder and self.width and self.height else None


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


@dataclass(frozen=True)
class Group(Record):
    group_id: str
    album_id: str | None
    photo_count: int
    raw: bool


@dataclass(frozen=True)
class GroupPhoto(Record):
    group_id: str
    checksum: str
    identities: list[str]
    raw: bool
    # Its credit, if it has one.
    url: str | None
    owner: str | None
    owner_name: str | None
    licence: str | None
    licence_url: str | None


@dataclass(frozen=True)
class ModelFacts(Record):
    """Of a model or a submodel."""

    kind: str
    version: str  # empty while a submodel is being fitted
    group_count: int
    tag_count: int
    photo_count: int
    train_time: int


@dataclass(frozen=True)
class Model(ModelFacts):
    example_count: int
    withheld: bool


@dataclass(frozen=True)
class ModelState(Record):
    library: str
    kind: str
    features_file: str
    checked_number: int
    damaged: bool
    retry_time: int


@dataclass(frozen=True)
class PredictionState(Record):
    cursor: int
    operation_id: str
    training_id: str
    signature: str
    reviews: str
    renewal: list[str] | None
    taught_time: int | None
    due_time: int | None


@dataclass(frozen=True)
class Upkeep(Record):
    encoder: str
    next_encoder: str
    retry_time: int
    holder: str
    hold_end: int
    tidy_time: int | None


@dataclass(frozen=True)
class FeaturesFile(Record):
    name: str
    cleared_folder: str


@dataclass(frozen=True)
class VocabularyTag(Record):
    identity: str
    tag: str
    override: str
    learned: bool
    photo_count: int
    drop_reason: str
    predictability: float | None


@dataclass(frozen=True)
class Share(Record):
    library: str  # the owner's uid
    borrower: str
    owner_id: str
    borrower_id: str
    in_use: bool
    create_time: int


@dataclass(frozen=True)
class Garbage(Record):
    folder: str
    deleted_library: str | None
