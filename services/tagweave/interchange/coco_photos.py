"""A library's photos and tags as COCO, in and out."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from tagweave.domain.vision.box import Box
from tagweave.interchange.cells import plain_spaces
from tagweave.interchange.coco import CocoAnnotation, PhotoFacts, PhotoTag, TagFacts, found_files, read_coco
from tagweave.interchange.frames import Frame, rounded
from tagweave.interchange.records import CROWD, Canvas, Entry, Exported, Keyword, id_of_path


def read_coco_photos(file: Path, images: Path | None = None, frame: Frame | None = None) -> list[Entry]:
    """An entry for each image. One whose file is not found names a photo of the library. Each fault has one too."""
    coco = read_coco(file)
    files = found_files(file, coco.images, images)
    keywords: defaultdict[str, list[Keyword]] = defaultdict(list)
    for annotation in coco.annotations:
        keywords[annotation.file_name].append(_keyword(annotation))
    entries: dict[str, Entry] = {}
    for image in {image.file_name: image for image in coco.images}.values():
        name, facts = image.file_name, image.facts or PhotoFacts()
        photo_id = name if image.facts else id_of_path(name, images or file.parent)
        tags = [_with_facts(each.tag, None, each) for each in facts.tags] + keywords[name]
        canvas = Canvas(image.size, Frame.UPRIGHT if image.facts else frame)
        entries[name] = Entry(photo_id, files.get(name), facts.albums, facts.labels, tags, canvas)
    faults = [(entries.get(each.file_name, Entry("")), str(each.error)) for each in coco.faults]
    return [*entries.values(), *(Entry(entry.photo_id, entry.file, fault=fault) for entry, fault in faults)]


def write_coco(file: TextIO, photos: Iterable[Exported]) -> None:
    """Every annotation has a box, as training code expects: tags on a whole photo go with its image."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[str, dict[str, Any]] = {}
    for number, exported in enumerate(photos, 1):
        photo = exported.photo
        whole = [PhotoTag(tag=each.tag, **dict(_facts(each))) for each in exported.keywords if not each.box]
        facts = PhotoFacts(albums=list(photo.album_ids), labels=dict(sorted(photo.labels.items())), tags=whole)
        image = {"id": number, "file_name": photo.photo_id, "width": photo.width, "height": photo.height}
        images.append(image | {"tagweave": facts.model_dump(exclude_defaults=True)})
        for keyword, box in ((each, each.box) for each in exported.keywords if each.box):
            new = {"id": len(categories) + 1, "name": keyword.tag, "supercategory": ""}
            category = categories.setdefault(keyword.tag, new)
            if keyword.parents and not category["supercategory"]:
                category["supercategory"] = keyword.parents[0][-1]
            annotation = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": category["id"],
                "bbox": [round(value, 6) for value in (box.x0, box.y0, box.width, box.height)],
                "area": round(box.area, 6),
                "iscrowd": int(keyword.box_kind == CROWD),
                "segmentation": [],
                "tagweave": _facts(keyword).model_dump(exclude_defaults=True),
            }
            annotations.append(annotation)
    info = {"description": "Exported by tagweave. Sizes and boxes are of the upright photos."}
    listed = {"images": images, "categories": list(categories.values()), "annotations": annotations}
    json.dump({"info": info, "licenses": [], **listed}, file)  # in ASCII: pycocotools reads in the locale's encoding


def _facts(keyword: Keyword) -> TagFacts:
    parents = [list(each) for each in keyword.parents]
    return TagFacts(
        parents=parents, box_kind=keyword.box_kind, suggested=keyword.suggested, predicted=keyword.predicted
    )


def _keyword(annotation: CocoAnnotation) -> Keyword:
    parents = [[annotation.supercategory]] if annotation.supercategory else []
    facts = annotation.facts or TagFacts(parents=parents, box_kind=CROWD if annotation.crowd else "")
    tag = annotation.category if annotation.facts else plain_spaces(annotation.category)
    keyword = _with_facts(tag, annotation.box and rounded(annotation.box), facts)
    return keyword if annotation.score is None else replace(keyword, suggested=True, score=annotation.score)


def _with_facts(tag: str, box: Box | None, facts: TagFacts) -> Keyword:
    parents = tuple(tuple(each) for each in facts.parents if each)
    return Keyword(
        tag, box, parents, facts.box_kind if box else "", suggested=facts.suggested, predicted=facts.predicted
    )
