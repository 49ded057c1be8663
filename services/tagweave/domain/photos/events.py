"""Splits a camera roll into events by capture time and place."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate, pairwise

from tagweave.domain.photos.capture import EPOCH, HOUR, Capture, CaptureDate, Place, Precision
from tagweave.domain.photos.zones import Moment, timeline

_EARTH_KM = 6371


@dataclass(frozen=True, slots=True)
class Shot:
    name: str
    date: CaptureDate | None
    place: Place | None


@dataclass(frozen=True)
class Event:
    name: str
    shots: Sequence[Shot]
    times: Sequence[int]  # of those that have one, in seconds since 1970, UTC

    @property
    def place(self) -> Place | None:
        """A photo's own: a mean can fall in the sea, or on the far side of the date line."""
        places = [shot.place for shot in self.shots if shot.place]
        return places[len(places) // 2] if places else None

    @property
    def coherent(self) -> bool:
        """False for the photos of which nothing is known. They give each other no context."""
        return bool(self.times or self.place)


@dataclass(frozen=True)
class Steps:
    """When a step from one photo to the next ends an event."""

    unit: float  # smaller steps count as this, so that a burst does not set the pace
    least: float  # a smaller step never ends one
    most: float  # a larger step always does
    ratio: float = 16  # between those, it must be this many times the geometric mean of the steps around it
    reach: int = 10  # steps on each side


@dataclass(frozen=True)
class EventOptions:
    seconds: Steps = Steps(unit=60, least=1.5 * HOUR, most=24 * HOUR)  # a meal ends no event; a day off does
    kilometres: Steps = Steps(unit=0.1, least=10, most=300)  # nor does crossing a town; a flight does
    cell_degrees: float = 0.1  # about 10 km; photos with a place and no time are an event for each cell
    max_photos: int = 2000


def split_into_events(shots: Iterable[Shot], options: EventOptions | None = None) -> list[Event]:
    """Each photo is in one event. Events are in the order of their names, which is that of local time."""
    options, by_name = options or EventOptions(), sorted(shots, key=lambda shot: shot.name)
    moments = timeline({shot.name: Capture(shot.date, shot.place) for shot in by_name})
    runs = _timed_runs(by_name, moments, options)
    for run in runs:
        if all(shot.date and shot.date.floating for shot in run):  # a zone from further away is no fact about these
            moments |= {shot.name: Moment(shot.date.seconds, None) for shot in run if shot.date}
    named = [(_name(run, moments), run) for run in runs]
    named += _roughly_dated(by_name, runs, moments, options)
    others: defaultdict[str, list[Shot]] = defaultdict(list)
    for shot, joined in _undated(by_name, [run for _, run in named]):
        if shot.place:
            others[_cell(shot.place, options)].append(shot)
        else:
            (others["undated"] if joined is None else joined).append(shot)
    events, uses = [], Counter[str]()
    for name, run in [*named, *others.items()]:
        size = math.ceil(len(run) / math.ceil(len(run) / options.max_photos))
        for part in (run[start : start + size] for start in range(0, len(run), size)):
            uses[name] += 1
            times = [moments[shot.name].time for shot in part if shot.name in moments]
            times = times or [shot.date.seconds for shot in part if shot.date]
            events.append(Event(name if uses[name] == 1 else f"{name} ({uses[name]})", part, times))
    return sorted(events, key=lambda event: event.name)


def _name(run: Sequence[Shot], moments: Mapping[str, Moment]) -> str:
    """The local time of its first photo."""
    offset = next(filter(None, (moments[shot.name].offset for shot in run)), None)
    clock = EPOCH + timedelta(seconds=moments[run[0].name].time + (offset or 0))
    return str(CaptureDate(clock, offset, utc=not offset))


def _cell(place: Place, options: EventOptions) -> str:
    latitude, longitude = (round(each / options.cell_degrees) * options.cell_degrees for each in place)
    return f"near {latitude:.2f},{longitude:.2f}"


def _roughly_dated(
    shots: Sequence[Shot], runs: Sequence[list[Shot]], moments: Mapping[str, Moment], options: EventOptions
) -> list[tuple[str, list[Shot]]]:
    """A photo with only a day joins that day's run, if there is just one. The others are grouped by date and place."""
    on_day: defaultdict[int, dict[int, Shot]] = defaultdict(dict)  # a photo of each run, with a place if any has
    for number, run in enumerate(runs):
        for shot in sorted(run, key=lambda shot: bool(shot.place)):
            time, offset = moments[shot.name]
            on_day[(time + (offset or 0)) // (24 * HOUR)][number] = shot
    groups: defaultdict[tuple[str, str], list[Shot]] = defaultdict(list)
    for shot in shots:
        if not shot.date or shot.date.exact:
            continue
        same_day = on_day[shot.date.seconds // (24 * HOUR)] if shot.date.precision is Precision.DAY else {}
        near = [
            runs[number]
            for number, other in same_day.items()
            if not (shot.place and other.place) or _kilometres(shot.place, other.place) < options.kilometres.least
        ]
        key = str(shot.date), _cell(shot.place, options) if shot.place else ""
        (near[0] if len(near) == 1 else groups[key]).append(shot)
    return [(date, group) for (date, _), group in groups.items()]


def _timed_runs(shots: Sequence[Shot], moments: Mapping[str, Moment], options: EventOptions) -> list[list[Shot]]:
    dated = sorted((shot for shot in shots if shot.name in moments), key=lambda shot: moments[shot.name].time)
    pauses = [moments[later.name].time - moments[earlier.name].time for earlier, later in pairwise(dated)]
    starts = {step + 1 for step in _long_steps(pauses, options.seconds)}
    placed = [(number, shot.place) for number, shot in enumerate(dated) if shot.place]
    moves = [_kilometres(here, there) for (_, here), (_, there) in pairwise(placed)]
    for step in _long_steps(moves, options.kilometres):
        # Photos with no place may lie between the two. The journey was most likely the longest pause among them.
        starts.add(max(range(placed[step][0], placed[step + 1][0]), key=pauses.__getitem__) + 1)
    return [dated[start:end] for start, end in pairwise([0, *sorted(starts), len(dated)]) if dated]


def _long_steps(steps: Sequence[float], rule: Steps) -> Iterator[int]:
    logs = [math.log(min(max(step, rule.unit), rule.most)) for step in steps]
    sums = [0.0, *accumulate(logs)]
    for number, step in enumerate(steps):
        if step < rule.least:
            continue
        first, end = max(number - rule.reach, 0), min(number + rule.reach + 1, len(steps))
        around = (sums[end] - sums[first] - logs[number]) / (end - first - 1) if end - first > 1 else -math.inf
        if step > rule.most or logs[number] - around > math.log(rule.ratio):
            yield number


def _undated(by_name: Sequence[Shot], runs: Sequence[list[Shot]]) -> list[tuple[Shot, list[Shot] | None]]:
    """Each photo with no date, and the run of the dated photos on both sides of it by name, if they share one."""
    run_of = {shot.name: run for run in runs for shot in run}
    found: list[tuple[Shot, list[Shot] | None]] = []
    waiting: list[Shot] = []
    before = None
    for shot in by_name:
        if shot.date is None:
            waiting.append(shot)
        else:
            run = run_of[shot.name]
            found += [(each, run if run is before else None) for each in waiting]
            waiting, before = [], run
    return found + [(each, None) for each in waiting]


def _kilometres(here: Place, there: Place) -> float:
    """The haversine formula."""
    north, east, other_north, other_east = map(math.radians, (*here, *there))
    across = math.cos(north) * math.cos(other_north) * math.sin((other_east - east) / 2) ** 2
    return 2 * _EARTH_KM * math.asin(min(math.sqrt(math.sin((other_north - north) / 2) ** 2 + across), 1))
