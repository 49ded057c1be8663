"""A sidecar's list of what tagweave put in it, so that a later export can take back that and nothing else."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata import rdf

NOTES = "tagweave:Written"
REGIONS, IMAGE_REGIONS, NESTED = "mwg-rs:Regions", "Iptc4xmpExt:ImageRegion", "mwg-kw:Keywords"
ELSEWHERE = "elsewhere"  # in place of a property: a tag that was taken back, of which another program keeps a copy
UNLISTED = "unlisted"  # in place of a property: a region that only its note holds, since its list was full


@dataclass(frozen=True)
class Note:
    field: str  # the XMP property
    path: tuple[str, ...]  # ends with the tag
    receipt: str
    area: Box | None = None  # of a region
    box_kind: str = ""
    for_region: bool = False  # a keyword that only makes a region's name searchable
    suggested: bool = False
    predicted: bool = False
    by_machine: bool = False  # no person had written or accepted the tag

    def value(self) -> str:
        """As JSON, since darktable cannot save a sidecar that has a list of ten structures."""
        fields = {
            "Field": self.field,
            "Path": "\n".join(self.path),  # no tag holds a line break
            "Receipt": self.receipt,
            "Area": " ".join(f"{edge:.8f}" for edge in self.area or ()),
            "BoxKind": self.box_kind,
            "ForRegion": "True" if self.for_region else "",
            "Suggested": "True" if self.suggested else "",
            "Predicted": "True" if self.predicted else "",
            "ByMachine": "True" if self.by_machine else "",
        }
        return json.dumps({name: text for name, text in fields.items() if text}, ensure_ascii=False)


def notes_in(packet: rdf.Packet) -> list[tuple[Note, rdf.Element]]:
    return [(_note(item), item) for array in packet.properties(NOTES) for item in rdf.members(array)]


def add_notes(packet: rdf.Packet, notes: Iterable[Note]) -> None:
    """Those that are there take today's form."""
    values = [note.value() for note in (*(note for note, _ in notes_in(packet)), *notes)]
    packet.delete(rdf.key(NOTES))
    if values:
        packet.set(NOTES, [*values])


def _note(item: rdf.Element) -> Note:
    try:
        fields = dict(json.loads(rdf.member_text(item)))
    except (ValueError, TypeError, RecursionError):
        fields = {}

    def text(name: str) -> str:
        return str(fields.get(name, "")) if fields else rdf.text(item, f"tagweave:{name}")  # release 0.1.0's structure

    try:
        x0, y0, x1, y1 = map(float, text("Area").split())
        area = Box(x0, y0, x1, y1)
    except ValueError:
        area = None
    flags = (text(name) == "True" for name in ("ForRegion", "Suggested", "Predicted", "ByMachine"))
    return Note(text("Field"), tuple(text("Path").split("\n")), text("Receipt"), area, text("BoxKind"), *flags)
