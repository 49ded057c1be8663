"""Where a data set's class names, images and label files lie."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.folders import Listing, list_photos
from tagweave.interchange.tables import path_below, text_of
from tagweave.interchange.yolo.lines import Classes

_SPLITS = ("train", "val", "valid", "validation", "test", "default")
_STARTS_AS_LABELS = re.compile(rb"(\xef\xbb\xbf)?\s*\d\S*[ \t]+[-\d.]")


@dataclass(frozen=True)
class Sample:
    """One of its files may be missing."""

    image: Path | None
    labels: Path | None
    fault: str = ""


@dataclass(frozen=True)
class DataSet:
    root: Path
    classes: Classes
    samples: list[Sample]
    missing: list[str]  # the splits that it names and lacks

    def names_of(self, labels: Path) -> list[str]:
        """The paths, less their suffix, that a label file's picture may have had before it went into the data set."""
        path = labels.with_suffix("")
        parts = path.relative_to(self.root).parts if path.is_relative_to(self.root) else path.parts[-1:]
        holders = [n for n, name in enumerate(parts[:-1]) if name == "labels" or re.fullmatch(r"obj_\w+_data", name)]
        parts = parts[holders[0] + 1 :] if holders else parts
        return ["/".join(parts[start:]) for start in range(2 if parts[1:] and parts[0].lower() in _SPLITS else 1)]


def read_data_set(file: Path) -> DataSet:
    """From a `data.yaml`, or from a list of class names, one a line."""
    folder = Path(os.path.abspath(file)).parent  # noqa: PTH100
    if file.suffix.lower() in (".yaml", ".yml"):
        settings = _settings(file)
        classes, root = _classes(file, settings), folder
        places = [each for name in _SPLITS for each in _texts(settings.get(name))]
        # `path` is often that of the machine on which the data set was made.
        roots = [path_below(folder, each) for each in _texts(settings.get("path"))]
        root = next((_plain(each) for each in roots if any(_located(each, place) for place in places)), folder)
    else:
        classes = Classes({number: name for number, name in enumerate(text_of(file).splitlines()) if name.strip()})
        root, places = folder.parent if folder.name == "labels" else folder, []
    found = {place: _located(root, place) for place in places}
    samples = [each for path in found.values() if path for each in _samples(path, root)] if places else _below(root)
    if not samples:
        raise InvalidArgument(str(file), f"no image or label file is in {', '.join(places) or root}")
    return DataSet(root, classes, [*dict.fromkeys(samples)], [place for place, path in found.items() if not path])


def _settings(file: Path) -> Mapping[str, Any]:
    try:
        settings = yaml.load(text_of(file), yaml.BaseLoader)  # all as text, or a class "no" would be False
    except yaml.YAMLError as error:
        raise InvalidArgument(str(file), f"is not YAML ({' '.join(str(error).split())})") from None
    return settings if isinstance(settings, dict) else {}


def _classes(file: Path, settings: Mapping[str, Any]) -> Classes:
    names = settings.get("names")
    names = {str(number): name for number, name in enumerate(names)} if isinstance(names, list) else names
    if not (isinstance(names, dict) and all(key.isdecimal() and isinstance(name, str) for key, name in names.items())):
        raise InvalidArgument(str(file), "must have `names`: a list of the classes, or their names by number")
    keypoints = next((int(each) for each in _texts(settings.get("kpt_shape")) if each.isdecimal()), 0)
    return Classes({int(key): name for key, name in names.items()}, keypoints)


def _texts(value: object) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if isinstance(each, str) and each not in ("", "null", "~")]


def _plain(path: Path) -> Path:
    """Without "..", and with its links as they are."""
    return Path(os.path.normpath(path))


def _readings(root: Path, text: str) -> list[Path]:
    """Tools write other machines' paths, so leading names are dropped. Those inside the data set come first."""
    parts = PurePosixPath(text.replace("\\", "/")).parts
    tails = [_plain(path_below(root, str(PurePosixPath(*parts[start:])))) for start in range(len(parts) or 1)]
    return sorted(tails, key=lambda path: not path.is_relative_to(root))


def _located(root: Path, place: str) -> Path | None:
    """A split's folder or list. One that was exported without its images has only the folder of their labels."""
    return next((path for path in _readings(root, place) if path.exists() or _for_labels(path).exists()), None)


def _for_labels(path: Path) -> Path:
    """With "labels" for its last "images"."""
    parts = list(path.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _labels_of(image: Path) -> Path | None:
    beside = image.with_suffix(".txt")
    return next((path for path in (_for_labels(beside), beside) if os.path.isfile(path)), None)  # noqa: PTH113


def _samples(split: Path, root: Path) -> list[Sample]:
    if not split.is_file():
        return _below(split)
    lines = (line.strip() for line in text_of(split).splitlines())
    return [_listed(line, split, root) for line in lines if line]


def _listed(line: str, split: Path, root: Path) -> Sample:
    for image in (*_readings(root, line), *_readings(split.parent, line)):
        there = os.path.isfile(image)  # noqa: PTH113
        if image.name and ((labels := _labels_of(image)) or there):
            return Sample(image if there else None, labels)
    return Sample(None, None, f"{split}: neither {line!r} nor its labels are there")


def _below(folder: Path) -> list[Sample]:
    listing = list_photos(folder) if folder.is_dir() else Listing()
    samples = [Sample(path, _labels_of(path)) for path in listing.photos.values()]
    samples += [Sample(folder / name, None, cause) for name, cause in listing.failures.items()]
    taken = {each.labels for each in samples}
    texts = sorted({*folder.rglob("[!.]*.txt"), *_for_labels(folder).rglob("[!.]*.txt")} - taken)
    return samples + [Sample(None, path) for path in texts if _STARTS_AS_LABELS.match(path.read_bytes())]
