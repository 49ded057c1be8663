"""Finds and removes the keywords and regions that a packet's notes name."""

from collections.abc import Iterator, Sequence

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.image_regions import image_regions_in
from tagweave.interchange.metadata.keyword_lists import SUBJECT, WRITTEN, as_written, nested_paths
from tagweave.interchange.metadata.notes import IMAGE_REGIONS, NESTED, REGIONS, Note
from tagweave.interchange.metadata.regions import REGION_LIST, Region, applied_size, region_in

_HIERARCHY = "mwg-kw:Hierarchy"


def item_of(packet: rdf.Packet, note: Note) -> rdf.Element | None:
    """None if another program has changed or removed it."""
    return next(_items_of(packet, note), None)


def remove_item(packet: rdf.Packet, item: rdf.Element) -> None:
    """With a structure that this leaves with no list: Immich fails on regions that have only their dimensions."""
    ancestors = list(item.iterancestors())
    packet.remove(item)
    for name, field in ((REGIONS, REGION_LIST), (NESTED, _HIERARCHY)):
        for structure in packet.properties(name):
            if structure in ancestors and not rdf.entries(structure, field):
                packet.remove(structure)


def listed_parents(packet: rdf.Packet, notes: Sequence[Note]) -> set[str]:
    """The built-in parents of our predictions, where darktable or Lightroom has put them all in `dc:subject`."""
    ours = {note.path[-1] for note in notes if note.field == SUBJECT}
    listed = ours.union(packet.texts(SUBJECT))
    return {
        name for note in notes if note.predicted and listed.issuperset(note.path[:-1]) for name in note.path[:-1]
    } - ours


def _items_of(packet: rdf.Packet, note: Note) -> Iterator[rdf.Element]:
    def is_noted(region: Region) -> bool:
        return bool(note.area and (region.name,) == note.path and region.is_at(note.area))

    for holder in packet.properties(note.field) if note.field in (*WRITTEN, REGIONS, IMAGE_REGIONS, NESTED) else ():
        if note.field == REGIONS:
            size = applied_size(holder)
            yield from (item for item in rdf.entries(holder, REGION_LIST) if is_noted(region_in(item, size)))
        elif note.field == IMAGE_REGIONS:  # ours are in fractions, for which the size does not matter
            yield from (item for item in rdf.members(holder) if any(map(is_noted, image_regions_in(item, (1, 1)))))
        elif note.field == NESTED:
            yield from (item for item in rdf.entries(holder, _HIERARCHY) if list(nested_paths(item)) == [note.path])
        else:
            text = as_written(note.field, note.path)
            yield from (item for item in rdf.members(holder) if rdf.member_text(item) == text)
