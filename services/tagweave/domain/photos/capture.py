"""When and where a photo was taken, as exactly as its files say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from enum import IntEnum
from typing import Any, Self

Place = tuple[float, float]  # latitude and longitude in degrees

EPOCH = datetime(1970, 1, 1)
HOUR = 3600

_ZONE = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
# ISO 8601, EXIF's colons and IPTC's bare digits. Zeros or blanks stand for a month or day that is not known.
_WRITTEN = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d?)(?:[-:/.]?(\d\d?)"
    r"(?:[T :_]+(\d\d?)[:.-]?(\d\d)(?:[:.-]?(\d\d)(?:[.,]\d*)?)?"
    rf" ?(?:(?P<half>[AP]M) ?)?(?:(?P<utc>Z|UTC|GMT)|{_ZONE})?)?)?)?(?:Z|[+-]\d\d:\d\d)?[ :]*",
    re.ASCII | re.IGNORECASE,
)
_YEARS = range(1800, 9999)  # darktable writes the year 1 for no date
_UNSET = (EPOCH, datetime(1904, 1, 1))  # what a count of zero seconds comes to
_ODD_ZONES = (-9.5, -4.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_OFFSETS = [round(hours * HOUR) for hours in (*range(-12, 15), *_ODD_ZONES)]
_DRIFT = 300  # seconds by which a camera's clock and its last satellite fix may differ


class Precision(IntEnum):
    """Each value is the length of such a date in ISO 8601."""

    YEAR = 4
    MONTH = 7
    DAY = 10
    SECOND = 19


@dataclass(frozen=True, slots=True)
class CaptureDate:
    """A local time with its zone, a local time without one, a time in UTC, or just a day, month or year."""

    clock: datetime  # with no tzinfo; the start of a day, month or year
    offset: int | None = None  # of the local time, in seconds east of UTC
    utc: bool = False  # the clock is in UTC, and the local time is not known
    precision: Precision = Precision.SECOND

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None for what is no date, or stands for none."""
        if not (found := _WRITTEN.fullmatch(text.partition("\0")[0].strip())):
            return None
        year, month, day, hour, minute, second = (int(each or 0) for each in found.groups()[:6])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"].upper() == "PM")
        try:
            if year not in _YEARS:
                return None
            if not (month and day and found[4]):
                precision = Precision.YEAR if not month else Precision.DAY if day else Precision.MONTH
                return cls(datetime(year, month or 1, (month and day) or 1), precision=precision)
            # Some phones count the hour after midnight as 24.
            clock = datetime(year, month, day, 0 if hour == 24 else hour, minute, min(second, 59))
        except ValueError:
            return None
        return None if clock in _UNSET else cls(clock, _offset(found), bool(found["utc"]))

    @classmethod
    def at(cls, seconds: int) -> Self | None:
        """From seconds since 1970 in UTC."""
        try:
            return cls.parse(f"{(EPOCH + timedelta(seconds=seconds)).isoformat()}Z")
        except OverflowError:
            return None

    def __str__(self) -> str:
        """In ISO 8601, which `parse` reads back."""
        if self.offset is not None:
            return self.clock.replace(tzinfo=timezone(timedelta(seconds=self.offset))).isoformat()
        return self.clock.isoformat()[: self.precision] + "Z" * self.utc

    @property
    def seconds(self) -> int:
        """Since 1970 in UTC. A clock with no zone is read as UTC."""
        return (self.clock - EPOCH) // timedelta(seconds=1) - (self.offset or 0)

    @property
    def exact(self) -> bool:
        return self.precision is Precision.SECOND

    @property
    def floating(self) -> bool:
        """Whether it is a local time with no zone."""
        return self.exact and self.offset is None and not self.utc

    def agrees_with(self, other: "CaptureDate") -> bool:
        """Whether the two can be one date, told more and less fully."""
        if not (self.exact and other.exact):
            shared = min(self.precision, other.precision)
            return str(self)[:shared] == str(other)[:shared]
        if self.floating == other.floating:
            return self.seconds == other.seconds
        if self.utc or other.utc:
            return _zone_between(self, other) is not None
        return self.clock == other.clock

    def refined(self, others: Iterable["CaptureDate"]) -> "CaptureDate":
        """With the time or the zone that it lacks, from the others that agree with it."""
        best = self
        for other in sorted(others, key=lambda each: each.utc):  # a zone that is stated beats one that is worked out
            if best.offset is not None or other.precision < best.precision or not best.agrees_with(other):
                continue
            if other.precision > best.precision or other.offset is not None:
                best = other
            elif best.utc != other.utc:
                # Equal clocks prove no zone: programs write a local time as if it were UTC.
                best = CaptureDate(other.clock if best.utc else best.clock, _zone_between(best, other) or None)
        return best


@dataclass(frozen=True, slots=True)
class Capture:
    date: CaptureDate | None = None
    place: Place | None = None

    @classmethod
    def from_fields(cls, fields: list[Any]) -> Self:
        date, place = fields
        return cls(CaptureDate.parse(date), place and tuple(place))

    def fields(self) -> list[Any]:
        """For JSON."""
        return [str(self.date or ""), self.place and list(self.place)]

    def over(self, other: "Capture") -> "Capture":
        """With the other's date or place where it has none."""
        return Capture(self.date or other.date, self.place or other.place)


def offset_in(text: str) -> int | None:
    """Seconds east of UTC, from such as "+09:00"."""
    found = re.match(_ZONE, text.strip(), re.ASCII)
    return _offset(found) if found else 0 if text.startswith("Z") else None


def place_at(latitude: float, longitude: float) -> Place | None:
    """Cameras with no fix write zeros, and so does Google Takeout."""
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude) else None


def _offset(found: re.Match[str]) -> int | None:
    if not found["sign"]:
        return None
    size = int(found["hours"]) * HOUR + int(found["minutes"] or 0) * 60
    return None if size > 14 * HOUR else -size if found["sign"] == "-" else size


def _zone_between(one: CaptureDate, other: CaptureDate) -> int | None:
    """Of two times of one moment, one local and one in UTC."""
    ahead = (other.seconds - one.seconds) * (1 if one.utc else -1)
    return next((offset for offset in _OFFSETS if abs(ahead - offset) <= _DRIFT), None)
