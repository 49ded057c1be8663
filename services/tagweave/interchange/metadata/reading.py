"""A photo's keywords and regions, from its file and its sidecars together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag, tag_identity
from tagweave.interchange.frames import Frame, size_in
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.containers import Blocks, blocks_in
from tagweave.interchange.metadata.image_regions import image_regions_in
from tagweave.interchange.metadata.keyword_lists import SUBJECT, WRITTEN, as_read, paths_in, without_bookkeeping
from tagweave.interchange.metadata.notes import ELSEWHERE, IMAGE_REGIONS, REGIONS, UNLISTED, Note, notes_in
from tagweave.interchange.metadata.older_formats import older_keywords
from tagweave.interchange.metadata.regions import (
    REGION_LIST,
    Region,
    applied_size,
    frame_of,
    region_in,
    sensible,
    windows_region_in,
)
from tagweave.interchange.metadata.written import listed_parents
from tagweave.interchange.records import Keyword, at_path, joined
from tagweave.v1.resources_pb2 import Photo

_MAX_SIDECAR_BYTES = 64 * 2**20


@dataclass
class Reading:
    keywords: list[Keyword] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # The file's own keywords that were taken for copies of a sidecar's. The library knows if that is another picture's.
    copies: list[Keyword] = field(default_factory=list)


def read_sidecar(path: Path) -> rdf.Packet:
    try:
        if path.stat().st_size > _MAX_SIDECAR_BYTES:
            raise rdf.Unreadable(f"it is larger than {_MAX_SIDECAR_BYTES // 2**20} MB")
        return rdf.Packet(path.read_bytes())
    except OSError as error:
        raise rdf.Unreadable(error.strerror) from None


def read_keywords(file: Path, sidecars: Sequence[Path], photo: Photo, *, with_copies: bool = False) -> Reading:
    """What cannot be read becomes a remark, and costs nothing else. Later sidecars count as later edits."""
    blocks, embedded, beside = blocks_in(file), [], []
    reading = Reading(remarks=blocks.faults)
    for data in blocks.xmp:
        try:
            embedded.append(rdf.Packet(data))
        except rdf.Unreadable as error:
            reading.remarks.append(f"its XMP was not read: {error}")
    for sidecar in sidecars:
        try:
            beside.append(read_sidecar(sidecar))
        except rdf.Unreadable as error:
            reading.remarks.append(f"{sidecar.name} was not read: {error}")
    reading.keywords = _keywords(blocks, embedded, beside, photo, reading.remarks)
    if with_copies and beside and (by_tag := _by_tag(_notes_on_keywords([*embedded, *beside]))):
        own = (each for each in _keywords(blocks, embedded, (), photo, []) if each == _bare(each))
        noted = ((each, by_tag.get(tag_identity(each.tag))) for each in own)
        reading.copies = [replace(each, copy_of=note.receipt) for each, note in noted if note and note.receipt]
    return reading


def _keywords(
    blocks: Blocks, embedded: Sequence[rdf.Packet], beside: Sequence[rdf.Packet], photo: Photo, remarks: list[str]
) -> list[Keyword]:
    older, notes = older_keywords(blocks, embedded, beside), _notes_on_keywords([*embedded, *beside])
    by_tag = _by_tag(notes)
    keywords: list[Keyword] = []
    for packet in (*embedded, *beside):
        later = _in_packet(packet, older, notes, photo, remarks)
        keywords = [each for each in keywords if not any(_is_redrawn(each, other) for other in later)] + later
    for name in older:
        note = by_tag.get(tag_identity(name))
        keywords += [] if note and note.for_region else [_as_a_copy(Keyword(name), note)]
    return joined(_valid(keywords, remarks))


def _notes_on_keywords(packets: Sequence[rdf.Packet]) -> list[Note]:
    return [note for packet in packets for note, _ in notes_in(packet) if not note.area]


def _bare(keyword: Keyword) -> Keyword:
    """As it is if no note speaks of it."""
    return Keyword(keyword.tag, parents=keyword.parents)


def regions_in(packet: rdf.Packet, photo: Photo) -> list[tuple[Region, Frame | None]]:
    """MWG's and IPTC's, each with the frame that it is in."""
    found = [
        (region_in(item, applied_size(regions)), frame_of(regions, photo))
        for regions in packet.properties(REGIONS)
        for item in rdf.entries(regions, REGION_LIST)
    ]
    items = (item for regions in packet.properties(IMAGE_REGIONS) for item in rdf.members(regions))
    size = size_in(photo, Frame.STORED)
    return found + [(region, Frame.STORED) for item in items for region in image_regions_in(item, size)]


def _in_packet(
    packet: rdf.Packet, known: Sequence[str], on_keywords: Sequence[Note], photo: Photo, remarks: list[str]
) -> list[Keyword]:
    """`on_keywords` are the notes on the keywords that tagweave wrote for the photo, in this packet or another."""
    by_tag, implied = _by_tag(on_keywords), listed_parents(packet, on_keywords)
    notes = [note for note, _ in notes_in(packet)]
    regions = [(region, frame) for region, frame in _regions(packet, photo) if region.name and region.kind != "focus"]
    noted = {(note.field, as_read(note.path)): note for note in notes}
    whole: list[Keyword] = []
    for_regions: list[Keyword] = []
    for name, path in without_bookkeeping(paths_in(packet, [*known, *(region.name for region, _ in regions)])):
        if name == SUBJECT and path[0] in implied:
            continue
        if note := noted.get((name, path)):
            keyword = _with_note(at_path(note.path), note)
        else:
            note = by_tag.get(tag_identity(path[-1]))
            if note and note.field == ELSEWHERE and name in WRITTEN and note in notes:
                note = None  # it was taken out of this list, so a person has put it back
            keyword = _as_a_copy(at_path(path), note)
        (for_regions if note and note.for_region else whole).append(keyword)
    parents = {tag_identity(each.tag): each.parents for each in joined(for_regions)}
    boxed: list[Keyword] = []
    for region, frame in regions:
        box = region.box_on(photo, frame)
        if box is None:
            remarks.append(f"the region {region.name!r} has no outline that fits this picture; it tags the whole photo")
        keyword = Keyword(region.name, box, parents.get(tag_identity(region.name), ()), region.kind if box else "")
        ours = (each for each in notes if each.area and each.path == (region.name,) and region.is_at(each.area))
        keyword = _with_note(keyword, next(ours, None))
        if not any(_is_repeated(each, keyword) for each in boxed):
            boxed.append(keyword)
    return whole + boxed


def _by_tag(notes: Sequence[Note]) -> dict[str, Note]:
    return {tag_identity(as_read(note.path)[-1]): note for note in reversed(notes)}


def _with_note(keyword: Keyword, note: Note | None) -> Keyword:
    if note is None:
        return keyword
    return replace(_as_a_copy(keyword, note), receipt=note.receipt, box_kind=keyword.box_kind or note.box_kind)


def _as_a_copy(keyword: Keyword, note: Note | None) -> Keyword:
    """Other programs copy keywords to their own lists and into the file, which does not make one a person's."""
    if note is None:
        return keyword
    return replace(keyword, suggested=note.suggested, predicted=note.predicted, by_machine=note.by_machine)


