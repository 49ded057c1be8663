"""Brings a sidecar up to date with a photo's tags. What others wrote stays as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.inheriting import Hidden, inherit, is_ours, record_origin
from tagweave.interchange.metadata.keyword_lists import SUBJECT, WRITTEN, Names, as_read, paths_in, without_bookkeeping
from tagweave.interchange.metadata.keyword_writing import add_keywords, name_of
from tagweave.interchange.metadata.notes import ELSEWHERE, REGIONS, Note, add_notes, notes_in
from tagweave.interchange.metadata.region_writing import add_regions, drop_known_faces, still_holds
from tagweave.interchange.metadata.regions import REGION_LIST
from tagweave.interchange.metadata.written import item_of, listed_parents, remove_item
from tagweave.interchange.records import Exported


def merge(
    packet: rdf.Packet, exported: Exported, hidden: Hidden | None = None, *, foreign: bool = False
) -> tuple[bool, list[str]]:
    """Returns whether what the packet says has changed, and remarks.

    `hidden` is what it is read in place of, and `foreign` says that another program is known to have started it.
    """
    hidden, before = hidden or Hidden(), _digests(packet)
    ours, earlier = not foreign and is_ours(packet, hidden), _take_back(packet, exported)
    _drop_parents(packet, earlier, exported)
    if ours and not any(rdf.entries(each, REGION_LIST) for each in packet.properties(REGIONS)):
        packet.delete(rdf.key(REGIONS))  # release 0.1.0 left the dimensions behind
    if ours and rdf.key(REGIONS) in inherit(packet, hidden):
        drop_known_faces(packet, exported)
    noted = {(note.field, as_read(note.path)) for note, _ in notes_in(packet)}
    in_packet = [each for each in without_bookkeeping(paths_in(packet)) if each not in noted]
    elsewhere = [*hidden.keywords, *(path for field, path in in_packet if field not in WRITTEN)]
    lingering = list(_lingering(earlier, exported, elsewhere))
    # The copies of what this or another library wrote, and the names that people have given up here, are not spread.
    copies = {name_of(note.path[-1]) for note in lingering} | {name_of(path[-1]) for _, path in noted}
    unwanted = (copies | set(exported.obsolete_tags)) - {name_of(each.tag) for each in exported.keywords}
    theirs = [
        path for path in (*(path for _, path in in_packet), *hidden.keywords) if name_of(path[-1]) not in unwanted
    ]
    unboxed, remarks = set[str](), list[str]()
    regions = list(add_regions(packet, exported, unboxed, remarks))
    keywords = list(add_keywords(packet, exported.keywords, theirs if ours or exported.keywords else (), unboxed))
    add_notes(packet, [*keywords, *regions, *lingering])
    if earlier or exported.keywords or ours:
        record_origin(packet, ours=ours)
    return _digests(packet) != before, list(dict.fromkeys(remarks))


def _take_back(packet: rdf.Packet, exported: Exported) -> list[Note]:
    """Removes what this library wrote for this photo, and returns the notes."""
    taken = []
    for note, element in notes_in(packet):
        if exported.speaks_for(note.receipt, note.path[-1]):
            item = item_of(packet, note)
            if item is not None and note.area and still_holds(packet, note, exported):
                continue  # another program may have added fields to it
            packet.remove(element)
            if item is not None:
                remove_item(packet, item)
            taken.append(note)
    return taken


def _drop_parents(packet: rdf.Packet, earlier: Sequence[Note], exported: Exported) -> None:
    """What another program has listed only as a parent of a prediction goes with that prediction."""
    wanted = {name_of(name) for each in exported.keywords for path in each.paths or [(each.tag,)] for name in path}
    for name in listed_parents(packet, earlier):
        if name_of(name) not in wanted and (item := item_of(packet, Note(SUBJECT, (name,), ""))) is not None:
            remove_item(packet, item)


def _lingering(earlier: Sequence[Note], exported: Exported, elsewhere: Sequence[Names]) -> Iterator[Note]:
    """A note outlasts its tag while a copy does that an import would take for a person's tag on the whole photo."""
    names = {name_of(path[-1]) for path in elsewhere} - {name_of(each.tag) for each in exported.keywords}
    for note in earlier:
        if (name := name_of(note.path[-1])) in names and (note.for_region or note.suggested or note.predicted):
            names.remove(name)
            yield replace(note, field=ELSEWHERE, path=note.path[-1:])


def _digests(packet: rdf.Packet) -> dict[str, str]:
    return {key: rdf.digest(element) for key, element in packet.everything().items()}
