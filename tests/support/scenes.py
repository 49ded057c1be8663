"""Seeded pictures with objects planted at known places."""

import io
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw
from PIL.ExifTags import GPS, IFD, Base

from tagweave.client import PhotoFile
from tagweave.domain.vision.box import Box

HERE, THERE = Box(20, 30, 140, 150), Box(170, 90, 300, 220)


def emblem(seed):
    """A pair (seed, other) is a look-alike: the first emblem with patches of the second all over it."""
    if isinstance(seed, tuple):
        picture, other = map(emblem, seed)
        for x, y in [(0, 0), (120, 0), (60, 20), (20, 70), (110, 70), (50, 120), (120, 120)]:
            picture.paste(other.crop((x, y, x + 36, y + 36)), (x, y))
        return picture
    random = np.random.default_rng([1, seed])
    picture = Image.new("RGB", (160, 160), "white")
    pen = ImageDraw.Draw(picture)
    for _ in range(70):
        corners = random.uniform(0, 160, 2) + random.uniform(-24, 24, (3, 2))
        pen.polygon(corners.ravel().tolist(), fill=tuple(random.integers(0, 256, 3).tolist()))
    return picture


def scene(seed, *planted, size=(320, 240)):
    """A JPEG of soft clouds, with each (emblem number, box) on it."""
    clouds = np.random.default_rng([2, seed]).integers(60, 200, (6, 8, 3), np.uint8)
    picture = Image.fromarray(clouds).resize(size, Image.Resampling.BICUBIC)
    for number, box in planted:
        picture.paste(emblem(number).resize((box.width, box.height), Image.Resampling.LANCZOS), box[:2])
    return encoded(picture, "JPEG", quality=90)


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def commented(jpeg, text):
    """Another file with the same pixels."""
    return jpeg[:2] + b"\xff\xfe" + (len(text.encode()) + 2).to_bytes(2) + text.encode() + jpeg[2:]


def sample(name):
    return _sample(name).copy()


@cache
def _sample(name):
    return Image.open(str(files("skimage") / "data" / name)).convert("RGB")


def view(name, seed):
    """A JPEG of most of one of scikit-image's sample photos."""
    photo = sample(name)
    left, top = np.random.default_rng(seed).uniform(0, 0.25, 2) * photo.size
    part = (left, top, left + 0.75 * photo.width, top + 0.75 * photo.height)
    return encoded(photo.resize((240, 200), box=part), "JPEG")


def taken(jpeg, day, north=None):
    """The photo as if taken at noon on a day of May 2024, and at a latitude."""
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: f"2024:05:{day:02} 12:00:00"}
    if north:
        exif[IFD.GPSInfo] = {GPS.GPSLatitude: (north, 0, 0), GPS.GPSLongitude: (12, 0, 0)}
        exif[IFD.GPSInfo] |= {GPS.GPSLatitudeRef: "N", GPS.GPSLongitudeRef: "E"}
    return encoded(Image.open(io.BytesIO(jpeg)), "JPEG", exif=exif)


def add_copies(client, **labels):
    """Emblem 1 is in `seed`, `one` and, twice, in `two`. `other` shows emblem 2."""
    scenes = {
        "seed": scene(1, (1, HERE)),
        "one": scene(2, (1, THERE)),
        "two": scene(3, (1, HERE), (1, THERE)),
        "other": scene(4, (2, HERE)),
    }
    results = client.photos.add_all(PhotoFile(name, data, labels.get(name, {})) for name, data in scenes.items())
    assert [result.outcome for result in results] == ["added"] * 4


def outline(message):
    return Box(message.x0, message.y0, message.x1, message.y1)
