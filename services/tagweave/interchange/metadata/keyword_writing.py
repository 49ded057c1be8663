"""Writes a photo's keywords to every list in `WRITTEN`, since each program reads only the first that it finds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag, tag_identity
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.keyword_lists import DIGIKAM, SUBJECT, WRITTEN, Names, as_read, as_written, paths_in
from tagweave.interchange.metadata.notes import Note
from tagweave.interchange.records import Keyword, at_path


def add_keywords(
    packet: rdf.Packet, ours: Sequence[Keyword], theirs: Sequence[Names], unboxed: Collection[str]
) -> Iterator[Note]:
    """`theirs` were written by other programs, and get no note. `unboxed` are tags whose regions could not be added."""
    # Where a tag is in several places, its keyword stands for the one that says the most.
    keywords = sorted(ours, key=lambda each: (each.suggested, each.box is not None, not each.parents))
    known = {name_of(each.tag): each for each in reversed(keywords)}
    for other in map(at_path, filter(_is_valid, theirs)):
        keywords.append(replace(known.get(name_of(other.tag), other), parents=other.parents))
    there = {(field, _identity(path)) for field, path in paths_in(packet)}
    # A name that stands in a path is not also put at the top of the tree. Lightroom lists every parent as a keyword.
    in_paths = {name for each in keywords for path in each.paths for name in _identity(path)}
    placed = {(field, name) for field, path in there for name in path}
    for keyword in keywords:
        name = name_of(keyword.tag)
        for field in WRITTEN:
            flat = [] if name in in_paths or (field, name) in placed else [(keyword.tag,)]
            for path in [(keyword.tag,)] if field == SUBJECT else keyword.paths or flat:
                if (field, _identity(path)) in there:
                    continue
                there.add((field, _identity(path)))
                rdf.append(packet.ensured(field), as_written(field, path), "rdf:Seq" if field == DIGIKAM else "rdf:Bag")
                if name in known:
                    for_region = bool(keyword.box) and keyword.tag not in unboxed
                    note = Note(field, path, keyword.receipt, for_region=for_region, by_machine=keyword.by_machine)
                    yield replace(note, suggested=keyword.suggested, predicted=keyword.predicted)


def name_of(tag: str) -> str:
    """Its identity once it has been written and read again."""
    return _identity((tag,))[0]


def _identity(path: Names) -> Names:
    return tuple(map(tag_identity, as_read(path)))


def _is_valid(path: Names) -> bool:
    try:
        return all(map(checked_tag, path))
    except InvalidArgument:
        return False
