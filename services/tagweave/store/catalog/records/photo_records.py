"""Pictures, photos and albums."""

from dataclasses import dataclass
from typing import Any, Self

from tagweave.domain.photos.capture import Capture, CaptureDate
from tagweave.domain.photos.images import StoredImage
from tagweave.store.catalog.records.record import Record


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
    def shown_by(cls, other: "Photo | Picture") -> Self:
        return cls(other.folder, other.width, other.height, other.photo_id, other.pixel_digest)


@dataclass(frozen=True)
class Album(Record):
    album_id: str
    create_time: int
    photo_count: int
    cover_photo_id: str | None
