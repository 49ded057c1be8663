"""A set from a COCO file: its boxes brought onto the upright photos, and queries chosen among them."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tagweave.evaluation.labels import Label, ObjectSet, Query, Spellings
from tagweave.interchange.coco import image_files, read_coco
from tagweave.interchange.frames import Frame, Size, agreed_frame, possible_frames, size_in, upright
from tagweave.v1.resources_pb2 import Photo


@dataclass(frozen=True)
class CocoSet:
    labelled: ObjectSet  # with the boxes as in the file, and no queries yet
    sizes: Mapping[str, Size | None]  # as in the file, by photo


def read_coco_set(file: Path, images: Path | None = None) -> CocoSet:
    coco = read_coco(file)
    if coco.faults:  # a score against part of the truth would mislead
        raise coco.faults[0].error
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
    possible = {name: possible_frames(sizes[name], photos[name]) for name in boxed}
    labelled = labelled.without(
        {name for name, frames in possible.items() if not frames}, "their shape is not the one that the file records"
    )
    turned = {name: frames for name, frames in possible.items() if photos[name].orientation > 1}
    frame = frame or agreed_frame(turned.values())
    if frame is None:
        assumed = "Boxes are taken to follow the EXIF orientation (if not, use --boxes-on stored)"
        labelled = labelled.noting(assumed, (name for name, frames in turned.items() if len(frames) > 1))

    def moved(label: Label) -> Label:
        if label.box is None:
            return label
        photo, frames = photos[label.photo], possible[label.photo]
        drawn_on = frame if frame in frames else frames[0]
        size = sizes[label.photo] or size_in(photo, drawn_on)
        box = upright(label.box, size, drawn_on, photo)
        return replace(label, box=box if box.area else None)

    truth = [moved(label) for label in labelled.truth]
    outside = (old.photo for old, new in zip(labelled.truth, truth, strict=True) if old.box and not new.box)
    return replace(labelled.noting("A box that lies outside its photo is not scored in", outside), truth=truth)
