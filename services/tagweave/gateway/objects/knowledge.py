"""What standing objects know: their examples, their tags' rejections, and the examples of other tags."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, zip_longest

from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.object_search import KnownObject
from tagweave.store.catalog import examples
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.examples import Example
from tagweave.store.catalog.records import BareObject

_OTHERS = 200


def of_objects(tx: Transaction, rows: Iterable[BareObject]) -> dict[str, KnownObject]:
    """By id, without `others`. An object that has no example is left out."""

    @cache
    def refused(labels: frozenset[tuple[str, str]]) -> Mapping[str, list[Example]]:
        return examples.rejections_by_tag(tx, None, dict(labels))

    shown = examples.by_object(tx)
    return {
        row.object_id: KnownObject(shown[row.object_id], refused(frozenset(row.labels.items())).get(row.identity, []))
        for row in rows
        if row.object_id in shown
    }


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
    return KnownObject(own, rejections, list(others.values())[:_OTHERS])


def digest(shown: Iterable[Example], rejections: Iterable[Example]) -> str:
    places = [sorted((each.key, *map(float, each.box)) for each in some) for some in (shown, rejections)]
    return hashlib.sha256(repr(places).encode()).hexdigest()