def _regions(packet: rdf.Packet, photo: Photo) -> list[tuple[Region, Frame | None]]:
    found = regions_in(packet, photo)
    unlisted = (note for note, _ in notes_in(packet) if note.field == UNLISTED)
    found += [(Region(note.path[-1], note.area and sensible(note.area)), Frame.STORED) for note in unlisted]
    named = {region.name for region, _ in found}
    for regions in packet.properties("MP:RegionInfo"):
        # On a turned photo, programs disagree on which way up Microsoft's rectangles are.
        frame = Frame.UPRIGHT if photo.orientation <= 1 else None
        others = map(windows_region_in, rdf.entries(regions, "MPRI:Regions"))
        found += [(region, frame) for region in others if region.name not in named]
    return found


def _is_repeated(earlier: Keyword, later: Keyword) -> bool:
    """Some programs write each region in both standards, one of them in whole pixels."""
    if not (earlier.box and later.box) or later.receipt or earlier.tag != later.tag:
        return False
    return all(abs(a - b) <= 1 for a, b in zip(earlier.box, later.box, strict=True))


def _is_redrawn(earlier: Keyword, later: Keyword) -> bool:
    """tagweave writes no edit of another's region: what it wrote is a box of its own."""
    if not (earlier.box and later.box) or later.receipt:
        return False
    return tag_identity(earlier.tag) == tag_identity(later.tag) and earlier.box.is_same_object(later.box)


def _valid(keywords: Sequence[Keyword], remarks: list[str]) -> Iterator[Keyword]:
    for keyword in keywords:
        try:
            for name in (keyword.tag, *(name for parents in keyword.parents for name in parents)):
                checked_tag(name, f"the keyword {name[:40]!r} was left out")
        except InvalidArgument as error:
            remarks.append(str(error))
        else:
            yield keyword
