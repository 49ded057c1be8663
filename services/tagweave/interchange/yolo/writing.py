"""A library's boxes as a YOLO data set that is ready to train on."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import yaml

from tagweave.interchange.frames import Frame, fractions
from tagweave.interchange.records import CROWD, Exported
from tagweave.interchange.yolo.lines import line_for
from tagweave.v1.resources_pb2 import Photo

MARK = re.compile(r"-[0-9a-f]{16}$")
_ONE_IN = 5  # of the pictures is for validation
_STEM_LENGTH = 50  # characters, of up to four bytes


def mark_of(photo: Photo) -> str:
    """Ends the names of a photo's files, so that their labels find it again, through any tool that keeps names."""
    return "-" + hashlib.sha256(f"{photo.checksum}/{photo.photo_id}".encode()).hexdigest()[:16]


def boxed(photos: Iterable[Exported]) -> list[Exported]:
    """What a detector can learn from. It would take a photo with no box for one that shows nothing."""
    cut = (replace(each, keywords=[k for k in each.keywords if k.box and k.box_kind != CROWD]) for each in photos)
    return [each for each in cut if each.keywords]


def write_yolo(folder: Path, photos: Sequence[Exported], upright_jpeg: Callable[[str], bytes]) -> None:
    """The folder, which must be missing or empty, is written whole or not at all."""
    names = sorted({keyword.tag for each in photos for keyword in each.keywords})
    numbers = {name: number for number, name in enumerate(names)}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".draft", ".", folder) as hidden:
        draft = Path(hidden)
        for exported in photos:
            photo = exported.photo
            boxes = ((numbers[each.tag], each.box) for each in exported.keywords if each.box)
            lines = "".join(f"{line_for(number, fractions(box, Frame.UPRIGHT, photo))}\n" for number, box in boxes)
            for kind, suffix, data in (
                ("images", "jpg", upright_jpeg(photo.photo_id)),
                ("labels", "txt", lines.encode()),
            ):
                (parent := draft / kind / _split_of(photo)).mkdir(parents=True, exist_ok=True)
                (parent / f"{_stem_of(photo)}.{suffix}").write_bytes(data)
        splits = sorted({_split_of(each.photo) for each in photos})  # a trainer needs both, so one may serve twice
        settings = {"train": f"images/{splits[0]}", "val": f"images/{splits[-1]}", "nc": len(names), "names": names}
        (draft / "data.yaml").write_bytes(
            yaml.safe_dump(settings, encoding="utf-8", allow_unicode=True, sort_keys=False)
        )
        for name in ("images", "labels", "data.yaml"):
            (draft / name).rename(folder / name)


def _split_of(photo: Photo) -> str:
    """By its bytes, so that copies stay together, and a later export moves no picture across."""
    return "train" if int(photo.checksum, 16) % _ONE_IN else "val"


def _stem_of(photo: Photo) -> str:
    """A plain name in one folder, since some readers do not look into subfolders."""
    name = photo.photo_id.removesuffix(PurePosixPath(photo.photo_id).suffix)
    return (re.sub(r"\W+", "_", name)[-_STEM_LENGTH:] or "_") + mark_of(photo)
