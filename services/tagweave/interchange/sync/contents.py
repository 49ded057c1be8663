"""Reads each of a photo's files by itself, list by list."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagweave.interchange.frames import Frame
from tagweave.interchange.metadata import iptc, rdf
from tagweave.interchange.metadata.containers import blocks_in
from tagweave.interchange.metadata.keyword_lists import paths_in, without_bookkeeping
from tagweave.interchange.metadata.keyword_writing import name_of
from tagweave.interchange.metadata.notes import ELSEWHERE, UNLISTED, Note, notes_in
from tagweave.interchange.metadata.reading import read_sidecar, regions_in
from tagweave.interchange.metadata.regions import Region
from tagweave.interchange.records import Exported, Keyword
from tagweave.interchange.sync.three_way import Contents, Item, Written, tagging_id

_REGIONS, _IPTC = "regions", "IPTC"
_DEVELOPMENT = re.compile(r"darktable\.sf\.net|/camera-raw-settings/")  # the namespaces of darktable and Lightroom
_DESCRIPTION = re.compile(r"\}(Rating|Label|ColorLabel|PickLabel|title|description)$")


def in_picture(file: Path, exported: Exported) -> dict[str, Contents]:
    """By the file's name. Empty if its metadata cannot be read, which must not look as if it had lost its keywords."""
    with suppress(OSError, rdf.Unreadable):
        if not (blocks := blocks_in(file)).faults:
            parts = [_in_packet(rdf.Packet(data), exported) for data in blocks.xmp]
            older = frozenset(Item(_IPTC, name_of(text)) for text in iptc.texts_in(blocks.iptc, iptc.KEYWORDS))
            items, parents = older.union(*(each.items for each in parts)), (each.parents for each in parts)
            return {file.name: Contents(items, frozenset[Item]().union(*parents), has_xmp=bool(parts))}
    return {}


def in_sidecars(sidecars: Sequence[Path], exported: Exported) -> dict[str, Contents]:
    """By name, without those that are missing, unreadable or blank."""
    found = {}
    for sidecar in sidecars:
        with suppress(OSError, rdf.Unreadable):
            packet = read_sidecar(sidecar)
            properties = packet.everything()
            descriptions = sorted(
                key + rdf.digest(each) for key, each in properties.items() if _DESCRIPTION.search(key)
            )
            if sidecar.stat().st_size:
                found[sidecar.name] = replace(
                    _in_packet(packet, exported),
                    digest=_hashed(packet.serialized()),
                    is_developed=any(map(_DEVELOPMENT.search, properties)),
                    descriptions=_hashed("".join(descriptions).encode()),
                )
    return found


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _in_packet(packet: rdf.Packet, exported: Exported) -> Contents:
    regions = [(region, region.box_on(exported.photo, frame)) for region, frame in regions_in(packet, exported.photo)]
    paths = without_bookkeeping(paths_in(packet))
    items = {Item(holder, name_of(path[-1])) for holder, path in paths}
    items |= {Item(_REGIONS, name_of(region.name), box) for region, box in regions if region.name and box}

    def written(note: Note) -> Iterator[Written]:
        item = Item(note.field, name_of(note.path[-1]))
        if note.area:
            there = (box for region, box in regions if (region.name,) == note.path and region.is_at(note.area))
            box = next(there, Region("", note.area).box_on(exported.photo, Frame.STORED))
            item = Item(_REGIONS, item.name, box)
        if note.field not in (ELSEWHERE, UNLISTED) and bool(item.box) == bool(note.area):
            yield Written(item, tagging_id(note.receipt), note.by_machine)

    notes = [note for note, _ in notes_in(packet)]
    own = [note for note in notes if exported.speaks_for(note.receipt, note.path[-1])]
    return Contents(
        frozenset(items),
        frozenset(Item(holder, name_of(name)) for holder, path in paths for name in path[:-1]),
        frozenset(each for note in own for each in written(note)),
        frozenset(Keyword(note.path[-1], receipt=note.receipt) for note in notes if note not in own),
    )
