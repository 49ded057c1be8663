"""The date in a file's name, as phones, messengers, screenshot tools and scanners write it."""

import re
from collections.abc import Iterator
from datetime import date
from unicodedata import normalize

from tagweave.domain.photos.capture import CaptureDate, Precision

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _MONTH, _DAY = r"(?P<year>19\d\d|20\d\d)", r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>0[1-9]|[12]\d|3[01])"
_NAMED = f"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# The time may follow a word or two, such as "at" or "a las", and have its half of the day on either side.
_TIME = (
    r"(?P<between>[-_ ,t]{0,3}|[ _](?:[^\W\d_]{1,5}(?:\.|\(s\))?[ _]){1,3}| ?[上下]午| ?午[前後])"
    r"(?:(?P<hour>\d\d?)[-_.:h ](?P<minute>[0-5]\d)(?:[-_.:m ](?P<second>[0-5]\d))?(?!\d)"
    r"|(?P<digits>[0-2]\d[0-5]\d[0-5]\d)(?:\d{3})?(?!\d))"
    r"(?:[ _]?(?P<half>[ap])\.? ?m(?![a-z]))?"
)
_FORMS = [
    re.compile(rf"(?<!\d){day}(?:{_TIME}|(?!\d))")
    for day in (
        rf"{_YEAR}(?P<mark>[-_. ]?){_MONTH}(?P=mark){_DAY}",
        rf"{_YEAR}[-年](?P<month>\d\d?)[-月](?P<day>\d\d?)日?",
        rf"{_DAY}\.{_MONTH}\.{_YEAR}",  # no country writes the month first with dots
        # With other marks, 03-04-2021 could be either, so only a day after the twelfth counts.
        rf"(?P<day>1[3-9]|2\d|3[01])[-_]{_MONTH}[-_]{_YEAR}",
        rf"{_MONTH}[-_](?P<day>1[3-9]|2\d|3[01])[-_]{_YEAR}",
        rf"(?P<day>\d\d?)[-_ ]{_NAMED}[-_ ]{_YEAR}",
        rf"{_NAMED}[-_ ](?P<day>\d\d?),?[-_ ]{_YEAR}",
    )
]
_MILLISECONDS = re.compile(r"(?:fb_img_|mmexport|wx_camera_|img_|screenshot_)?(1[2-9]\d{8})\d{3}(?: ?\(\d+\))?")
# A UUID, a hash, or a Flickr number with its secret, any of which may look like a date by chance.
_CODE = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|^\d+_[\da-f]{10}(?:_\w)?$|[\da-f]{24,}")
_AFTERNOON, _MORNING = re.compile("下午|午後|오후"), re.compile("上午|午前|오전")


def date_in_name(name: str) -> CaptureDate | None:
    """None unless the name can be read in only one way, and gives a date that has come."""
    stem = " ".join(_CODE.sub("", normalize("NFC", name.rpartition(".")[0] or name).lower()).split())
    latest = date.today().toordinal() + 1  # somewhere on Earth
    return next((each for each in _dates(stem) if each and each.clock.toordinal() <= latest), None)


def _dates(stem: str) -> Iterator[CaptureDate | None]:
    if counted := _MILLISECONDS.fullmatch(stem):
        yield CaptureDate.at(int(counted[1]))
    for found in (found for form in _FORMS for found in form.finditer(stem)):
        month = found["month"] if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
        day = f"{found['year']}-{month}-{found['day']}"
        # Google's phones name their photos in UTC.
        timed = CaptureDate.parse(f"{day}T{_time(found)}{'Z' * stem.startswith('pxl_')}")
        yield next((each for each in (timed, CaptureDate.parse(day)) if each and each.precision >= Precision.DAY), None)


def _time(found: re.Match[str]) -> str:
    if not (found["digits"] or found["hour"]):
        return ""
    between = found["between"]
    half = found["half"] or ("p" if _AFTERNOON.search(between) else "a" if _MORNING.search(between) else "")
    clock = found["digits"] or f"{found['hour']}:{found['minute']}:{found['second'] or '00'}"
    return f"{clock} {half}m" if half else clock
