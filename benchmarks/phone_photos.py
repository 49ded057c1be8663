"""Makes 12-megapixel JPEGs out of smaller photos, with a small object planted in each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from tagweave.domain.vision.box import Box
from tests.support.scenes import sample

SIZE = 4032, 3024
SIDES = 100, 160, 250  # of the planted copies, in pixels. The first photo's is the one to search for, and is larger.

_TILES = 3  # along a side
_FIRST_SIDE = 500
_NOISE = 3  # the deviation of a sensor's, in levels
_SAMPLES = "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg", "ihc.png", "grass.png", "brick.png"


class Planted(NamedTuple):
    photo: str
    side: int
    box: Box


def write_phone_photos(folder: Path, count: int, sources: Sequence[Path]) -> list[Planted]:
    """Each is a mosaic of the sources, or of scikit-image's samples if there are none."""
    random, planted = np.random.default_rng(0), []
    tile, thing = (SIZE[0] // _TILES, SIZE[1] // _TILES), sample("astronaut.png").convert("RGBA")
    for number in range(count):
        photo = Image.new("RGB", SIZE)
        for row, column in np.ndindex(_TILES, _TILES):
            pick = int(random.integers(len(sources or _SAMPLES)))
            source = Image.open(sources[pick]) if sources else sample(_SAMPLES[pick])
            part = ImageOps.fit(
                source.convert("RGB"), tile, bleed=random.uniform(0, 0.1), centering=(random.random(), 0.5)
            )
            photo.paste(part, (column * tile[0], row * tile[1]))
        side, turn = (SIDES[number % len(SIDES)], random.uniform(-20, 20)) if number else (_FIRST_SIDE, 0)
        copy = thing.rotate(turn, Image.Resampling.BICUBIC, expand=True)
        copy = copy.resize((round(copy.width * side / thing.width),) * 2, Image.Resampling.LANCZOS)
        x, y = (int(random.integers(length - copy.width)) for length in SIZE)
        photo.paste(copy, (x, y), copy)
        noise = random.standard_normal((*SIZE[::-1], 1), np.float32) * _NOISE
        Image.fromarray((np.asarray(photo) + noise).clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.jpg", quality=92
        )
        planted.append(Planted(f"{number}.jpg", side, Box(x, y, x + copy.width, y + copy.height)))
    return planted
