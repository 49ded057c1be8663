"""A library's index on disk: immutable array files under one manifest."""

import json
import mmap
import uuid
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tagweave.domain.images import StoredImage
from tagweave.index.codes import Quantiser
from tagweave.index.generation import Generation
from tagweave.index.segment import Segment
from tagweave.index.tree import VocabularyTree
from tagweave.index.vocabulary import Picture, Vocabulary
from tagweave.store.blobs import write_durably

FORMAT = 1

_DTYPES = {"U8": "<u1", "U16": "<u2", "U32": "<u4", "U64": "<u8", "I32": "<i4", "I64": "<i8", "F32": "<f4"}


class UnusableIndex(Exception):
    """The files are damaged, or in another format."""


class IndexFiles:
    """Each array file's name holds the CRC-32 of its bytes: the kernels do not check bounds, so damage must show."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: WeakKeyDictionary[Segment | Vocabulary, str] = WeakKeyDictionary()

    def load(self) -> Generation:
        path = self._folder / "manifest.json"
        if not path.exists():
            return Generation()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise UnusableIndex(f"its format is {stored['format']}, and this version reads {FORMAT}")
            manifest = stored["generation"]
            if _checksum(json.dumps(manifest).encode()) != stored["checksum"]:
                raise UnusableIndex("its manifest is damaged")
            return Generation(
                change_number=manifest["change_number"],
                unfiled=tuple(Picture(**p | {"image": StoredImage(**p["image"])}) for p in manifest["unfiled"]),
                vocabulary=manifest["vocabulary"] and self._vocabulary(manifest["vocabulary"]),
                segments=tuple(map(self._segment, manifest["segments"])),
                tombstones=frozenset(manifest["tombstones"]),
                trained_features=manifest["trained_features"],
                filed_features=manifest["filed_features"],
            )
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise UnusableIndex(repr(error)) from error

    def stage(self, generation: Generation) -> Generation:
        """Write the new segments of a compacted generation. In the result they are mapped from their files."""
        segments = [
            segment if segment in self._names else self._segment(self._write("segment", vars(segment)), check=False)
            for segment in generation.segments
        ]
        return replace(generation, segments=tuple(segments))

    def commit(self, generation: Generation) -> None:
        """Make a staged generation the one that a restart finds."""
        vocabulary = generation.vocabulary
        if vocabulary is not None and vocabulary not in self._names:
            tree, quantiser = vocabulary.tree, vocabulary.quantiser
            arrays: dict[str, NDArray[Any]] = {
                "tree_centres": tree.centres,
                "first_child": tree.first_child,
                "mean": quantiser.mean,
                "projection": quantiser.projection,
                "code_centres": quantiser.centres,
            }
            self._names[vocabulary] = self._write("vocabulary", arrays)
        manifest = {
            "change_number": generation.change_number,
            "unfiled": [asdict(picture) for picture in generation.unfiled],
            "vocabulary": vocabulary and self._names[vocabulary],
            "segments": [self._names[segment] for segment in generation.segments],
            "tombstones": sorted(generation.tombstones),
            "trained_features": generation.trained_features,
            "filed_features": generation.filed_features,
        }
        stored = {"format": FORMAT, "checksum": _checksum(json.dumps(manifest).encode()), "generation": manifest}
        write_durably(self._folder / "manifest.json", json.dumps(stored).encode())

    def names(self, generation: Generation) -> set[str]:
        parts = [generation.vocabulary, *generation.segments]
        return {self._names[part] for part in parts if part is not None and part in self._names}

    def drop(self, old: Generation, new: Generation) -> None:
        """Delete the files that only `old` needs. Searches that have them mapped read on."""
        for name in self.names(old) - self.names(new):
            (self._folder / name).unlink(missing_ok=True)

    def drop_all_but(self, generation: Generation) -> None:
        """Clear away what interrupted work left. Nothing may be staged meanwhile."""
        kept = {"manifest.json", *self.names(generation)}
        for path in self._folder.glob("*"):
            if path.name not in kept:
                path.unlink(missing_ok=True)

    def _segment(self, name: str, *, check: bool = True) -> Segment:
        segment = Segment(**self._map(name, check=check))
        self._names[segment] = name
        return segment

    def _vocabulary(self, name: str) -> Vocabulary:
        arrays = {label: array.copy() for label, array in self._map(name).items()}
        vocabulary = Vocabulary(
            VocabularyTree(arrays["tree_centres"], arrays["first_child"]),
            Quantiser(arrays["mean"], arrays["projection"], arrays["code_centres"]),
        )
        self._names[vocabulary] = name
        return vocabulary

    def _write(self, kind: str, arrays: Mapping[str, NDArray[Any]]) -> str:
        data = safetensors.numpy.save({label: np.ascontiguousarray(array) for label, array in arrays.items()})
        name = f"{kind}-{uuid.uuid4().hex[:12]}-{_checksum(data)}.safetensors"
        write_durably(self._folder / name, data)
        return name

    def _map(self, name: str, *, check: bool = True) -> dict[str, NDArray[Any]]:
        """The safetensors package copies arrays out of a file, so the header is read here.

        The check makes every page resident. A file just written goes without, or retraining would hold the whole index.
        """
        with (self._folder / name).open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if check and not name.endswith(f"-{_checksum(data)}.safetensors"):
            raise UnusableIndex(f"{name} is damaged")
        header_end = 8 + int.from_bytes(data[:8], "little")
        body = np.frombuffer(data, np.uint8)[header_end:]
        return {
            label: body[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
            for label, entry in json.loads(data[8:header_end]).items()
        }


def _checksum(data: bytes | mmap.mmap) -> str:
    return f"{zlib.crc32(data):08x}"
