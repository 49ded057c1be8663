"""Photos with their albums, labels and tags as CSV: for import, for export, and for an import's failures."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag, checked_text
from tagweave.domain.vision.box import Box
from tagweave.interchange.cells import (
    disarmed,
    items,
    listed,
    listed_tags,
    may_be_split_by_commas,
    parts,
    quoted,
    unquoted,
)
from tagweave.interchange.frames import Frame
from tagweave.interchange.records import Canvas, Entry, Exported, Keyword, at_path, id_of_path, is_path_below, joined
from tagweave.interchange.s3.paths import Buckets, is_url
from tagweave.interchange.tables import Row, path_below, read_columns

_EDGES = Box._fields
_DOTTED = re.compile(r"[1-9]\.\d{3}")  # how some spreadsheets show thousands
_EXPORTED = ("id", "albums", "labels", "tags", "hierarchy", *_EDGES, "box_kind", "state")
_FAILED = ("id", "file", *_EXPORTED[1:], "score", "box", "drawn_on", "error")
_HEADINGS = {name: name for name in (*_FAILED, "photo")} | {
    "photo_id": "id",
    **dict.fromkeys(("path", "filename", "file_name", "file_path"), "file"),
    "album": "albums",
    "label": "labels",
    **dict.fromkeys(("tag", "keyword", "keywords"), "tags"),
}


def read_photo_table(
    file: Path, images: Path | None = None, buckets: Buckets | None = None
) -> tuple[list[Entry], list[str]]:
    """An entry for each row, and the headings that mean nothing. Paths start at `images`, or else at the table."""
    rows, unknown = read_columns(file, _HEADINGS, ("id", "file", "photo"))
    if 0 < len(set(_EDGES) & rows[0].cells.keys()) < len(_EDGES):
        raise InvalidArgument(str(file), f"a box needs all of the columns {', '.join(_EDGES)}")
    return [_entry(row, images or file.parent, buckets) for row in rows], unknown


def write_photo_table(file: TextIO, photos: Iterable[Exported]) -> None:
    """A row for each photo, then one for each of its boxes."""
    entries = (
        Entry(each.photo.photo_id, None, each.photo.album_ids, each.photo.labels, each.keywords) for each in photos
    )
    _write(file, _EXPORTED, (row for entry in entries for row in _rows(entry)))


def write_failures(file: TextIO, entries: Iterable[Entry]) -> None:
    """With whole paths, so that the table can be imported from anywhere."""
    rows = []
    for entry in entries:
        path = str(entry.file.absolute()) if entry.file else ""
        known = {"id": quoted(entry.photo_id), "file": quoted(path), "error": entry.fault}
        rows += [{**row, **known} for row in ([entry.cells] if entry.cells else _rows(entry))]
    used = {name for row in rows for name, cell in row.items() if cell}
    _write(
        file, [name for name in _FAILED if name in used | {"id", "file"} or (name in _EDGES and used & {*_EDGES})], rows
    )


def with_labels(entry: Entry, labels: Mapping[str, str]) -> Entry:
    """The entry's own labels win."""
    if not labels:
        return entry
    added = _labels_cell({name: value for name, value in labels.items() if name not in entry.labels})
    cells = entry.cells and {**entry.cells, "labels": ";".join(filter(None, [entry.cells["labels"], added]))}
    return replace(entry, labels={**labels, **entry.labels}, cells=cells)


def _entry(row: Row, folder: Path, buckets: Buckets | None) -> Entry:
    cells = dict.fromkeys(_HEADINGS.values(), "") | row.cells
    photo_id, path, either = (unquoted(cells[name]) for name in ("id", "file", "photo"))
    if photo_id or (either and not path and (is_url(either) or path_below(folder, either).is_file())):
        path = path or either
    else:
        photo_id = either
    entry = Entry(photo_id or id_of_path(path, folder), place=row.place, cells=cells)
    try:
        if buckets and is_url(path):
            stored = buckets.path(path)
            entry = replace(entry, photo_id=photo_id or stored.key, file=stored)
        elif path:
            entry = replace(entry, file=path_below(folder, checked_text(path, "file", 4096) and path))
        checked_text(entry.photo_id, "id or file", 1024)
        if not path and is_path_below(photo_id) and (beside := path_below(folder, photo_id)).is_file():
            entry = replace(entry, file=beside)
        albums = [checked_text(name, "albums", 1024) for name in items(cells["albums"])]
        labels, canvas = _labels(cells["labels"]), _canvas(cells["drawn_on"])
        return replace(entry, albums=albums, labels=labels, keywords=_keywords(cells, canvas), canvas=canvas)
    except InvalidArgument as error:
        return replace(entry, fault=str(error))
    except OSError as error:
        return replace(entry, fault=f"the file cannot be read: {error.strerror}")


