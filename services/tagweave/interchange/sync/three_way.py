"""Tells what a person did in another program, from a photo's files as they are and as sync last left them.

Programs each edit only some of a file's keyword lists, so every list of every file is compared by itself.
A removal counts only where the program must have shown the keyword. Anything else is written again.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata.keyword_lists import DIGIKAM, LIGHTROOM, SUBJECT
from tagweave.interchange.metadata.keyword_writing import name_of
from tagweave.interchange.records import Keyword

_SAME_OUTLINE = 0.98  # IoU: other programs round a region's numbers
_DEVELOPERS_LISTS = (SUBJECT, LIGHTROOM)  # those that darktable and Lightroom write


class Item(NamedTuple):
    """A keyword in one list, or a region."""

    holder: str  # the list
    name: str  # the tag's identity
    box: Box | None = None

    def is_like(self, other: "Item") -> bool:
        """In whatever list."""
        if self.box and other.box:
            return self.name == other.name and self.box.overlap(other.box) > _SAME_OUTLINE
        return (self.name, self.box) == (other.name, other.box)


class Written(NamedTuple):
    """What a note says that this library wrote for this photo."""

    item: Item
    tagging_id: str
    by_machine: bool


@dataclass(frozen=True)
class Contents:
    """What one file says now."""

    items: frozenset[Item] = frozenset()
    parents: frozenset[Item] = frozenset()  # the names that stand above a keyword
    written: frozenset[Written] = frozenset()
    others: frozenset[Keyword] = frozenset()  # the notes for other photos or libraries, each as a tag and a receipt
    digest: str = ""  # of a sidecar's bytes; empty for the photo's own file
    has_xmp: bool = True
    is_developed: bool = False  # darktable or Lightroom saves it at every edit
    descriptions: str = ""  # a digest of its rating, labels and caption


@dataclass(frozen=True)
class FileBase:
    items: frozenset[Item] = frozenset()
    unseen: tuple[frozenset[Item], ...] = ()  # what each write added, and no other program is known to have read
    noted: frozenset[str] = frozenset()  # the names in its notes
    digest: str = ""
    descriptions: str = ""


@dataclass(frozen=True)
class Base:
    """Both sides, as they were when a photo was last in step."""

    files: Mapping[str, FileBase] = field(default_factory=dict)  # by name
    tags: Mapping[str, tuple[str, bool]] = field(default_factory=dict)  # by tagging id: name, and if the machine's
    ours: frozenset[Item] = frozenset()  # all that the files ever got from the library
    theirs: frozenset[str] = frozenset()  # the names that came from the files
    removed: frozenset[str] = frozenset()  # the names that a person has taken out of the files


@dataclass
class Changes:
    added: list[Keyword] = field(default_factory=list)  # people's; the library takes each only once
    restored: list[Keyword] = field(default_factory=list)  # put back by a person who had removed them
    rejected: list[Keyword] = field(default_factory=list)
    redrawn: list[tuple[Keyword, Box]] = field(default_factory=list)
    echoes: list[Keyword] = field(default_factory=list)  # the library's former tags, which a program has written back
    removed: set[str] = field(default_factory=set)


def tagging_id(receipt: str) -> str:
    return receipt.rpartition(".")[2]


def item_for(keyword: Keyword) -> Item:
    return Item("", name_of(keyword.tag), keyword.box)


def changes_in(
    files: Mapping[str, Contents], read: Sequence[Keyword], base: Base, library: Sequence[Keyword]
) -> Changes:
    """`read` is what an import would take from the files, and `library` is the photo's accepted tags."""
    written = [each for contents in files.values() for each in contents.written]
    new = {item for name, now in files.items() for item in _new_in(now, base.files.get(name, FileBase()))}
    new_names = {item.name for item in new if not item.box}
    # A tag that a person has written or accepted here since is not the one that the other program showed.
    was = {**{each.tagging_id: (each.item.name, each.by_machine) for each in written}, **base.tags}
    shown = [
        (then[0], each)
        for each in library
        if (then := was.get(tagging_id(each.receipt))) and each.by_machine >= then[1]
    ]
    changes = Changes()
    for gone in {
        item for name, now in files.items() for item in _removed(now, base.files.get(name, FileBase()), base.theirs)
    }:
        named = [each for name, each in shown if name == gone.name]
        if gone.box:
            _follow_region(changes, gone, gone.box, named, new)
        elif gone.name not in new_names:  # else it has moved to another list or file
            changes.rejected += named
            changes.removed.add(gone.name)
    changes.rejected = list(dict.fromkeys(changes.rejected))
    ours, held = base.ours | _as_ours(written), {name_of(each.tag) for each in library}
    for keyword in read:
        item = item_for(keyword)
        is_new = any(map(item.is_like, new))
        if keyword.by_machine or keyword.suggested or (item.name in changes.removed and not is_new):
            continue
        if is_new and not keyword.receipt and item.name in base.removed:
            changes.restored.append(keyword)
        elif keyword.receipt or not any(map(item.is_like, ours)):
            changes.added.append(keyword)
        elif is_new and item.name not in held:
            changes.echoes.append(keyword)
    return changes


