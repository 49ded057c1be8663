"""A library's change log, and the blobs that it no longer needs."""

from dataclasses import dataclass

from tagweave.domain.photos.images import StoredImage
from tagweave.store.catalog.records.record import Record


@dataclass(frozen=True)
class Change(Record):
    """As followers of the feed are told of it."""

    number: int
    time: int
    resource: str
    resource_id: str
    deleted: bool
    photo_id: str
    former_id: str
    new_id: str


@dataclass(frozen=True)
class LogEntry(Change):
    index_key: int | None
    arrival: list[str] | None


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
class Garbage(Record):
    folder: str
    deleted_library: str | None
