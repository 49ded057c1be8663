"""Named areas of the stored pixels. MWG gives each by its centre and sides, and Microsoft by its corner."""

import math
from dataclasses import dataclass

from tagweave.domain.vision.box import Box
from tagweave.interchange.frames import Frame, Size, possible_frames, rounded, upright
from tagweave.interchange.metadata import rdf
from tagweave.v1.resources_pb2 import Photo

REGION_LIST, DIMENSIONS = "mwg-rs:RegionList", "mwg-rs:AppliedToDimensions"
# Immich and digiKam take every named MWG region for a person, so no other kind is written as one.
MWG_TYPES = {"face": "Face", "pet": "Pet"}
_SAME_FRACTION = 2e-5  # another program may have rewritten the numbers with fewer digits


@dataclass(frozen=True)
class Region:
    name: str
    area: Box | None  # in fractions; None for a point, or for numbers that make no sense
    kind: str = ""

    def is_at(self, area: Box) -> bool:
        return bool(self.area) and all(abs(a - b) < _SAME_FRACTION for a, b in zip(self.area or (), area, strict=True))

    def box_on(self, photo: Photo, frame: Frame | None) -> Box | None:
        box = rounded(upright(self.area, (1, 1), frame, photo)) if self.area and frame else None
        return box if box and box.area else None

    def mwg_value(self) -> dict[str, rdf.Value]:
        assert self.area
        x, y = (self.area.x0 + self.area.x1) / 2, (self.area.y0 + self.area.y1) / 2
        numbers = {"x": x, "y": y, "w": self.area.width, "h": self.area.height}
        area: dict[str, rdf.Value] = {f"stArea:{name}": decimal(number) for name, number in numbers.items()}
        area["stArea:unit"] = "normalized"
        return {"mwg-rs:Name": self.name, "mwg-rs:Area": area, "mwg-rs:Type": MWG_TYPES[self.kind]}


def applied_size(regions: rdf.Element) -> Size | None:
    for dimensions in rdf.fields(regions, DIMENSIONS):
        width, height = number_in(dimensions, "stDim:w"), number_in(dimensions, "stDim:h")
        if 0 < width < math.inf and 0 < height < math.inf:
            return width, height
    return None


def dimensions_value(size: Size) -> rdf.Value:
    return {"stDim:w": decimal(size[0]), "stDim:h": decimal(size[1]), "stDim:unit": "pixel"}


def frame_of(regions: rdf.Element, photo: Photo) -> Frame | None:
    """The stored pixels, unless the recorded size fits only the upright photo. None if it fits neither."""
    frames = possible_frames(applied_size(regions), photo)
    return Frame.STORED if Frame.STORED in frames else next(iter(frames), None)


def region_in(item: rdf.Element, size: Size | None) -> Region:
    area = next((_area(each, size) for each in rdf.fields(item, "mwg-rs:Area")), None)
    return Region(rdf.text(item, "mwg-rs:Name"), area, rdf.text(item, "mwg-rs:Type").casefold())


def windows_region_in(item: rdf.Element) -> Region:
    """Microsoft's rectangle starts at its corner."""
    try:
        x, y, width, height = map(float, rdf.text(item, "MPReg:Rectangle").split(","))
        area = sensible(Box(x, y, x + width, y + height))
    except ValueError:
        area = None
    return Region(rdf.text(item, "MPReg:PersonDisplayName"), area, "face")


def _area(area: rdf.Element, size: Size | None) -> Box | None:
    x, y, width, height, diameter = (number_in(area, f"stArea:{name}") for name in "xywhd")
    in_pixels = rdf.text(area, "stArea:unit").casefold().startswith("pixel")
    if math.isnan(width) and size:  # a circle, whose diameter is a fraction of the shorter side
        width, height = (diameter if in_pixels else diameter * min(size) / side for side in size)
    box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return sensible(box.scaled(1 / size[0], 1 / size[1]) if in_pixels and size else box)


def sensible(area: Box) -> Box | None:
    """A face at the edge reaches a little outside."""
    return area if all(-1 <= edge <= 2 for edge in area) and area.area else None


def number_in(structure: rdf.Element, name: str) -> float:
    try:
        return float(rdf.text(structure, name).replace(",", "."))
    except ValueError:
        return math.nan


def decimal(number: float) -> str:
    return f"{number:.13f}".rstrip("0").rstrip(".")
