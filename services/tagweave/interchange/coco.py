"""COCO annotation files, and where their images lie."""

import json
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated

import pydantic

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag, checked_text
from tagweave.domain.vision.box import Box

_Id = int | str
_Side = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]


class TagFacts(pydantic.BaseModel):
    """Under the key "tagweave": what COCO has no field for."""

    parents: list[list[str]] = []
    box_kind: str = ""
    suggested: bool = False
    predicted: bool = False


class PhotoTag(TagFacts):
    tag: str


class PhotoFacts(pydantic.BaseModel):
    """Under the key "tagweave" of an image, whose `file_name` is then a photo's id and whose boxes are upright."""

    albums: list[str] = []
    labels: dict[str, str] = {}
    tags: list[PhotoTag] = []  # on the whole photo


class _Image(pydantic.BaseModel):
    id: _Id
    file_name: str
    width: _Side | None = None
    height: _Side | None = None
    tagweave: PhotoFacts | None = None


class _Category(pydantic.BaseModel, coerce_numbers_to_str=True):
    id: _Id
    name: str
    supercategory: str | None = None


class _Annotation(pydantic.BaseModel):
    image_id: _Id
    category_id: _Id
    bbox: list[pydantic.FiniteFloat] | None = None
    iscrowd: bool | None = None
    tagweave: TagFacts | None = None


class _File(pydantic.BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


@dataclass(frozen=True)
class CocoImage:
    file_name: str  # with "/"
    size: tuple[float, float] | None  # the width and height that its boxes were drawn on
    facts: PhotoFacts | None = None


@dataclass(frozen=True)
class CocoAnnotation:
    place: str  # for messages
    file_name: str
    category: str
    box: Box | None  # None if it has no bbox, or one with no area
    crowd: bool  # the box holds many copies, not told apart
    supercategory: str = ""
    facts: TagFacts | None = None


@dataclass(frozen=True)
class Coco:
    images: list[CocoImage]
    annotations: list[CocoAnnotation]


def read_coco(file: Path) -> Coco:
    parsed = _parsed(file)
    images: dict[str, CocoImage] = {}
    for number, image in enumerate(parsed.images):
        place = f"{file}, images[{number}]"
        checked_text(image.file_name, f"{place}.file_name", 4096)
        size = (image.width, image.height) if image.width and image.height else None
        entry = CocoImage(
            image.file_name if image.tagweave else image.file_name.replace("\\", "/"), size, image.tagweave
        )
        if images.setdefault(str(image.id), entry) != entry:
            raise InvalidArgument(place, f"another image has the id {image.id!r}")
    names: dict[str, str] = {}
    for number, category in enumerate(parsed.categories):
        place = f"{file}, categories[{number}]"
        name = checked_tag(category.name, f"{place}.name")
        if names.setdefault(str(category.id), name) != name:
            raise InvalidArgument(place, f"another category has the id {category.id!r}")
    above = {str(each.id): (each.supercategory or "").strip() for each in parsed.categories}
    annotations = []
    for number, each in enumerate(parsed.annotations):
        place = f"{file}, annotations[{number}]"
        if str(each.image_id) not in images:
            raise InvalidArgument(place, f"no image has the id {each.image_id!r}")
        if str(each.category_id) not in names:
            raise InvalidArgument(place, f"no category has the id {each.category_id!r}")
        file_name, name = images[str(each.image_id)].file_name, names[str(each.category_id)]
        box, parent = _box(each.bbox, place), above[str(each.category_id)]
        annotations.append(CocoAnnotation(place, file_name, name, box, bool(each.iscrowd), parent, each.tagweave))
    boxes = [each.box for each in annotations if each.box]
    own = any(image.facts for image in images.values())
    if boxes and not own and all(box.width <= 1 and box.height <= 1 for box in boxes):
        raise InvalidArgument(str(file), "no bbox is larger than one pixel; they must be in pixels, not fractions")
    return Coco(list(images.values()), annotations)


def image_files(file: Path, images: Sequence[CocoImage], folder: Path | None = None) -> dict[str, Path]:
    """As `found_files`, where at least one must be."""
    found = found_files(file, images, folder)
    if not found:
        where = f"in {folder}" if folder else "beside it; name their folder with --images"
        such = f", such as {images[0].file_name!r}," if images else ""
        raise InvalidArgument(str(file), f"none of its images{such} is {where}")
    return found


def found_files(file: Path, images: Sequence[CocoImage], folder: Path | None = None) -> dict[str, Path]:
    """The files that exist, by `file_name`. With no folder given, the usual one that holds the most is taken."""
    beside, split = file.absolute().parent, file.stem.rpartition("_")[2]  # "val2017" in instances_val2017.json
    usual = [beside, beside / "images", beside / "data", beside / split]
    usual += [beside.parent / "images", beside.parent / "images" / split, beside.parent / split, beside.parent]
    folders = [folder] if folder else [each for each in usual if each.is_dir()]
    found = max((_files_in(each, images) for each in folders), key=len)
    names: dict[Path, str] = {}
    for name, path in found.items():
        if names.setdefault(path, name) != name:
            raise InvalidArgument(str(file), f"the images {names[path]!r} and {name!r} would both be {path}")
    return found


def _files_in(folder: Path, images: Sequence[CocoImage]) -> dict[str, Path]:
    """Tools write paths of the machine that they ran on, so leading folders are dropped until a file is found."""
    found = {}
    for image in images:
        parts = [part for part in PurePosixPath(image.file_name).parts if part.strip("/") and part != ".."]
        tails = ["/".join(parts[start:]) for start in range(1 if image.facts else len(parts))]  # an id is exact
        forms = (form for tail in tails for form in (tail, *(unicodedata.normalize(f, tail) for f in ("NFC", "NFD"))))
        if path := next(filter(os.path.isfile, (folder / form for form in forms)), None):
            found[image.file_name] = path
    return found


def _parsed(file: Path) -> _File:
    try:
        content = json.loads(file.read_bytes())
    except UnicodeDecodeError:
        raise InvalidArgument(str(file), "is not UTF-8 text, as a COCO file must be") from None
    except json.JSONDecodeError as error:
        raise InvalidArgument(f"{file}, line {error.lineno}", f"is not JSON, as a COCO file is ({error.msg})") from None
    if not isinstance(content, dict):
        raise InvalidArgument(
            str(file), "is no COCO data set: it must be one object with images, categories and annotations"
        )
    try:
        return _File.model_validate(content)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"][:3])
        cause = "is missing" if fault["type"] == "missing" else f"{fault['msg'].lower()}, not {fault['input']!r:.60}"
        raise InvalidArgument(f"{file}, {path[1:]}", cause) from None


def _box(bbox: list[float] | None, place: str) -> Box | None:
    if not bbox:
        return None
    if len(bbox) != 4 or min(bbox[2:]) < 0:
        raise InvalidArgument(f"{place}.bbox", f"{bbox} is not [x, y, width, height]")
    x, y, width, height = bbox
    return Box(x, y, x + width, y + height) if width and height else None
