"""A sidecar's list of what tagweave put in it, so that a later export can take back that and nothing else."""

from dataclasses import dataclass

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata import rdf

NOTES = "tagweave:Written"
REGIONS, IMAGE_REGIONS, NESTED = "mwg-rs:Regions", "Iptc4xmpExt:ImageRegion", "mwg-kw:Keywords"
ELSEWHERE = "elsewhere"  # in place of a property: a tag that was taken back, of which another program keeps a copy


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

    def value(self) -> rdf.Value:
        value: dict[str, rdf.Value] = {
            "tagweave:Field": self.field,
            "tagweave:Path": "\n".join(self.path),  # no tag holds a line break
            "tagweave:Receipt": self.receipt,
            "tagweave:Area": " ".join(f"{edge:.8f}" for edge in self.area or ()),
            "tagweave:BoxKind": self.box_kind,
            "tagweave:ForRegion": "True" if self.for_region else "",
            "tagweave:Suggested": "True" if self.suggested else "",
            "tagweave:Predicted": "True" if self.predicted else "",
        }
        return {name: text for name, text in value.items() if text}


def notes_in(packet: rdf.Packet) -> list[tuple[Note, rdf.Element]]:
    return [(_note(item), item) for array in packet.properties(NOTES) for item in rdf.members(array)]


def _note(item: rdf.Element) -> Note:
    def text(name: str) -> str:
        return rdf.text(item, f"tagweave:{name}")

    try:
        x0, y0, x1, y1 = map(float, text("Area").split())
        area = Box(x0, y0, x1, y1)
    except ValueError:
        area = None
    flags = (text(name) == "True" for name in ("ForRegion", "Suggested", "Predicted"))
    return Note(text("Field"), tuple(text("Path").split("\n")), text("Receipt"), area, text("BoxKind"), *flags)
