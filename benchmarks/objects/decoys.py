"""Writes a labelled set in which most wrong photos nearly match. Real sets have too few such cases."""

import csv
import string
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFilter, ImageOps

from tagweave.domain.vision.box import Box
from tests.support import decoys, scenes

SAMPLES = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "camera.png")
_GROUNDS = ("gravel.png", "ihc.png")
_WIDE_GROUNDS = ("retina.jpg", "grass.png", "cell.png", "clock_motion.png")

Shown = tuple[str, Image.Image, Box]  # an object's name, a picture, and where it is


def write_decoy_set(folder: Path) -> None:
    """Every picture comes as it is made, and as if photographed."""
    random = np.random.default_rng(0)
    shown: list[Shown] = []
    for name, picture, box in _objects(random):
        shown += [(name, picture, box), (name, *_photographed(picture, box, random))]
    write_set(folder, shown)


def write_set(folder: Path, shown: Iterable[Shown]) -> None:
    """Each object's first picture is its query."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    truth: list[list[str | int]] = []
    for name, picture, box in shown:
        truth.append([f"{len(truth):03}.jpg", name, *(round(edge) for edge in box)])
        picture.save(folder / "photos" / str(truth[-1][0]), quality=88)
    queries = list({row[1]: row for row in reversed(truth)}.values())
    for table, rows in (("truth.csv", truth), ("queries.csv", queries)):
        with (folder / table).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["photo", "object", *Box._fields], *rows])


def _objects(random: np.random.Generator) -> Iterator[Shown]:
    for number in range(8):
        text = "".join(random.choice(list(string.ascii_uppercase), 11))
        text = "HOTEL" + text[5:] if number < 3 else text
        for paper in ("white", "khaki"):
            yield f"sign {text}", decoys.sign(text, paper), decoys.SIGN
    for number in range(8):
        for ground in _GROUNDS:
            picture = decoys.photo(ground).filter(ImageFilter.GaussianBlur(6))
            picture.paste(scenes.emblem(number).resize((180, 180)), (110, 60))
            yield f"emblem {number}", picture, decoys.MIDDLE
    for number, name in enumerate(SAMPLES):
        for kind in np.roll(decoys.STAMPS, number):
            yield name, decoys.stamped(decoys.photo(name), kind), Box(20, 15, 380, 285)
    for number, name in enumerate(
        ("coins.png", "page.png", "hubble_deep_field.jpg", "brick.png", "horse.png", "moon.png")
    ):
        for ground in np.roll(_GROUNDS, number):
            yield name, decoys.on_background(decoys.photo(name), decoys.photo(ground)), decoys.MIDDLE
    for number in range(8):
        for name in random.permutation(_WIDE_GROUNDS)[:2]:
            thing = (
                decoys.sign(f"ROOM {number * 1237}").crop((80, 115, 320, 185))
                if number % 2
                else scenes.emblem(number + 8)
            )
            thing = ImageOps.scale(thing, random.uniform(0.45, 0.75))
            picture, (x, y) = ImageOps.fit(scenes.sample(name), (1200, 900)), random.integers(100, 700, 2).tolist()
            picture.paste(thing, (x, y))
            yield f"small {number}", picture, Box(x, y, x + thing.width, y + thing.height)


def _photographed(picture: Image.Image, box: Box, random: np.random.Generator) -> tuple[Image.Image, Box]:
    frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    corners = frame * np.array(picture.size, np.float32)
    moved = corners * random.uniform(0.75, 0.9) + random.uniform(0, 50, (4, 2))
    warp = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    view = cv2.warpPerspective(np.asarray(picture), warp, picture.size, borderMode=cv2.BORDER_REPLICATE)
    placed = cv2.perspectiveTransform((frame * (box.width, box.height) + box[:2])[None], warp)[0]
    lit = cv2.GaussianBlur(view, (0, 0), 0.7) * random.uniform(0.7, 1) + random.normal(0, 3, view.shape)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8)), Box(*placed.min(axis=0), *placed.max(axis=0))
