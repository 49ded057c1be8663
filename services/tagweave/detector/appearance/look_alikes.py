"""Boxes the places in a picture that look like the object, with no help from local features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import FINE, TOKEN_LENGTH, Appearance, TokenGrid, unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.proposals import Proposals

_BAND = 0.25  # of a place's sides


class Outlining(NamedTuple):
    colour: float  # the share of a cell's similarity that goes if its colour is not the object's
    level: float  # of the outline, from the picture's floor at 0 to the peak at 1


@dataclass(frozen=True)
class LookAlikeOptions:
    # Colour outlines a small object far better than tokens do, but a logo comes in many colours. The score chooses.
    outlinings: tuple[Outlining, Outlining] = (Outlining(colour=0, level=0.6), Outlining(colour=0.8, level=0.5))
    least_peak: float = 0.7  # against the picture's best; a lower peak is not outlined
    max_places: int = 8  # for each outlining, which bounds the time spent on one picture
    margin: int = 2  # colour cells around a place, which cannot start another
    proposals: int = 4  # of a picture's region proposals, those that stand out most from what surrounds them


class Place(NamedTuple):
    box: Box
    measures: tuple[float, ...]  # the first of `scoring.LookAlikeMeasures`, which a picture's tokens alone give


def look_alikes(
    appearance: Appearance,
    aspect: float,
    image: StoredImage,
    grid: TokenGrid,
    proposals: Proposals | None,
    options: LookAlikeOptions,
) -> list[Place]:
    """They may overlap. The similarity map is each token's product with the object's direction: about 1 on it."""
    tokens = grid.tokens.reshape(grid.attention.size, -1).astype(np.float32)
    similarity_map = (tokens @ (appearance.direction / TOKEN_LENGTH)).reshape(grid.attention.shape)
    fine = cv2.resize(similarity_map, None, fx=FINE, fy=FINE).clip(0)
    odds = appearance.colour_odds.take(grid.colours)
    maps = ((fine * (1 - way.colour + way.colour * odds), way.level) for way in options.outlinings)
    ways = [np.array(list(_places(*each, options))).reshape(-1, 4) for each in maps]
    if proposals and options.proposals:
        proposed = (proposals.boxes / (image.width, image.height, image.width, image.height)).clip(0, 1)
        proposed = proposed[(proposed[:, 2:] > proposed[:, :2]).all(axis=1)]
        inside, surround = _in_and_around(similarity_map, proposed)
        ways.append(proposed[np.argsort(surround - 2 * inside)[: options.proposals]])
    if not len(parts := np.concatenate(ways)):
        return []

    way = np.repeat(np.arange(len(ways)), list(map(len, ways)))
    sides, floor = parts[:, 2:] - parts[:, :2], _floor(similarity_map)
    cells = (parts * np.tile(fine.shape[::-1], 2)).astype(int)
    tops = np.array([fine[y0 : y1 + 1, x0 : x1 + 1].max(initial=0) for x0, y0, x1, y1 in cells.tolist()])
    measures = np.broadcast_arrays(
        *_in_and_around(similarity_map, parts),
        floor,
        fine.max(),
        ((tops - floor) / max(fine.max() - floor, 1e-6)).clip(0, 1),
        (_overlaps(parts) * (way[:, None] != way)).max(axis=1),
        np.log1p(sides.prod(axis=1) * similarity_map.size),
        np.abs(np.log(sides[:, 0] * image.width / (sides[:, 1] * image.height * aspect))),
        _in_and_around(odds, parts)[0],
        way == len(options.outlinings),
        unit(grid.summary) @ appearance.summary,
    )
    rows = zip(parts.tolist(), np.column_stack(measures).tolist(), strict=True)
    return [Place(Box(*part).scaled(image.width, image.height), tuple(row)) for part, row in rows]


def _in_and_around(values: NDArray[np.floating], parts: NDArray[np.floating]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A map's means in some parts of the picture, and in a band round each. A part that fills it has no band."""
    margins = _BAND * (parts[:, 2:] - parts[:, :2])
    both = np.concatenate([parts, (parts + np.hstack([-margins, margins])).clip(0, 1)])

    def covered(starts: NDArray[np.floating], ends: NDArray[np.floating], cells: int) -> NDArray[np.floating]:
        before, through = (np.asarray(edges[:, None] * cells - np.arange(cells)).clip(0, 1) for edges in (starts, ends))
        return np.asarray(through - before)

    down, across = covered(both[:, 1], both[:, 3], values.shape[0]), covered(both[:, 0], both[:, 2], values.shape[1])
    (inner, outer), (area, wider) = (
        np.split(((down @ values) * across).sum(1), 2),
        np.split(down.sum(1) * across.sum(1), 2),
    )
    return inner / np.maximum(area, 1e-9), (outer - inner) / np.maximum(wider - area, 0.1)


def _overlaps(parts: NDArray[np.floating]) -> NDArray[np.floating]:
    """The intersection over union of each pair."""
    shared = (
        (np.minimum(parts[:, None, 2:], parts[:, 2:]) - np.maximum(parts[:, None, :2], parts[:, :2])).clip(0).prod(2)
    )
    return np.asarray(shared / (shared.diagonal()[:, None] + shared.diagonal() - shared))


def _places(similarity_map: NDArray[np.floating], level: float, options: LookAlikeOptions) -> Iterator[Box]:
    """The region around each peak, as shares of the picture's sides."""
    left = cv2.GaussianBlur(similarity_map, (3, 3), 0)
    (rows, columns), margin = left.shape, options.margin
    floor, best = _floor(left), float(left.max())
    for _ in range(options.max_places):
        _, top, _, at = cv2.minMaxLoc(left)
        if top - floor <= options.least_peak * (best - floor):
            return
        seen, flags = np.zeros((rows + 2, columns + 2), np.uint8), cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
        x, y, width, height = cv2.floodFill(left, seen, at, (0,), ((1 - level) * (top - floor),), (1,), flags | 4)[3]
        left[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin] = floor
        yield Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows)


def _floor(similarity_map: cv2.typing.MatLike) -> float:
    """Its lowest tenth lies below this."""
    return float(np.partition(similarity_map.ravel(), similarity_map.size // 10)[similarity_map.size // 10])
