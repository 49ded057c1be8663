"""Orientation, capture time and place. A broken field is passed over; it never costs the photo or another field."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


@dataclass(frozen=True)
class CaptureFacts:
    orientation: int
    time: datetime | None
    place: tuple[float, float] | None  # latitude and longitude in degrees


def capture_facts(picture: Image.Image) -> CaptureFacts:
    orientation, time, place = 1, None, None
    with suppress(Exception):
        stated = picture.info.get("original_orientation") or picture.getexif()[Base.Orientation]
        orientation = int(stated) if stated in range(1, 9) else 1
    with suppress(Exception):
        time = _time(picture.getexif())
    with suppress(Exception):
        place = _place(picture.getexif())
    return CaptureFacts(orientation, time, place)


def _time(exif: Image.Exif) -> datetime:
    fields = exif.get_ifd(IFD.Exif)
    clock = datetime.strptime(fields[Base.DateTimeOriginal][:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC)
    with suppress(KeyError, TypeError, ValueError):
        clock = clock.replace(tzinfo=datetime.strptime(fields[Base.OffsetTimeOriginal][:6], "%z").tzinfo)
    return clock.astimezone(UTC)


def _place(exif: Image.Exif) -> tuple[float, float] | None:
    fields = exif.get_ifd(IFD.GPSInfo)

    def degrees(value: GPS, side: GPS) -> float:
        size = sum(float(part) / 60**place for place, part in enumerate(fields[value]))
        return -size if fields.get(side, "").startswith(("S", "W")) else size

    latitude, longitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef), degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef)
    # Cameras with no fix write zeros.
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude) else None