def _labels(cell: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in items(cell):
        key, *rest = parts(pair, "=")
        name, value = unquoted(key), unquoted("=".join(rest))
        if not (name and value):
            raise InvalidArgument("labels", f"{pair!r} is not KEY=VALUE")
        if labels.setdefault(name, value) != value:
            raise InvalidArgument("labels", f"{name!r} is given two values, and a photo has one")
    return labels


def _keywords(cells: Mapping[str, str], canvas: Canvas | None) -> list[Keyword]:
    if may_be_split_by_commas(cells["tags"]):
        raise InvalidArgument("tags", f"divide {cells['tags']!r} with ';'; if it is one tag, put ';' after it")
    paths = [[tag] for tag in items(cells["tags"])] + [items(path, "|") for path in items(cells["hierarchy"])]
    keywords = joined(at_path([checked_tag(name, "tags") for name in path]) for path in paths if path)
    box, state = _box(cells), cells["state"].casefold()
    if box and 0 < max(box) <= 1 and any(edge % 1 for edge in box) and not (canvas and canvas.relative):
        raise InvalidArgument("box", f"{box} must be in pixels, not fractions")
    if box and not keywords:
        raise InvalidArgument("tags", "is empty, and a box needs a tag")
    if state not in ("", "accepted", "suggested", "predicted"):
        raise InvalidArgument("state", f"{cells['state']!r} is neither accepted nor suggested nor predicted")
    kind = unquoted(cells["box_kind"]) if box else ""
    suggested, predicted = state == "suggested", state == "predicted"
    score = _score(cells["score"]) if suggested and cells["score"] else None
    return [
        replace(each, box=box, box_kind=kind, suggested=suggested, predicted=predicted, score=score)
        for each in keywords
    ]


def _score(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InvalidArgument("score", f"{cell!r} is not a number from 0 to 1") from None


def _box(cells: Mapping[str, str]) -> Box | None:
    edges, whole = [cells[edge] for edge in _EDGES], cells["box"].strip("[]() ")
    if whole and any(edges):
        raise InvalidArgument("box", "is given twice, in one column and in four")
    if whole:
        edges = re.split(r"\s*;\s*" if ";" in whole else r"\s*,\s*|\s+", whole)
    if not any(edges):
        return None
    if len(edges) != 4 or not all(re.fullmatch(r"-?\d+([.,]\d*)?([eE][-+]?\d+)?", edge) for edge in edges):
        raise InvalidArgument("box", f"{whole or ','.join(edges)!r} is not four numbers, x0,y0,x1,y1")
    if unclear := [edge for edge in edges if re.fullmatch(r"[1-9]\d?,\d{3}", edge)]:
        raise InvalidArgument(
            "box", f"the comma in {unclear[0]!r} may mark thousands or decimals; use none, or a point"
        )
    dotted = [bool(_DOTTED.fullmatch(edge)) for edge in edges]
    if any(dotted) and ("," in "".join(edges) or all(dotted[::2]) or all(dotted[1::2])):
        unsure = edges[dotted.index(True)]
        raise InvalidArgument("box", f"the point in {unsure!r} may mark thousands; use none, or add a decimal place")
    return Box(*(float(edge.replace(",", ".")) for edge in edges))


def _canvas(cell: str) -> Canvas | None:
    if not cell:
        return None
    found = re.fullmatch(
        r"(?:([1-9]\d*(?:\.\d+)?)x([1-9]\d*(?:\.\d+)?)|(fractions))? ?(upright|stored)?", cell.casefold()
    )
    if not found:
        raise InvalidArgument("drawn_on", f"{cell!r} is not like '640x480', 'fractions', 'stored' or '640x480 upright'")
    size = (float(found[1]), float(found[2])) if found[1] else None
    return Canvas(size, Frame(found[4]) if found[4] else None, relative=bool(found[3]))


def _rows(entry: Entry) -> Iterator[dict[str, str]]:
    places: dict[tuple[Box | None, str, str, float | None], list[Keyword]] = {(None, "", "accepted", None): []}
    for keyword in entry.keywords:
        state = "suggested" if keyword.suggested else "predicted" if keyword.predicted else "accepted"
        places.setdefault((keyword.box, keyword.box_kind, state, keyword.score), []).append(keyword)
    described = {"albums": listed(entry.albums), "labels": _labels_cell(entry.labels)}
    for (box, kind, state, score), keywords in places.items():
        row = {"id": quoted(entry.photo_id), **described, "tags": listed_tags([each.tag for each in keywords])}
        row["hierarchy"] = listed(listed(path, "|") for each in keywords for path in each.paths)
        row |= {"state": state if keywords else "", "score": "" if score is None else _number(score)}
        if box:
            row |= {name: _number(edge) for name, edge in zip(_EDGES, box, strict=True)}
            row |= {"box_kind": quoted(kind), "drawn_on": _canvas_cell(entry.canvas)}
        yield row
        described = {}


def _labels_cell(labels: Mapping[str, str]) -> str:
    return listed(f"{listed([name], '=')}={quoted(value)}" for name, value in sorted(labels.items()))


def _canvas_cell(canvas: Canvas | None) -> str:
    if not canvas:
        return ""
    size = "fractions" if canvas.relative else "x".join(map(_number, canvas.size or ()))
    return f"{size} {canvas.frame or ''}".strip()


def _number(value: float) -> str:
    text = repr(float(value)).removesuffix(".0")
    return f"{text}0" if _DOTTED.fullmatch(text) else text


def _write(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    file.write("\ufeff")  # without it, Excel does not read UTF-8
    writer = csv.writer(file)
    writer.writerow(columns)
    for row in rows:
        cells = (disarmed(row.get(name, "")) for name in columns)
        writer.writerow(cell.encode(errors="replace").decode() for cell in cells)  # a file's name may be no text
