"""A YOLO data set as entries to import."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.folders import list_photos
from tagweave.interchange.frames import Frame
from tagweave.interchange.records import Canvas, Entry, id_of_path
from tagweave.interchange.tables import text_of
from tagweave.interchange.yolo.layout import DataSet, Sample, read_data_set
from tagweave.interchange.yolo.lines import Classes, keyword_in
from tagweave.interchange.yolo.writing import MARK, mark_of
from tagweave.v1.resources_pb2 import Photo


def read_yolo(
    file: Path,
    stored: Callable[[], Iterable[Photo]],
    remark: Callable[[str], None],
    images: Path | None = None,
    frame: Frame | None = None,
) -> list[Entry]:
    """An entry for each picture, and one for each fault. `stored` lists the library's photos, if that is needed."""
    data_set, entries = read_data_set(file), list[Entry]()
    if data_set.missing:
        remark(f"{file} names what is not there: {', '.join(data_set.missing)}")
    pictures = _Pictures(data_set, stored, images, Canvas(frame=frame or Frame.UPRIGHT, relative=True))
    for sample in data_set.samples:
        entry = pictures.entry_for(sample)
        entries += _labelled(entry, sample.labels, data_set.classes) if sample.labels and not entry.fault else [entry]
    return entries


class _Pictures:
    """Tells which photo a sample is of."""

    def __init__(
        self, data_set: DataSet, stored: Callable[[], Iterable[Photo]], images: Path | None, canvas: Canvas
    ) -> None:
        self._data_set, self._list_stored, self._images, self._canvas = data_set, stored, images, canvas

    def entry_for(self, sample: Sample) -> Entry:
        file = sample.image or sample.labels
        if file and (marked := MARK.search(file.stem)) and (photo_id := self._by_mark.get(marked[0])):
            return Entry(photo_id, canvas=Canvas(frame=Frame.UPRIGHT, relative=True))  # an export's copy of the photo
        if sample.image:
            photo_id = id_of_path(sample.image.as_posix(), self._data_set.root)
            return Entry(photo_id, sample.image, canvas=self._canvas, fault=sample.fault)
        if not sample.labels:
            return Entry("", fault=sample.fault)
        names = (unicodedata.normalize("NFC", name) for name in self._data_set.names_of(sample.labels))
        found = next(filter(None, map(self._by_name.get, names)), [])
        if len(found) == 1:
            return found[0]
        cause = f"it may be of {found[0].photo_id!r} or {found[1].photo_id!r}" if found else "no photo has its name"
        return Entry("", fault=f"{sample.labels}: it has no image, and {cause}; --images names their folder")

    @cached_property
    def _stored(self) -> list[Photo]:
        return list(self._list_stored())

    @cached_property
    def _by_mark(self) -> dict[str, str]:
        return {mark_of(photo): photo.photo_id for photo in self._stored}

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        """The photos of the given folder, or else of the library, by their ids less the suffix."""
        files = list_photos(self._images).photos if self._images else {each.photo_id: None for each in self._stored}
        found: defaultdict[str, list[Entry]] = defaultdict(list)
        for photo_id, file in files.items():
            name = unicodedata.normalize("NFC", photo_id.removesuffix(PurePosixPath(photo_id).suffix))
            found[name].append(Entry(photo_id, file, canvas=self._canvas))
        return found


def _labelled(entry: Entry, labels: Path, classes: Classes) -> Iterator[Entry]:
    keywords, faults = [], []
    try:
        lines = text_of(labels).splitlines()
    except (InvalidArgument, OSError) as error:
        lines, faults = [], [str(error)]
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                keywords.append(keyword_in(line, classes, f"{labels}, line {number}"))
        except InvalidArgument as error:
            faults.append(str(error))
    yield replace(entry, keywords=keywords)
    yield from (replace(entry, fault=fault) for fault in faults)
