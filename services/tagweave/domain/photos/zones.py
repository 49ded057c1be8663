"""Puts photos whose clocks differ in kind on one timeline, by lending each the zone of the photos around it."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tagweave.domain.photos.capture import HOUR, Capture

_STRETCH_PAUSE = 1.5 * HOUR  # photos closer than this share a zone, so that a change of zone never parts them
_REACH = 24 * HOUR  # of a zone that is lent to a time in UTC


class Moment(NamedTuple):
    time: int  # seconds since 1970, UTC
    offset: int | None  # of the local time, as known or guessed


def timeline(captures: Mapping[str, Capture]) -> dict[str, Moment]:
    """For each photo that has a time of day. With no zone anywhere, a local time is read as UTC."""
    dates = {name: each.date for name, each in captures.items() if each.date and each.date.exact}
    moments = {name: Moment(date.seconds, date.offset) for name, date in dates.items() if not date.floating}
    known = sorted((time, offset) for time, offset in moments.values() if offset is not None)
    for name, (time, offset) in moments.items():
        if offset is None and known and (nearest := _nearest(known, time))[0] <= _REACH:
            moments[name] = Moment(time, nearest[1])
        elif offset is None and (place := captures[name].place):
            moments[name] = Moment(time, round(place[1] / 15) * HOUR)  # by the sun, which is seldom two hours out
    by_local_time = sorted((time + offset, offset) for time, offset in moments.values() if offset is not None)
    for stretch in _stretches(sorted((date.seconds, name) for name, date in dates.items() if date.floating)):
        lent = min(_nearest(by_local_time, clock) for clock, _ in stretch)[1] if by_local_time else None
        moments |= {name: Moment(clock - (lent or 0), lent) for clock, name in stretch}
    return moments


def _nearest(zones: Sequence[tuple[int, int]], time: int) -> tuple[int, int]:
    """The distance to the nearest of these times, and its offset."""
    after = bisect(zones, (time, 0))
    return min((abs(other - time), offset) for other, offset in zones[max(after - 1, 0) : after + 1])


def _stretches(clocks: Sequence[tuple[int, str]]) -> Iterator[Sequence[tuple[int, str]]]:
    starts = [n for n, (one, other) in enumerate(pairwise(clocks), 1) if other[0] - one[0] >= _STRETCH_PAUSE]
    return (clocks[start:end] for start, end in pairwise([0, *starts, len(clocks)]) if clocks)