def _new_in(now: Contents, then: FileBase) -> Iterator[Item]:
    known = then.items | {each.item for each in now.written}
    return (item for item in now.items if not _is_among(item, known))


def _removed(now: Contents, then: FileBase, theirs: Set[str]) -> Iterator[Item]:
    noted, present = {each.item for each in now.written}, now.items | now.parents
    writes = [*then.unseen, frozenset(noted - then.items)]
    gone = {item for item in then.items | noted if not _is_among(item, present)}
    for item in gone:
        beside = {each for each in now.items if each.holder == item.holder}
        since = [each for number, each in enumerate(writes) if any(item in earlier for earlier in writes[: number + 1])]
        # A program that has kept what was written with the item, or after it, has read the item too.
        was_read = not since or any(each.name not in theirs for write in since for each in write & beside)
        if not now.digest:  # editors strip all of a photo's metadata, or one kind of it
            counts = bool(beside) or (now.has_xmp and not any(map(item.is_like, present)))
        elif not noted:  # the notes were dropped, or the sidecar was overwritten
            counts = was_read and (bool(beside) or not then.noted)
        elif item.name in then.noted and all(each.name != item.name for each in noted):
            counts = False  # it went with its note: an export took it back, or an older copy was saved
        else:
            counts = was_read or not _may_be_stale(item, gone, now, then)
        if counts:
            yield item


def _may_be_stale(item: Item, gone: Set[Item], now: Contents, then: FileBase) -> bool:
    """Whether a save had another purpose. Programs fill lists from their own databases, which may lack our keywords."""
    if now.descriptions != then.descriptions or (now.is_developed and item.holder in _DEVELOPERS_LISTS):
        return True
    # Immich writes its list alone, whenever a tag is added or removed there.
    changed = {*gone, *_new_in(now, then)}
    return len(changed) > 1 and all(each.holder == DIGIKAM for each in changed)


def _is_among(item: Item, others: frozenset[Item]) -> bool:
    return item in others or bool(item.box and any(map(item.is_like, others)))


def _follow_region(changes: Changes, gone: Item, box: Box, named: Sequence[Keyword], new: set[Item]) -> None:
    there = [each for each in named if each.box and each.box.is_same_object(box)]
    tagged = max(there, key=lambda each: box.overlap(each.box or box), default=None)
    moved = [each.box for each in new if each.name == gone.name and each.box and each.box.is_same_object(box)]
    if not moved:
        changes.rejected += [tagged] if tagged else []
        changes.removed.add(gone.name)
    elif tagged and item_for(tagged).is_like(gone) and not gone.is_like(gone._replace(box=moved[0])):
        changes.redrawn.append((tagged, moved[0]))


def _as_ours(written: Sequence[Written]) -> frozenset[Item]:
    return frozenset(each.item._replace(holder="") for each in written)


def rebased(base: Base, files: Mapping[str, Contents], *, only_regions: bool = False) -> Base:
    """For files whose earlier state says nothing of their present one. Their notes still show what was removed."""
    if not only_regions:
        as_found = {
            name: FileBase(now.items, (), frozenset(), now.digest, now.descriptions) for name, now in files.items()
        }
        return replace(base, files=as_found)
    renewed = {}
    for name, then in base.files.items():
        regions = frozenset(item for item in files.get(name, Contents()).items if item.box)
        renewed[name] = replace(then, items=regions.union(item for item in then.items if not item.box))
    return replace(base, files=renewed)


def next_base(
    base: Base,
    changes: Changes,
    before: Mapping[str, Contents],
    after: Mapping[str, Contents],
    library: Sequence[Keyword],
) -> Base:
    """Once the changes are made, and the library's tags are written. A file that cannot be read keeps its base."""
    files = dict(base.files)
    for name, now in after.items():
        found, then = before.get(name, Contents()), base.files.get(name, FileBase())
        read = _read_lists(found, then)
        earlier = (frozenset(item for item in write & now.items if item.holder not in read) for write in then.unseen)
        unseen = tuple(filter(None, (*earlier, now.items - found.items)))
        noted = frozenset(each.item.name for each in now.written)
        files[name] = FileBase(now.items, unseen, noted, now.digest, now.descriptions)
    written = [each for contents in (*before.values(), *after.values()) for each in contents.written]
    unnoted = {item.name for each in before.values() for item in each.items - {note.item for note in each.written}}
    back = {name_of(each.tag) for each in changes.restored}
    return replace(
        base,
        files=files,
        tags={tagging_id(each.receipt): (name_of(each.tag), each.by_machine) for each in library},
        ours=base.ours | _as_ours(written),
        theirs=base.theirs | (unnoted - {item.name for item in base.ours}),
        removed=(base.removed - back) | changes.removed,
    )


def _read_lists(found: Contents, then: FileBase) -> set[str]:
    """Those that another program has filled since, so that it knows all that is left in them."""
    if found.digest == then.digest:
        return set()
    if then.noted and not found.written:  # it wrote the whole file anew
        return {item.holder for item in found.items}
    return {item.holder for item in found.items ^ then.items}.union(_DEVELOPERS_LISTS if found.is_developed else ())
