"""COCO annotation files, and where their images lie."""

import json
import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

import pydantic

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag, checked_text, tag_identity
from tagweave.domain.vision.box import Box

_Model = TypeVar("_Model", bound=pydantic.BaseModel)
_Item = TypeVar("_Item")
_Id = int | str
_Side = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]
_ROTATION = pydantic.AliasPath("attributes", "rotation")  # CVAT's: degrees about the centre of the bbox
_SCORE = pydantic.AliasChoices(
    "score", "confidence", pydantic.AliasPath("attributes", "score"), pydantic.AliasPath("attributes", "confidence")
)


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


class _OnImage(pydantic.BaseModel):
    image_id: _Id


class _Annotation(pydantic.BaseModel):
    category_id: _Id
    bbox: list[pydantic.FiniteFloat] | None = None
    iscrowd: bool | None = None
    segmentation: Any = None  # polygons, or a mask in run lengths
    rotation: pydantic.FiniteFloat | None = pydantic.Field(None, validation_alias=_ROTATION)
    score: pydantic.FiniteFloat | None = pydantic.Field(None, validation_alias=_SCORE)
    tagweave: TagFacts | None = None


class _Outline(pydantic.BaseModel):
    segmentation: list[list[pydantic.FiniteFloat]]


class _File(pydantic.BaseModel):
    """Its items are checked one by one, so that a bad one fails alone."""

    images: list[Any]
    categories: list[Any]
    annotations: list[Any]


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
    box: Box | None  # None if neither its bbox nor its polygons have an area
    crowd: bool  # the box holds many copies, not told apart
    supercategory: str = ""
    facts: TagFacts | None = None
    score: float | None = None  # from 0 to 1, if it is a prediction


@dataclass(frozen=True)
class CocoFault:
    error: InvalidArgument
    file_name: str = ""  # if its image is known


@dataclass(frozen=True)
class Coco:
    images: list[CocoImage]
    annotations: list[CocoAnnotation]
    faults: list[CocoFault]  # of the images and annotations that are left out


def read_coco(file: Path) -> Coco:
    parsed = _parsed(file)
    images, faults = list[CocoImage](), list[CocoFault]()
    images_by_id: defaultdict[str, list[CocoImage]] = defaultdict(list)
    for number, item in enumerate(parsed.images):
        try:
            image_id, image = _image(item, f"{file}, images[{number}]")
        except InvalidArgument as error:
            faults.append(CocoFault(error))
        else:
            images.append(image)
            images_by_id[image_id].append(image)
    categories, annotations = _categories(parsed), []
    for number, item in enumerate(parsed.annotations):
        place, name = f"{file}, annotations[{number}]", ""
        try:
            name = _named(images_by_id, _checked(_OnImage, item, place).image_id, "image", place).file_name
            annotations.append(_annotation(_checked(_Annotation, item, place), place, name, categories))
        except InvalidArgument as error:
            faults.append(CocoFault(error, name))
    boxes = [each.box for each in annotations if each.box]
    own = any(image.facts for image in images)
    if boxes and not own and all(box.width <= 1 and box.height <= 1 for box in boxes):
        raise InvalidArgument(str(file), "no bbox is larger than one pixel; they must be in pixels, not fractions")
    if all(each.score == 1 for each in annotations):  # what some tools write on people's work
        annotations = [replace(each, score=None) for each in annotations]
    return Coco(images, annotations, faults)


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
        cause = "is no COCO data set: it must be one object with images, categories and annotations"
        raise InvalidArgument(str(file), f"{cause}. A detector's list of results goes under annotations")
    return _checked(_File, content, str(file))


def _checked(model: type[_Model], item: object, place: str) -> _Model:
    try:
        return model.model_validate(item)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        wanted = fault["msg"].lower() if fault["loc"] else "input should be an object"
        cause = "is missing" if fault["type"] == "missing" else f"{wanted}, not {fault['input']!r:.60}"
        raise InvalidArgument(", ".join([place, *map(str, fault["loc"][:1])]), cause) from None


def _named(by_id: Mapping[str, Sequence[_Item]], wanted: _Id, noun: str, place: str) -> _Item:
    found = by_id.get(str(wanted), ())
    if not found:
        raise InvalidArgument(place, f"no readable {noun} has the id {wanted!r}")
    if any(each != found[0] for each in found):
        raise InvalidArgument(place, f"more than one {noun} has the id {wanted!r}")
    return found[0]


def _image(item: object, place: str) -> tuple[str, CocoImage]:
    image = _checked(_Image, item, place)
    checked_text(image.file_name, f"{place}, file_name", 4096)
    name = image.file_name if image.tagweave else image.file_name.replace("\\", "/")
    size = (image.width, image.height) if image.width and image.height else None
    return str(image.id), CocoImage(name, size, image.tagweave)


def _categories(parsed: _File) -> dict[str, list[tuple[str, str]]]:
    """The names and parents under each id. A category that cannot be read fails the annotations that use it."""
    listed = []
    for item in parsed.categories:
        with suppress(pydantic.ValidationError):
            listed.append(_Category.model_validate(item))
    used = {str(each.get("category_id")) for each in parsed.annotations if isinstance(each, dict)}
    flat = _starts_with_project(listed) and "0" not in used
    by_id: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for each in listed:
        parent = (each.supercategory or "").strip()
        # Tools fill the field with "none", or with the category again, when there is no parent.
        is_filler = flat or tag_identity(parent) in ("none", tag_identity(each.name))
        by_id[str(each.id)].append((each.name, "" if is_filler else parent))
    return by_id


def _starts_with_project(categories: Sequence[_Category]) -> bool:
    """Roboflow lists the project as category 0, and as the parent of every class."""
    if not categories or (str(categories[0].id), categories[0].supercategory) != ("0", "none"):
        return False
    return all(each.supercategory == categories[0].name for each in categories[1:])


def _annotation(
    read: _Annotation, place: str, file_name: str, categories: Mapping[str, Sequence[tuple[str, str]]]
) -> CocoAnnotation:
    name, parent = _named(categories, read.category_id, "category", place)
    name, box = checked_tag(name, f"{place}, its category's name"), _box(read, place) or _outline(read, place)
    score = None if read.score is None else min(max(read.score, 0), 1)
    return CocoAnnotation(place, file_name, name, box, bool(read.iscrowd), parent, read.tagweave, score)


def _box(read: _Annotation, place: str) -> Box | None:
    if not read.bbox:
        return None
    if len(read.bbox) != 4:
        raise InvalidArgument(f"{place}, bbox", f"{read.bbox} is not [x, y, width, height]")
    x, y, width, height = read.bbox
    box = Box.around([x, y, x + width, y + height])  # one that was drawn backwards has a negative side
    if not box.area:
        return None
    if not read.rotation or read.segmentation:  # the bbox of a mask is the one round it, however the shape was turned
        return box
    cosine, sine = (abs(function(math.radians(read.rotation))) for function in (math.cos, math.sin))
    across, down = box.width * cosine + box.height * sine, box.width * sine + box.height * cosine
    return Box.centred(x + width / 2, y + height / 2, across, down)


def _outline(read: _Annotation, place: str) -> Box | None:
    if not isinstance(read.segmentation, list):
        return None
    polygons = _checked(_Outline, {"segmentation": read.segmentation}, place).segmentation
    if any(len(polygon) % 2 for polygon in polygons):
        raise InvalidArgument(f"{place}, segmentation", "a polygon has an odd number of coordinates")
    coordinates = [number for polygon in polygons for number in polygon]
    return box if coordinates and (box := Box.around(coordinates)).area else None
