"""The keywords of a photo whose file may have RAW files beside it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tagweave.domain.tags.identity import tag_identity
from tagweave.interchange.metadata.reading import Reading, read_keywords
from tagweave.interchange.pairs import as_in_raw
from tagweave.interchange.records import Keyword, joined
from tagweave.interchange.sidecars import Neighbours
from tagweave.v1.resources_pb2 import Photo


def read_pair(
    file: Path, raws: Sequence[Path], neighbours: Neighbours, photo: Photo, *, with_copies: bool = False
) -> Reading:
    """Those of all the files and their sidecars."""
    reading = read_keywords(file, neighbours.sidecars_of(file.name), photo, with_copies=with_copies)
    for raw in raws:
        more = _in_raw(raw, neighbours.sidecars_of(raw.name), file, photo, with_copies=with_copies)
        new = [each for each in more.keywords if not any(_is_same_region(each, other) for other in reading.keywords)]
        reading.keywords = joined([*reading.keywords, *new])
        reading.copies += more.copies
        reading.remarks += [f"{raw.name}: {text}" for text in more.remarks]
    return reading


def _in_raw(raw: Path, sidecars: Sequence[Path], file: Path, photo: Photo, *, with_copies: bool) -> Reading:
    reading = read_keywords(raw, sidecars, photo, with_copies=with_copies)
    if not (reading.remarks or any(each.box for each in reading.keywords)):
        return reading  # it has no regions, so its frame does not matter
    if turned := as_in_raw(photo, file, raw):
        return read_keywords(raw, sidecars, turned, with_copies=with_copies)
    return replace(reading, keywords=[replace(each, box=None, box_kind="") for each in reading.keywords])


def _is_same_region(one: Keyword, other: Keyword) -> bool:
    same_tag = tag_identity(one.tag) == tag_identity(other.tag)
    return bool(same_tag and one.box and other.box and one.box.is_same_object(other.box))
