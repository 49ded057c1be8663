"""A file's orientation, capture date and place. A broken field is passed over, and costs no other field."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from tagweave.domain.photos.capture import HOUR, Capture, CaptureDate, Place, offset_in, place_at
from tagweave.domain.photos.xmp import Xmp

Fact = TypeVar("Fact")

_ZONE_FIELDS = {
    Base.DateTimeOriginal: Base.OffsetTimeOriginal,
    Base.DateTimeDigitized: Base.OffsetTimeDigitized,
    Base.DateTime: Base.OffsetTime,
}
_SAVING = timedelta(minutes=1)  # a phone may date its file this long after the shot
_IPTC_TAKEN, _IPTC_DIGITISED = ((2, 55), (2, 60)), ((2, 62), (2, 63))  # the datasets of the day and of the time


@dataclass(frozen=True)
class Metadata:
    exif: Mapping[int, Any] = field(default_factory=dict)  # the first directory and the EXIF one together
    gps: Mapping[int, Any] = field(default_factory=dict)
    xmp: Xmp = field(default_factory=Xmp)
    iptc: Mapping[tuple[int, int], Any] = field(default_factory=dict)
    png_time: str = ""

    @classmethod
    def of(cls, picture: Image.Image) -> Self:
        """Of what Pillow has read so far. No pixel is decoded, which a PNG's own `getexif` would do."""
        exif = _tried(lambda: Image.Image.getexif(picture)) or Image.Exif()
        return replace(
            cls.of_exif(exif),
            xmp=_tried(lambda: Xmp(picture.info["xmp"])) or Xmp(),
            iptc=_tried(lambda: IptcImagePlugin.getiptcinfo(picture)) or {},  # type: ignore[arg-type]
            png_time=str(picture.info.get("Creation Time", "")),
        )

    @classmethod
    def of_exif(cls, exif: Image.Exif) -> Self:
        """Its file must still be open."""
        first: dict[int, Any] = {}
        for tag in (Base.Orientation, Base.TimeZoneOffset, *_ZONE_FIELDS):
            with suppress(Exception):
                first[tag] = exif[tag]
        photo, gps = _tried(lambda: exif.get_ifd(IFD.Exif)) or {}, _tried(lambda: exif.get_ifd(IFD.GPSInfo)) or {}
        return cls(photo | first | {tag: photo[tag] for tag in _ZONE_FIELDS if tag in photo}, gps)

    @property
    def orientation(self) -> int:
        stated = self.exif.get(Base.Orientation), _tried(lambda: int(self.xmp.text("tiff:Orientation")))
        return next((int(each) for each in stated if each is not None and each in range(1, 9)), 1)

    @property
    def dates(self) -> list[CaptureDate]:
        """The best first. When the file was last saved says nothing of the photo."""
        found = [
            self._exif_date(Base.DateTimeOriginal),
            *self.xmp.taken,
            self._iptc_date(*_IPTC_TAKEN),
            self._exif_date(Base.DateTimeDigitized),
            *self.xmp.digitised,
            self._iptc_date(*_IPTC_DIGITISED),
            _tried(self._gps_date),
            *self.xmp.fixed,
            CaptureDate.parse(self.png_time) or _tried(self._mail_date),
        ]
        return [date for date in found if date]

    @property
    def capture(self) -> Capture:
        dates = self.dates
        return Capture(dates[0].refined(dates) if dates else None, _tried(self._exif_place) or self.xmp.place)

    def _exif_date(self, tag: Base) -> CaptureDate | None:
        date = CaptureDate.parse(_text(self.exif.get(tag)))
        if not (date and date.floating):
            return date
        for other in (tag, *_ZONE_FIELDS):
            # Another time's zone counts unless it was at another moment: an editor at home writes its own.
            then = CaptureDate.parse(_text(self.exif.get(other))) or date
            offset = offset_in(_text(self.exif.get(_ZONE_FIELDS[other])))
            if offset is not None and abs(then.clock - date.clock) <= _SAVING:
                return replace(date, offset=offset)
        stated = self.exif.get(Base.TimeZoneOffset)
        hours = stated[0] if isinstance(stated, tuple) and stated else stated
        return replace(date, offset=hours * HOUR) if isinstance(hours, int) and abs(hours) <= 14 else date

    def _iptc_date(self, day: tuple[int, int], time: tuple[int, int]) -> CaptureDate | None:
        text = _text(self.iptc.get(day))
        return CaptureDate.parse(f"{text}T{_text(self.iptc.get(time))}") or CaptureDate.parse(text)

    def _gps_date(self) -> CaptureDate | None:
        hours, minutes, seconds = map(float, self.gps[GPS.GPSTimeStamp])
        day = CaptureDate.parse(_text(self.gps[GPS.GPSDateStamp])[:10])
        return day and CaptureDate.at(day.seconds + int(hours * HOUR + minutes * 60 + seconds))

    def _mail_date(self) -> CaptureDate | None:
        """The form that the PNG standard advises."""
        return CaptureDate.parse(parsedate_to_datetime(self.png_time).isoformat().replace("+00:00", "Z"))

    def _exif_place(self) -> Place | None:
        latitude = self._degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, {"N": 1, "S": -1})
        return place_at(latitude, self._degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, {"E": 1, "W": -1}))

    def _degrees(self, size: GPS, side: GPS, signs: Mapping[str, int]) -> float:
        """Raises if no hemisphere is named."""
        parts = self.gps[size] if isinstance(self.gps[size], tuple) else [self.gps[size]]
        degrees: float = sum(float(part) / 60**place for place, part in enumerate(parts))
        return signs[_text(self.gps[side])[:1].upper()] * abs(degrees)


def _tried(read: Callable[[], Fact | None]) -> Fact | None:
    with suppress(Exception):
        return read()
    return None


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""
