"""Groups, the models trained on them, and their predictions."""

from dataclasses import dataclass

from tagweave.store.catalog.records.record import Record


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
