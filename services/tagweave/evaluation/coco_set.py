"""A set from a COCO file: its boxes brought onto the upright photos, and queries chosen among them."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from tagweave.domain.box import Box
from tagweave.evaluation.labels import Label, ObjectSet, Query, Spellings
from tagweave.interchange.coco import image_files, read_coco
from tagweave.v1.resources_pb2 import Photo

Size = tuple[float, float]

_SHAPE_TOLERANCE = 0.02  # of the ratio of the sides, which a resized copy rounds


class Frame(StrEnum):
    """What a labelling tool showed of a photo that has an EXIF orientation."""

    UPRIGHT = "upright"
    STORED = "stored"


@dataclass(frozen=True)
class CocoSet:
    labelled: ObjectSet  # with the boxes as in the file, and no queries yet
    sizes: Mapping[str, Size | None]  # as in the file, by photo


def read_coco_set(file: Path, images: Path | None = None) -> CocoSet:
    coco = read_coco(file)
    files = image_files(file, coco.images, images)
    ids = {image.file_name: unicodedata.normalize("NFC", image.file_name) for image in coco.images}
    spelled = Spellings()
    truth = [Label(ids[a.file_name], spelled(a.category), a.box, a.crowd, a.place) for a in coco.annotations]
    labelled = ObjectSet(file, {ids[name]: path for name, path in files.items()}, truth, [])
    labelled = labelled.without({ids[name] for name in ids.keys() - files.keys()}, "their files are missing")
    with_queries(labelled, 1)  # refuses a file with nothing to search for, before anything is imported
    return CocoSet(labelled, {ids[image.file_name]: image.size for image in coco.images})


def with_queries(labelled: ObjectSet, count: int) -> ObjectSet:
    """For each object, its largest box in each of the `count` photos where that is largest. Ties go by photo id."""
    boxed = [
        Query(each.photo, each.object, each.box, each.place) for each in labelled.truth if each.box and not each.crowd
    ]
    chosen: defaultdict[str, dict[str, Query]] = defaultdict(dict)
    for query in sorted(boxed, key=lambda query: (query.object, -query.box.area, query.photo, query.box)):
        if len(chosen[query.object]) < count:
            chosen[query.object].setdefault(query.photo, query)
    unboxed = {label.object for label in labelled.truth} - chosen.keys()
    labelled = labelled.noting("Not searched for, as no box outlines a single copy", unboxed)
    return replace(labelled, queries=[query for each in chosen.values() for query in each.values()]).answerable()


def on_upright_photos(
    labelled: ObjectSet, sizes: Mapping[str, Size | None], photos: Mapping[str, Photo], frame: Frame | None
) -> ObjectSet:
    """COCO does not say whether boxes follow the EXIF orientation. The width and height that it records often tell.

    Where they do not, `frame` decides, or else what the file's other turned photos agree on.
    """
    boxed = {label.photo for label in labelled.truth if label.box}
    possible = {name: _possible_frames(sizes[name], photos[name]) for name in boxed}
    labelled = labelled.without(
        {name for name, frames in possible.items() if not frames}, "their shape is not the one that the file records"
    )
    turned = {name: frames for name, frames in possible.items() if photos[name].orientation > 1}
    told = {frames[0] for frames in turned.values() if len(frames) == 1}
    frame = frame or (told.pop() if len(told) == 1 else None)
    if frame is None:
        assumed = "Boxes are taken to follow the EXIF orientation (if not, use --boxes-on stored)"
        labelled = labelled.noting(assumed, (name for name, frames in turned.items() if len(frames) > 1))

    def moved(label: Label) -> Label:
        if label.box is None:
            return label
        photo, frames = photos[label.photo], possible[label.photo]
        drawn_on = frame if frame in frames else frames[0]
        size = sizes[label.photo] or _size(photo, drawn_on)
        box = _upright(label.box, size, photo.orientation if drawn_on is Frame.STORED else 1, photo)
        return replace(label, box=box if box.area else None)

    truth = [moved(label) for label in labelled.truth]
    outside = (old.photo for old, new in zip(labelled.truth, truth, strict=True) if old.box and not new.box)
    return replace(labelled.noting("A box that lies outside its photo is not scored in", outside), truth=truth)


def _size(photo: Photo, frame: Frame) -> Size:
    sideways = frame is Frame.STORED and photo.orientation > 4
    return (photo.height, photo.width) if sideways else (photo.width, photo.height)


def _possible_frames(recorded: Size | None, photo: Photo) -> list[Frame]:
    if recorded is None:
        return list(Frame)
    sizes = {frame: _size(photo, frame) for frame in Frame}
    return [frame for frame, size in sizes.items() if size == recorded] or [
        frame
        for frame, (width, height) in sizes.items()
        if math.isclose(width / height, recorded[0] / recorded[1], rel_tol=_SHAPE_TOLERANCE)
    ]


def _upright(box: Box, size: Size, orientation: int, photo: Photo) -> Box:
    """A box drawn on a picture of this size and EXIF orientation, on the upright photo and cut to it."""
    width, height = size
    if orientation > 4:
        box, width, height = Box(box.y0, box.x0, box.y1, box.x1), height, width
    if orientation in (2, 3, 6, 7):
        box = box._replace(x0=width - box.x1, x1=width - box.x0)
    if orientation in (3, 4, 7, 8):
        box = box._replace(y0=height - box.y1, y1=height - box.y0)
    across, down = photo.width / width, photo.height / height
    scaled = Box(box.x0 * across, box.y0 * down, box.x1 * across, box.y1 * down)
    return scaled.intersection(Box(0, 0, photo.width, photo.height))
