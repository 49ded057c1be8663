"""A new sidecar starts from the metadata that it hides, and its copies follow later changes to that.

digiKam reads a sidecar in place of the photo's own XMP, and Immich reads `a.jpg.xmp` in place of `a.xmp`.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.containers import blocks_in
from tagweave.interchange.metadata.keyword_lists import LISTS, PERSONS, Names, paths_in, without_bookkeeping
from tagweave.interchange.metadata.notes import IMAGE_REGIONS, NOTES, REGIONS, notes_in
from tagweave.interchange.metadata.older_formats import older_keywords, older_properties
from tagweave.interchange.metadata.reading import read_sidecar
from tagweave.interchange.metadata.written import item_of, remove_item

_STARTED_BY, _US, _ANOTHER = "tagweave:StartedBy", "tagweave", "another program"
_COPIED = "tagweave:Copied"  # for each property, the digest that it last had where it came from, and its key

_MERGED = {rdf.key(name) for name in (*LISTS, NOTES, _STARTED_BY, _COPIED) if name != PERSONS}
_SIZES = ("tiff:ImageWidth", "tiff:ImageLength", "exif:PixelXDimension", "exif:PixelYDimension")
_NOT_COPIED = _MERGED | {rdf.key(name) for name in (*_SIZES, "xmp:Thumbnails", "photoshop:DocumentAncestors")}
# Development settings, which would be applied a second time, and what describes bytes within the photo's file.
_OF_ONE_FILE = re.compile(
    r"darktable\.sf\.net|/camera-raw-|/xmp/note\}|ns\.google\.com/photos/(?!1\.0/panorama)|(?i:hdr-?gain-?map)"
)
# Programs prefer a sidecar's value to the one in EXIF, which is more exact, so it is not copied if EXIF has its tag.
_DATES = "exif:DateTimeOriginal", "exif:DateTimeDigitized", "photoshop:DateCreated", "xmp:CreateDate", "xmp:ModifyDate"
_ORIENTATION = rdf.key("tiff:Orientation")
_IN_EXIF = {36867: tuple(map(rdf.key, _DATES)), 34853: (rdf.key("exif:GPS"),), 274: (_ORIENTATION,)}


@dataclass(frozen=True)
class Hidden:
    """What a sidecar hides, apart from what tagweave wrote there."""

    properties: dict[str, rdf.Element] = field(default_factory=dict)  # by key
    keywords: Sequence[Names] = ()
    left_to_exif: tuple[str, ...] = ()  # the starts of keys


def hidden_in(file: Path, sidecars: Sequence[Path] = ()) -> Hidden:
    """Later sidecars count as later edits. What cannot be read is passed over, as the import has reported it."""
    blocks, embedded, beside = blocks_in(file), [], []
    for data in blocks.xmp:
        with suppress(rdf.Unreadable):
            embedded.append(rdf.Packet(data))
    for sidecar in sidecars:
        with suppress(rdf.Unreadable):
            beside.append(read_sidecar(sidecar))
    older = older_keywords(blocks, embedded, beside)
    left_to_exif = tuple(start for tag, starts in _IN_EXIF.items() if tag in blocks.exif for start in starts)
    properties, keywords = older_properties(blocks).everything(), []
    for packet in (*embedded, *beside):
        for note, _ in notes_in(packet):
            if (item := item_of(packet, note)) is not None:
                remove_item(packet, item)
        keywords += [path for _, path in without_bookkeeping(paths_in(packet, older))]
        for key, element in packet.everything().items():
            # A sidecar's date is a correction, but it may be shared with a file that is stored another way up.
            passed_over = key.startswith(left_to_exif) if packet in embedded else key == _ORIENTATION
            if not (passed_over or key in _NOT_COPIED or _OF_ONE_FILE.search(key)):
                properties[key] = element
    return Hidden(properties, [*keywords, *((name,) for name in older)], left_to_exif)


def is_ours(packet: rdf.Packet, hidden: Hidden) -> bool:
    """Whether tagweave started it. What another program's sidecar lacks, a person may have removed on purpose."""
    if started_by := packet.texts(_STARTED_BY):
        return started_by == [_US]
    own = packet.everything()
    if not notes_in(packet):  # it is new, or release 0.1.0 took back all that it had written
        return own.keys() <= {rdf.key(REGIONS)} and not any(map(_has_list, own.values()))
    # Release 0.1.0 copied nothing, so a sidecar that repeats the photo's metadata was started by another program.
    shared = (own.keys() & hidden.properties.keys()) - {rdf.key(REGIONS), rdf.key(IMAGE_REGIONS)}
    return not any(rdf.digest(own[key]) == rdf.digest(hidden.properties[key]) for key in shared)


def record_origin(packet: rdf.Packet, *, ours: bool) -> None:
    """A sidecar with no notes is another program's unless it says otherwise."""
    if ours or notes_in(packet):
        packet.set(_STARTED_BY, _US if ours else _ANOTHER)
    else:
        packet.delete(rdf.key(_STARTED_BY))


def inherit(packet: rdf.Packet, hidden: Hidden) -> Collection[str]:
    """Copies what is new or changed, unless the sidecar's value has been edited too. Returns the keys of the copies."""
    last = {key: digest for digest, _, key in (text.partition(" ") for text in packet.texts(_COPIED))}
    own = {key: rdf.digest(element) for key, element in packet.everything().items()}
    now = {key: rdf.digest(element) for key, element in hidden.properties.items()}
    copied = [key for key in now if own.get(key) == last.get(key) != now[key]]
    for key in copied:
        packet.copy_in(hidden.properties[key])
    for key in last.keys() - now.keys():
        # Any other copy outlasts its original, since an editor may have stripped the file.
        if key.startswith(hidden.left_to_exif) and own.get(key) == last[key]:
            packet.delete(key)
            del last[key]
    packet.delete(rdf.key(_COPIED))
    if last | now:
        packet.set(_COPIED, [f"{digest} {key}" for key, digest in sorted((last | now).items())])
    return copied


def _has_list(element: rdf.Element) -> bool:
    return any(map(rdf.members, element.iter()))
