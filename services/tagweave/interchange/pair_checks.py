"""Whether a RAW file and a JPEG are of one shot, and show one frame."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import rawpy
from numpy.typing import NDArray
from PIL import Image

from tagweave.domain.photos.exif import Metadata
from tagweave.domain.photos.orientation import turned_upright
from tagweave.domain.photos.raw_previews import orientation_of, preview_of, same_shape, size_of
from tagweave.interchange.file_metadata import metadata_in

_SAVING_SECONDS = 2  # a phone dates the two files as it writes them
_SIDE = 24  # of the grey pictures that are compared
_LEAST_CORRELATION = 0.8  # of their gradients, which a change of tone keeps and a crop does not


def is_same_shot(raw: Path, jpeg: Path) -> bool:
    """By their clocks, or else by their pixels. Where neither can be compared, the name decides."""
    ours, theirs = (
        [date.clock for date in (metadata_in(file) or Metadata()).dates if date.exact] for file in (raw, jpeg)
    )
    if any(abs((one - other).total_seconds()) <= _SAVING_SECONDS for one, other in product(ours, theirs)):
        return True
    with suppress(Exception), raw.open("rb") as file, rawpy.imread(file) as opened:
        if preview := preview_of(opened, 8 * _SIDE):
            return _orientation(preview, orientation_of(opened), _upright(jpeg)) is not None
    return not (ours and theirs)


def orientation_in(raw: Path, jpeg: Path) -> int | None:
    """The turn that takes the sensor's picture to the upright JPEG, if one does."""
    with suppress(Exception), raw.open("rb") as file, rawpy.imread(file) as opened:
        own, size, picture = orientation_of(opened), size_of(opened), _upright(jpeg)
        preview = preview_of(opened, 8 * _SIDE)
        if preview and same_shape(preview.size, size):
            return _orientation(preview, own, picture)
        return own if same_shape(size[::-1] if own > 4 else size, picture.size) else None
    return None


def _upright(jpeg: Path) -> Image.Image:
    with jpeg.open("rb") as file, Image.open(file) as picture:
        picture.draft("L", (8 * _SIDE, 8 * _SIDE))
        return turned_upright(picture.convert("L"), Metadata.of(picture).orientation)


def _orientation(preview: Image.Image, own: int, upright: Image.Image) -> int | None:
    wanted = _gradients(upright)
    for orientation in dict.fromkeys([own, *range(1, 9)]):
        turned = turned_upright(preview, orientation)
        if same_shape(turned.size, upright.size) and _gradients(turned) @ wanted >= _LEAST_CORRELATION:
            return orientation
    return None


def _gradients(picture: Image.Image) -> NDArray[np.float32]:
    """Of unit length. A constant is added, so that two blank pictures agree."""
    grey = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BOX))
    steps = np.concatenate([np.diff(grey, axis=0).ravel(), np.diff(grey, axis=1).ravel(), [_SIDE]])
    return np.asarray(steps / np.linalg.norm(steps), np.float32)
