"""A block holds for a picture under any id: the same file, and copies that were re-saved, resized or lightly edited.

Comparing pictures takes calls to the features service, so pairs are found outside a transaction and used inside one.
They are found from both ends: before the machine tags a photo, and after a person has refused a tag.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tagweave.domain.errors import InvalidArgument, NotFound
from tagweave.domain.photos.edits import Edit
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.tags import blocking
from tagweave.store.catalog import blocks, boxes, photos, taggings
from tagweave.store.catalog.database import Catalog, Library, Transaction
from tagweave.store.catalog.records import Block, Picture

_SAME_VIEW = 0.95  # of a copy's area


@dataclass(frozen=True)
class Pair:
    blocked: Picture
    copy: Picture
    edit: Edit  # from the first to the second
    identities: Collection[str]  # of the blocks that pass: the tags that the machine puts on the copy


@dataclass(frozen=True)
class Survey:
    """The blocked near duplicates of some photos that are about to be tagged."""

    identities: Collection[str]
    block_ids: Collection[str]  # of those tags, when it was made
    pairs: Sequence[Pair]


def survey(catalog: Catalog, comparer: Comparer, library: Library, identities: Mapping[str, Collection[str]]) -> Survey:
    """`identities` has the tags that each photo may get, by its id."""
    wanted = {identity for own in identities.values() for identity in own}
    with catalog.reading(library) as tx:
        rows = blocks.of_tags(tx, wanted)
        found = [Picture.shown_by(photo) for name in (identities if rows else ()) if (photo := photos.find(tx, name))]
    blocked: dict[Picture, set[str]] = {}
    for row in rows:
        blocked.setdefault(Picture.shown_by(row), set()).add(row.identity)
    pairs = pairs_among(comparer, library, blocked, {each: identities[each.photo_id] for each in found})
    return Survey(wanted, {row.block_id for row in rows}, list(pairs))


def apply(tx: Transaction, found: Survey) -> None:
    """In the transaction that tags the photos, before it does. A block that came after the survey is spread again."""
    inherit(tx, found.pairs)
    blocks.spread_again(tx, blocks.ids_of_tags(tx, found.identities).difference(found.block_ids))


def pairs_among(
    comparer: Comparer, library: Library, blocked: Mapping[Picture, set[str]], others: Mapping[Picture, Collection[str]]
) -> Iterator[Pair]:
    """Each picture comes with its identities: of its blocks, or of the machine's tags."""
    for first, copy, same_frame in comparer.candidates(library.uid, list(blocked), list(others)):
        if identities := blocked[first].intersection(others[copy]):
            with suppress(NotFound, InvalidArgument):  # deleted since, or damaged
                if edit := comparer.edit(first, copy, same_frame):
                    yield Pair(first, copy, edit, identities)


def inherit(tx: Transaction, pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        if all(is_current(tx, each) for each in (pair.blocked, pair.copy)):
            new = {
                row.identity for row, place in _carried(tx, pair) if blocks.inherit(tx, row, pair.copy.photo_id, place)
            }
            for identity in sorted(new):
                blocking.enforce(tx, pair.copy.photo_id, identity)


def refused_on_copies(tx: Transaction, found: Survey, box: Box) -> set[str]:
    """The tags that the surveyed photo would have blocked on a box, for a call that stores nothing."""
    return {row.identity for pair in found.pairs for row, place in _carried(tx, pair) if blocking.covers(place, box)}


def refusals(tx: Transaction, found: Survey, photo_ids: Sequence[str]) -> Callable[[str, Box | None], bool]:
    """A test of whether an identity is blocked on a box of the surveyed photos, or of their near duplicates."""
    places: dict[str, list[Box | None]] = {}
    own = [(row, boxes.outline_if_any(row)) for name in photo_ids for row in blocks.on_photo(tx, name)]
    for row, place in [*own, *(each for pair in found.pairs for each in _carried(tx, pair))]:
        places.setdefault(row.identity, []).append(place)
    return lambda identity, box: any(blocking.covers(place, box) for place in places.get(identity, ()))


def is_current(tx: Transaction, picture: Picture) -> bool:
    row = photos.find(tx, picture.photo_id)
    return row is not None and row.folder == picture.folder


def _carried(tx: Transaction, pair: Pair) -> Iterator[tuple[Block, Box | None]]:
    """A box that the copy crops away stays uncut, as an edit leaves it."""
    source = pair.blocked.photo_id
    own = [row for row in blocks.on_photo(tx, source) if row.identity in pair.identities]
    for row in blocking.spreading(own, taggings.on_photo(tx, source)):
        place = boxes.outline_if_any(row)
        if place or _shows_no_more(pair):
            yield row, place and pair.edit.moved(place)


def _shows_no_more(pair: Pair) -> bool:
    """A tag that is wrong for a crop may be right for the picture that it was cut from."""
    refused = pair.edit.moved(Box(0, 0, pair.blocked.width, pair.blocked.height))
    frame = Box(0, 0, pair.copy.width, pair.copy.height)
    return frame.intersection(refused).area >= _SAME_VIEW * frame.area
