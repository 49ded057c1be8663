"""Chooses the propagated suggestions to ask about. Answers across the range of scores show how wide a tag is meant."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from tagweave.gateway.backends.alignment import Comparer
from tagweave.store.catalog.database import SECOND
from tagweave.store.catalog.records import Photo, Picture, Tagging

_LOWEST_SCORE = 0.35  # below it the answer is nearly always no
_BURST_SECONDS = 2


def ranks_to_ask(scores: Sequence[float], count: int) -> list[int]:
    """`count` places among scores that fall from first to last, and are at least as many."""
    last = max(sum(score >= _LOWEST_SCORE for score in scores), count) - 1
    return [last // 2] if count == 1 else [round(step * last / (count - 1)) for step in range(count)]


def choose(best_first: Sequence[Tagging], count: int, is_new: Callable[[Tagging], bool]) -> list[Tagging]:
    """Tags take turns. A suggestion that `is_new` refuses gives way to the next in rank."""
    left: dict[str, list[Tagging]] = {}
    for row in best_first:
        left.setdefault(row.identity, []).append(row)
    chosen: list[Tagging] = []
    while len(chosen) < count and any(left.values()):
        in_turn = filter(None, chain.from_iterable(zip_longest(*left.values())))
        shares = Counter(row.identity for row in islice(in_turn, count - len(chosen)))
        picks = [list(_pick(left[identity], share, is_new)) for identity, share in shares.items()]
        chosen += filter(None, chain.from_iterable(zip_longest(*picks)))
    return chosen


def _pick(rows: list[Tagging], count: int, is_new: Callable[[Tagging], bool]) -> Iterator[Tagging]:
    """Those that it has looked at are taken out of `rows`."""
    unseen = dict(enumerate(rows))
    for rank in ranks_to_ask([row.score for row in rows], count):
        for _, place in sorted((abs(place - rank), place) for place in unseen):
            if is_new(row := unseen.pop(place)):
                yield row
                break
    rows[:] = unseen.values()


class Shots:
    """The photos that have been asked about. A burst, or a set of near duplicates, is one shot."""

    def __init__(self, comparer: Comparer, library: str) -> None:
        self._comparer, self._library = comparer, library
        self._asked: list[Photo] = []

    def add(self, photo: Photo) -> bool:
        """Says whether it is a new one."""
        if any(photo.pixel_digest == each.pixel_digest or _in_one_burst(photo, each) for each in self._asked):
            return False
        asked = [Picture.shown_by(each) for each in self._asked]
        if any(whole for *_, whole in self._comparer.candidates(self._library, [Picture.shown_by(photo)], asked)):
            return False
        self._asked.append(photo)
        return True


def _in_one_burst(one: Photo, other: Photo) -> bool:
    if one.capture_time is None or other.capture_time is None:
        return False
    return abs(one.capture_time - other.capture_time) <= _BURST_SECONDS * SECOND
