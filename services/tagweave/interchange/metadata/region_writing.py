"""Writes faces and pets as MWG regions, and every other box as an IPTC image region."""

from collections.abc import Iterator

from tagweave.domain.tags.identity import tag_identity
from tagweave.interchange.frames import Frame, fractions, size_in
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.image_regions import image_region_value
from tagweave.interchange.metadata.notes import IMAGE_REGIONS, REGIONS, UNLISTED, Note, notes_in
from tagweave.interchange.metadata.reading import regions_in
from tagweave.interchange.metadata.regions import (
    DIMENSIONS,
    MWG_TYPES,
    REGION_LIST,
    Region,
    dimensions_value,
    frame_of,
    region_in,
)
from tagweave.interchange.metadata.written import remove_item
from tagweave.interchange.records import Exported, Keyword
from tagweave.v1.resources_pb2 import Photo

_MOST_FOR_DARKTABLE = 9  # with a list of ten structures, it cannot save its edits to the sidecar
_TOO_MANY = f"darktable fails on more than {_MOST_FOR_DARKTABLE} regions, so only tagweave can read its further boxes"
_ANOTHER_SHAPE = "its sidecar's faces are for a picture of another shape, so no face or pet was added to them"


def add_regions(packet: rdf.Packet, exported: Exported, unboxed: set[str], remarks: list[str]) -> Iterator[Note]:
    """Adds to `unboxed` each tag whose box cannot be written."""
    in_darktable = any(key.startswith(rdf.key("darktable:")) for key in packet.everything())
    photo = exported.photo
    # Theirs may reach past the edge, where ours stops.
    there = [(tag_identity(region.name), region.box_on(photo, frame)) for region, frame in regions_in(packet, photo)]
    for keyword in exported.keywords:
        if not keyword.box:
            continue
        area = fractions(keyword.box, Frame.STORED, photo)
        named = (box for name, box in there if box and name == tag_identity(keyword.tag))
        if any(Region("", fractions(box, Frame.STORED, photo)).is_at(area) for box in named):
            continue
        field = _field_for(keyword)
        # Photo managers show faces, so those give way only once darktable is known to use the sidecar.
        if (field == IMAGE_REGIONS or in_darktable) and _count(packet, field) >= _MOST_FOR_DARKTABLE:
            field = UNLISTED
            remarks.append(_TOO_MANY)
        elif field == IMAGE_REGIONS:
            rdf.append(packet.ensured(IMAGE_REGIONS), image_region_value(keyword.tag, area))
        elif frame := frame_of(regions := _regions_for(packet, photo), photo):
            area = fractions(keyword.box, frame, photo)
            _add_to_list(regions, Region(keyword.tag, area, keyword.box_kind).mwg_value())
        else:
            unboxed.add(keyword.tag)
            remarks.append(_ANOTHER_SHAPE)
            continue
        said = keyword.receipt, area, keyword.box_kind
        yield Note(field, (keyword.tag,), *said, suggested=keyword.suggested, by_machine=keyword.by_machine)


def still_holds(packet: rdf.Packet, note: Note, exported: Exported) -> bool:
    """Whether it is a region that would be written again as it is, or is still wanted and could not be."""
    wanted = [each for each in exported.keywords if (_field_for(each), (each.tag,)) == (note.field, note.path)]
    frame: Frame | None = Frame.STORED
    if note.field == REGIONS:
        regions = packet.properties(REGIONS)[0]
        frame, ours = frame_of(regions, exported.photo), sum(each.field == REGIONS for each, _ in notes_in(packet))
        if frame is None and len(rdf.entries(regions, REGION_LIST)) > ours:
            # Other programs' regions keep the list to the picture's shape before a crop.
            return any(each.box for each in wanted)
    return any(
        frame and each.box and Region(each.tag, note.area).is_at(fractions(each.box, frame, exported.photo))
        for each in wanted
        if (each.receipt, each.box_kind, each.suggested, each.by_machine)
        == (note.receipt, note.box_kind, note.suggested, note.by_machine)
    )


def drop_known_faces(packet: rdf.Packet, exported: Exported) -> None:
    """From a fresh copy of the photo's MWG regions, so that the library's version of each takes its place."""
    faces = {tag_identity(each.tag) for each in exported.keywords if each.box and each.box_kind in MWG_TYPES}
    for regions in packet.properties(REGIONS):
        for item in rdf.entries(regions, REGION_LIST):
            if tag_identity(region_in(item, None).name) in faces.union(exported.obsolete_tags):
                remove_item(packet, item)


def _field_for(keyword: Keyword) -> str:
    return REGIONS if keyword.box_kind in MWG_TYPES else IMAGE_REGIONS


def _count(packet: rdf.Packet, field: str) -> int:
    return sum(len(rdf.entries(each, REGION_LIST) or rdf.members(each)) for each in packet.properties(field))


def _regions_for(packet: rdf.Packet, photo: Photo) -> rdf.Element:
    regions = packet.ensured(REGIONS)
    if frame_of(regions, photo) is not Frame.STORED and not rdf.entries(regions, REGION_LIST):
        for stale in rdf.fields(regions, DIMENSIONS):
            packet.remove(stale)
    if not rdf.fields(regions, DIMENSIONS):
        rdf.put(regions, DIMENSIONS, dimensions_value(size_in(photo, Frame.STORED)))
    return regions


def _add_to_list(regions: rdf.Element, value: rdf.Value) -> None:
    if arrays := rdf.fields(regions, REGION_LIST):
        rdf.append(arrays[0], value)
    else:
        rdf.put(regions, REGION_LIST, [value])
