"""A library's index in one replica's folder: immutable array files under one manifest.

Format 2 has its own names: "vocabulary" for the quantiser, and "filed" for indexed.
"""

import json
import mmap
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.photos.images import StoredImage
from tagweave.index.quantisation.quantiser import Picture
from tagweave.index.storage import formats
from tagweave.index.storage.formats import UnusableIndex, checksum
from tagweave.index.storage.generation import Generation
from tagweave.index.storage.segment import Segment
from tagweave.index.storage.shard import Shard
from tagweave.store.blobs.storage import write_durably

_MANIFEST = "manifest.json"


class IndexFiles:
    def __init__(self, folder: Path, shard: Shard) -> None:
        self._folder = folder
        self._shard = shard
        self._names: WeakKeyDictionary[Segment, str] = WeakKeyDictionary()

    def load(self) -> tuple[Generation, ...]:
        """The newest first. There is always one."""
        if not (self._folder / _MANIFEST).exists():
            return (Generation(),)
        try:
            return tuple(map(self._generation, self._manifest()["generations"]))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise UnusableIndex(repr(error)) from error

    def resting_number(self, most_features: int) -> int | None:
        """The change that the files have reached, if they are small and no work on them is left. Nothing is loaded."""
        with suppress(OSError, ValueError, KeyError, TypeError, UnusableIndex, FailedPrecondition):
            [entry] = self._manifest()["generations"]
            if entry["filed_features"] <= most_features and not (entry["tombstones"] or entry["unread"]):
                return int(entry["change_number"])
        return None

    def add_segment(self, data: bytes) -> Segment:
        """Mapped from a new file, and not yet read: retraining would hold the whole index in memory."""
        name = f"segment-{uuid.uuid4().hex[:12]}-{checksum(data)}.safetensors"
        write_durably(self._folder / name, data)
        return self._segment(name, self._map(name))

    def commit(self, generations: Sequence[Generation]) -> tuple[Generation, ...]:
        """Make generations without tails the ones that a restart finds. In the result, every segment is mapped."""
        before = set(self._folder.glob("vocabulary-*"))
        written: dict[Segment, Segment] = {}
        try:
            for generation in generations:
                if generation.quantiser and (path := self._quantiser_path(generation.quantiser_name)) not in before:
                    write_durably(path, formats.quantiser_bytes(generation.quantiser))
                for segment in generation.segments:
                    if segment not in self._names:
                        written[segment] = self.add_segment(formats.segment_bytes(segment))
            mapped = tuple(replace(g, segments=tuple(written.get(s, s) for s in g.segments)) for g in generations)
            index = {"shard": asdict(self._shard), "generations": list(map(self._entry, mapped))}
            stored = {"format": formats.FORMAT, "checksum": checksum(json.dumps(index).encode()), "index": index}
            write_durably(self._folder / _MANIFEST, json.dumps(stored).encode())
        except OSError:  # each new try on a full disk would leave more behind
            self.drop([Generation(segments=tuple(written.values()))], kept=[])
            raise
        return mapped

    def check_manifest(self) -> None:
        try:
            self._manifest()
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise UnusableIndex(repr(error)) from error

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                formats.check_bytes(name, self._map(name))
            except (FileNotFoundError, ValueError):
                raise UnusableIndex(f"{name} is missing or empty") from None

    def names(self, generations: Iterable[Generation]) -> set[str]:
        names = set()
        for generation in generations:
            names |= {self._names[segment] for segment in generation.segments if segment in self._names}
            if generation.quantiser:
                names.add(self._quantiser_path(generation.quantiser_name).name)
        return names

    def drop(self, old: Iterable[Generation], kept: Iterable[Generation]) -> None:
        """Delete the files that only `old` need. Searches that have them mapped read on."""
        for name in self.names(old) - self.names(kept):
            (self._folder / name).unlink(missing_ok=True)

    def drop_all_but(self, generations: Iterable[Generation]) -> None:
        """Clear away what interrupted work left. Nothing may be written meanwhile."""
        kept = {_MANIFEST, *self.names(generations)}
        for path in self._folder.glob("*"):
            if path.name not in kept:
                path.unlink(missing_ok=True)

    def drop_manifest(self) -> None:
        (self._folder / _MANIFEST).unlink(missing_ok=True)

    def _manifest(self) -> Any:
        stored = json.loads((self._folder / _MANIFEST).read_bytes())
        formats.check_format(stored["format"], f"the search index's folder {self._folder.name}")
        if checksum(json.dumps(stored["index"]).encode()) != stored["checksum"]:
            raise UnusableIndex("its manifest is damaged")
        if (shard := Shard(**stored["index"]["shard"])) != self._shard:
            raise UnusableIndex(f"its files are of {shard}, and this replica is {self._shard}")
        return stored["index"]

    def _entry(self, generation: Generation) -> dict[str, Any]:
        return {
            "change_number": generation.change_number,
            "change_time": generation.change_time,
            "unfiled": [asdict(picture) for picture in generation.unindexed],
            "vocabulary": generation.quantiser_name,
            "segments": [self._names[segment] for segment in generation.segments],
            "tombstones": sorted(generation.tombstones),
            "unread": [(key, asdict(image)) for key, image in generation.unread],
            "filed_features": generation.indexed_features,
        }

    def _generation(self, entry: dict[str, Any]) -> Generation:
        name, segments = entry["vocabulary"], []
        for segment_name in entry["segments"]:
            formats.check_bytes(segment_name, data := self._map(segment_name))  # which makes every page resident
            segments.append(self._segment(segment_name, data))
        return Generation(
            change_number=entry["change_number"],
            change_time=entry["change_time"],
            unindexed=tuple(Picture(**p | {"image": StoredImage(**p["image"])}) for p in entry["unfiled"]),
            quantiser=formats.quantiser_from(name, self._quantiser_path(name).read_bytes()) if name else None,
            segments=tuple(segments),
            tombstones=frozenset(entry["tombstones"]),
            unread=tuple((key, StoredImage(**image)) for key, image in entry["unread"]),
            indexed_features=entry["filed_features"],
        )

    def _quantiser_path(self, name: str) -> Path:
        return self._folder / f"vocabulary-{name}.safetensors"

    def _segment(self, name: str, data: mmap.mmap) -> Segment:
        segment = formats.segment_from(data)
        self._names[segment] = name
        return segment

    def _map(self, name: str) -> mmap.mmap:
        with (self._folder / name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
