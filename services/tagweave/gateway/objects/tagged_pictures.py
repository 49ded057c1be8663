"""Which pictures have a tagged box. They are read once, and then followed through the change log."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from tagweave.store.cache.memory import MemoryTier
from tagweave.store.catalog import photos, recent_changes, taggings
from tagweave.store.catalog.database import Catalog, Library, Transaction
from tagweave.store.catalog.rollbacks import LogMark, mark_log

_HELD_BYTES = 32 * 2**20  # two bits for each picture, for each filter in use
_ENTRY_BYTES = 1000


@dataclass(frozen=True)
class _Marks:
    """Bitmaps of keys, with the lowest bit first."""

    last: LogMark  # the last change that they know
    by_person: bytes
    by_machine: bytes  # alone


class TaggedPictures:
    """A picture that a photo has lost may keep its mark. That does no harm, since only photos give evidence."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._held = catalog, MemoryTier[_Marks](_HELD_BYTES)

    def parts(self, library: Library, labels: Mapping[str, str]) -> list[bytes]:
        """Bitmaps of the keys that a person tagged, and of those that only the machine did. None is empty."""
        name = hashlib.sha256(repr(sorted(labels.items())).encode()).digest()  # or a label would outlast its erasure
        held = self._held.get(library.uid, name)
        with self._catalog.reading(library) as tx:
            marks = _marks(tx, labels, held)
        self._held.put(library.uid, name, marks, 2 * len(marks.by_person) + _ENTRY_BYTES)
        return [each for each in (marks.by_person, marks.by_machine) if any(each)]


def _marks(tx: Transaction, labels: Mapping[str, str], held: _Marks | None) -> _Marks:
    if held and (changed := recent_changes.since(tx, held.last)):
        keys = [row.key for row in photos.named(tx, changed.photo_ids)]
        with_twins = [name for names in photos.ids_by_key(tx, keys, labels).values() for name in names]
        if len(with_twins) <= recent_changes.MOST:
            return _updated(tx, held, dict.fromkeys(keys) | taggings.keys_with_tagged_boxes(tx, labels, with_twins))
    return _updated(tx, _Marks(LogMark(0), b"", b""), taggings.keys_with_tagged_boxes(tx, labels, None))


def _updated(tx: Transaction, marks: _Marks, by_person: Mapping[int, bool | None]) -> _Marks:
    """None is for a key with no tag."""

    def bitmap(earlier: bytes, wanted: bool) -> bytes:
        bits = bytearray(earlier.ljust(tx.library.last_key // 8 + 1, b"\0"))
        for key, verdict in by_person.items():
            bits[key // 8] = bits[key // 8] & ~(1 << key % 8) | (verdict is wanted) << key % 8
        return bytes(bits)

    return _Marks(mark_log(tx), bitmap(marks.by_person, True), bitmap(marks.by_machine, False))
