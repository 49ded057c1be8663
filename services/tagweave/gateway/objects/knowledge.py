"""What standing objects know: their examples, their tags' rejections, and the examples of other tags."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import chain, zip_longest

from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import RIVAL_EXAMPLES
from tagweave.gateway.backends.object_search import KnownObject
from tagweave.runtime.process.background import every
from tagweave.store.cache.memory import MemoryTier
from tagweave.store.catalog import examples, recent_changes, standing_objects, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.examples import Example
from tagweave.store.catalog.rollbacks import LogMark, mark_log

_HELD_EXAMPLES = 50_000
_LEAST_SIZE = 10  # so that many small libraries count too
_IDLE_SECONDS, _ROUND_SECONDS = 120, 30


@dataclass(frozen=True, eq=False)
class Lessons:
    """Of the active and paused objects that have an example, in the order of their ids."""

    known: Mapping[str, KnownObject]  # without `others`
    labels: Mapping[str, Mapping[str, str]]
    identities: Mapping[str, str]  # of their tags
    photo_ids: frozenset[str]  # of all examples and rejections
    link_count: int

    def covering(self, labels: Mapping[str, str]) -> dict[str, KnownObject]:
        """Those that a photo with these labels is shown to."""
        return {name: known for name, known in self.known.items() if self.labels[name].items() <= labels.items()}


class Knowledge:
    """Reads a library's lessons again only after a change that may alter them, which a new photo does not."""

    def __init__(self) -> None:
        self._held = MemoryTier[tuple[LogMark, Lessons]](_HELD_EXAMPLES)

    def of(self, tx: Transaction) -> Lessons:
        """The very same record, while nothing is learned. `tx` has not written anything, which could be rolled back."""
        held = self._held.get(tx.library.uid, None, renew=False)
        lessons = held[1] if held and _still_hold(tx, *held) else _read(tx)
        size = max(lessons.link_count + len(lessons.photo_ids), _LEAST_SIZE)
        self._held.put(tx.library.uid, None, (mark_log(tx), lessons), size)
        return lessons

    def forget_idle(self) -> None:
        """Or an erased owner's labels and tags would stay for as long as nobody asks about their library."""
        self._held.forget_idle(_IDLE_SECONDS)

    def running(self) -> AbstractContextManager[None]:
        return every(_ROUND_SECONDS, self.forget_idle, "lesson expiry")


def _still_hold(tx: Transaction, mark: LogMark, lessons: Lessons) -> bool:
    changed = recent_changes.since(tx, mark)
    return (
        changed is not None
        and "standing_object" not in changed.resources
        and changed.photo_ids.isdisjoint(lessons.photo_ids)
        and not taggings.any_by_person(tx, changed.photo_ids)
        and examples.count_links(tx) == lessons.link_count
    )


def _read(tx: Transaction) -> Lessons:
    @cache
    def refused(labels: frozenset[tuple[str, str]]) -> Mapping[str, list[Example]]:
        return examples.rejections_by_tag(tx, None, dict(labels))

    rows = sorted(standing_objects.unretired(tx), key=lambda row: row.object_id)
    shown = examples.by_object(tx) if rows else {}
    known = {
        row.object_id: KnownObject(shown[row.object_id], refused(frozenset(row.labels.items())).get(row.identity, []))
        for row in rows
        if row.object_id in shown
    }
    photo_ids = frozenset(each.photo_id for one in known.values() for each in (*one.examples, *one.rejections))
    labels, identities = {row.object_id: row.labels for row in rows}, {row.object_id: row.identity for row in rows}
    return Lessons(known, labels, identities, photo_ids, examples.count_links(tx))


def for_search(
    tx: Transaction, identity: str, labels: Mapping[str, str], own: Sequence[Example], start: tuple[int | None, Box]
) -> KnownObject:
    """All that a search of the library needs beside the picture and box that it starts from."""
    places = [start, *((each.key, each.box) for each in own)]
    in_turn = chain.from_iterable(zip_longest(*examples.of_other_tags(tx, identity, labels).values()))
    others = {
        (each.key, each.box): each
        for each in in_turn
        if each and not any(key == each.key and box.is_same_object(each.box) for key, box in places)
    }
    rejections = examples.rejections_by_tag(tx, identity, labels).get(identity, [])
    return KnownObject(own, rejections, list(others.values())[:RIVAL_EXAMPLES])


def digest(shown: Iterable[Example], rejections: Iterable[Example]) -> str:
    places = [sorted((each.key, *map(float, each.box)) for each in some) for some in (shown, rejections)]
    return hashlib.sha256(repr(places).encode()).hexdigest()
