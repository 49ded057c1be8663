"""Writes a labelled set of designs that differ only in colour or lettering, each in several poor views."""

import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.objects.decoys import write_set
from tagweave.domain.vision.box import Box

_SCENE = 640, 560
_VIEWS = 3
_PACKS, _PAGES = 6, 4

Design = tuple[str, Image.Image, bool]  # a name, a picture, and whether a monochrome view still tells it apart


def write_variant_set(folder: Path, photos: Sequence[Image.Image]) -> None:
    """Any photos serve as artwork and as backgrounds."""
    random = np.random.default_rng(0)
    shown = []
    for name, design, may_be_grey in _designs(photos, random):
        for view in range(_VIEWS):
            picture, box = _photographed(design, photos[int(random.integers(len(photos)))], view / (_VIEWS - 1), random)
            is_grey = may_be_grey and view and random.random() < 0.3
            shown.append((name, picture.convert("L").convert("RGB") if is_grey else picture, box))
    write_set(folder, shown)


def _designs(photos: Sequence[Image.Image], random: np.random.Generator) -> Iterator[Design]:
    for number in range(_PACKS):
        artwork, hue, brand = photos[number % len(photos)], random.uniform(0, 360), _word(random, 6).upper()
        kinds = _word(random, 7), _word(random, 7)
        yield f"pack {number}", _pack(artwork, hue, brand, kinds[0]), False
        yield f"pack {number} recoloured", _pack(artwork, hue + random.uniform(60, 300), brand, kinds[0]), False
        yield f"pack {number} relettered", _pack(artwork, hue, brand, kinds[1]), False
    for number in range(_PAGES):
        size, changing = int(random.integers(15, 26)), (0.15, 0.3, 0.5, 0.9)[number % 4]
        fixed = [[_word(random) for _ in range(random.integers(2, 6))] for _ in range(330 // size)]
        blanks = [random.random(len(line)) < changing for line in fixed]
        for copy in range(3):
            lines = (
                np.where(gaps, [_word(random) for _ in gaps], line) for line, gaps in zip(fixed, blanks, strict=True)
            )
            yield f"page {number} text {copy}", _page([" ".join(line) for line in lines], size, 90 * number), True


def _word(random: np.random.Generator, length: int = 0) -> str:
    return "".join(random.choice(list(string.ascii_lowercase + string.digits), length or random.integers(3, 8)))


def _pack(artwork: Image.Image, hue: float, brand: str, kind: str) -> Image.Image:
    pack = Image.new("RGB", (300, 420), f"hsl({hue % 360:.0f}, 70%, 45%)")
    pack.paste(ImageOps.fit(artwork, (220, 200)), (40, 170))
    pen, font = ImageDraw.Draw(pack), ImageFont.load_default
    pen.text((150, 55), brand, "white", font(58), "mm", stroke_width=2, stroke_fill="black")
    pen.text((150, 125), kind, "white", font(44), "mm")
    pen.text((150, 395), "500 g  family size", "black", font(22), "mm")
    return pack


def _page(lines: Sequence[str], size: int, hue: float) -> Image.Image:
    page = Image.new("RGB", (480, 640), "white")
    pen = ImageDraw.Draw(page)
    pen.rounded_rectangle((10, 10, 470, 80), 12, f"hsl({hue % 360:.0f}, 50%, 35%)")
    pen.text((30, 25), f"FORM {size * 371}-B", "white", ImageFont.load_default(36))
    for row, line in enumerate(lines):
        pen.text((24, 100 + 1.6 * size * row), line, "black", ImageFont.load_default(size))
    return page


def _photographed(
    design: Image.Image, ground: Image.Image, harshness: float, random: np.random.Generator
) -> tuple[Image.Image, Box]:
    """From another viewpoint, in uneven and coloured light, with glare, blur and noise."""
    size, scene = np.array(design.size, np.float32), np.array(_SCENE, np.float32)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * size
    scale = (scene / size).min() * (0.92 - harshness * random.uniform(0.1, 0.4))
    moved = (corners - size / 2) * scale * (1 + harshness * random.uniform(-0.14, 0.14, (4, 2))) + scene / 2
    warp = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    view = np.array(ImageOps.fit(ground, _SCENE))
    cv2.warpPerspective(np.asarray(design), warp, _SCENE, view, cv2.INTER_AREA, cv2.BORDER_TRANSPARENT)

    def patches(cells: int) -> np.ndarray:
        return cv2.resize(random.random((cells, cells)), _SCENE, interpolation=cv2.INTER_CUBIC)[..., None]

    light = (1 - 0.55 * harshness * patches(3)) * np.exp(harshness * random.normal(0, 0.12, 3))
    glare = harshness * random.uniform(0, 400) * np.maximum(patches(5) - 0.7, 0)
    lit = cv2.GaussianBlur(view * light + glare, (0, 0), 0.4 + harshness * random.uniform(0, 1.2))
    noisy = (lit + random.normal(0, 1 + 4 * harshness, lit.shape)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(noisy), Box(*moved.min(axis=0).clip(0), *np.minimum(moved.max(axis=0), scene))
