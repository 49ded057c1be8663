"""IPTC's image regions: rectangles, circles and polygons on the stored pixels, in pixels or in fractions."""

import math
from collections.abc import Iterator

from tagweave.domain.vision.box import Box
from tagweave.interchange.frames import Size
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.keyword_lists import PERSONS
from tagweave.interchange.metadata.regions import Region, decimal, number_in, sensible

_NAME, _BOUNDARY = "Iptc4xmpExt:Name", "Iptc4xmpExt:RegionBoundary"
# The roles whose regions are named for a use of the picture, and not for what it shows.
_USES = ("cropping", "copyright", "business", "composite")


def image_regions_in(item: rdf.Element, size: Size) -> Iterator[Region]:
    """One for each person that it names, or else for its own name."""
    if any(use in role for role in _concepts(item, "Iptc4xmpExt:rRole") for use in _USES):
        return
    area = next((_area(each, size) for each in rdf.fields(item, _BOUNDARY)), None)
    is_face = any(kind.endswith("/face") for kind in _concepts(item, "Iptc4xmpExt:rCtype"))
    for name in rdf.texts(item, PERSONS) or [rdf.localized_text(item, _NAME)]:
        yield Region(name, area, "face" if is_face else "")


def image_region_value(name: str, area: Box) -> rdf.Value:
    numbers = {"X": area.x0, "Y": area.y0, "W": area.width, "H": area.height}
    boundary = {"Shape": "rectangle", "Unit": "relative"} | {key: decimal(each) for key, each in numbers.items()}
    return {_BOUNDARY: {f"Iptc4xmpExt:rb{key}": text for key, text in boundary.items()}, _NAME: rdf.Localized(name)}


def _concepts(item: rdf.Element, field: str) -> list[str]:
    """Their identifiers and their names."""
    concepts = rdf.entries(item, field)
    return [
        text.casefold() for each in concepts for name in ("xmp:Identifier", _NAME) for text in rdf.texts(each, name)
    ]


def _area(boundary: rdf.Element, size: Size) -> Box | None:
    x, y, width, height, radius = _numbers(boundary, "X", "Y", "W", "H", "Rx")
    shape, unit = (rdf.text(boundary, f"Iptc4xmpExt:rb{name}").casefold() for name in ("Shape", "Unit"))
    if shape == "circle":  # a relative radius is a fraction of the width
        down = radius if unit == "pixel" else radius * size[0] / size[1]
        box = Box(x - radius, y - down, x + radius, y + down)
    elif corners := [_numbers(each, "X", "Y") for each in rdf.entries(boundary, "Iptc4xmpExt:rbVertices")]:
        xs, ys = zip(*corners, strict=True)
        if any(map(math.isnan, xs + ys)):
            return None
        box = Box(min(xs), min(ys), max(xs), max(ys))
    else:
        box = Box(x, y, x + width, y + height)
    return sensible(box.scaled(1 / size[0], 1 / size[1]) if unit == "pixel" else box)


def _numbers(structure: rdf.Element, *names: str) -> list[float]:
    return [number_in(structure, f"Iptc4xmpExt:rb{name}") for name in names]
