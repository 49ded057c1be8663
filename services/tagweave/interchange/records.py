"""What every format is read into and written from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.interchange.frames import Frame, Size
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1 import resources_pb2

Parents = tuple[str, ...]  # outermost first

CROWD = "crowd"  # the kind of a box that holds many copies, not told apart


@dataclass(frozen=True)
class Keyword:
    """As the message of that name."""

    tag: str
    box: Box | None = None
    parents: tuple[Parents, ...] = ()
    box_kind: str = ""
    receipt: str = ""
    suggested: bool = False
    predicted: bool = False
    by_machine: bool = False
    score: float | None = None
    copy_of: str = ""

    @classmethod
    def of(cls, message: pb.Keyword) -> "Keyword":
        edges = message.box
        box = Box(edges.x0, edges.y0, edges.x1, edges.y1) if message.HasField("box") else None
        parents = tuple(tuple(each.names) for each in message.parents)
        flags = message.suggested, message.predicted, message.by_machine
        return cls(message.tag, box, parents, message.box_kind, message.receipt, *flags)

    @property
    def paths(self) -> list[tuple[str, ...]]:
        return [(*parents, self.tag) for parents in self.parents]

    def message(self) -> pb.Keyword:
        return pb.Keyword(
            tag=self.tag,
            box=resources_pb2.Box(**self.box._asdict()) if self.box else None,
            parents=[pb.Parents(names=names) for names in self.parents],
            box_kind=self.box_kind,
            receipt=self.receipt,
            suggested=self.suggested,
            predicted=self.predicted,
            score=self.score,
            copy_of=self.copy_of,
        )


@dataclass(frozen=True)
class Canvas:
    """What a labelling tool drew boxes on, as far as its file says."""

    size: Size | None = None
    frame: Frame | None = None
    relative: bool = False  # the edges are fractions of its sides


@dataclass(frozen=True)
class Entry:
    """What a folder, a table's row or a data set says of one photo. Several may name the same photo."""

    photo_id: str
    file: Path | None = None  # None for a photo that is in the library
    albums: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    keywords: Sequence[Keyword] = ()
    canvas: Canvas | None = None  # None if its boxes are in pixels of the upright photo
    place: str = ""  # for messages
    cells: Mapping[str, str] | None = None  # its row as typed, if it had one
    fault: str = ""  # why it cannot be imported


@dataclass(frozen=True)
class Sent:
    """What an import did with one photo."""

    name: str
    outcome: str  # "added", "unchanged", "updated", "moved", "replaced" or "failed"
    error: str = ""
    edited: bool = False
    former_id: str = ""
    dropped_tag_count: int = 0


@dataclass(frozen=True)
class Exported:
    photo: resources_pb2.Photo
    keywords: Sequence[Keyword]
    receipt_prefix: str
    former_receipt_prefixes: Sequence[str] = ()
    left_out: Sequence[Keyword] = ()
    obsolete_tags: Sequence[str] = ()

    @classmethod
    def of(cls, message: pb.ExportedPhoto) -> "Exported":
        keywords, left_out = ([Keyword.of(each) for each in some] for some in (message.keywords, message.left_out))
        former_prefixes, obsolete = [*message.former_receipt_prefixes], [*message.obsolete_tags]
        return cls(message.photo, keywords, message.receipt_prefix, former_prefixes, left_out, obsolete)

    def speaks_for(self, receipt: str, tag: str) -> bool:
        """Whether the library has the last word on something that an export wrote.

        It has none on the tags of a picture that was replaced or deleted, unless the photo has had that tag since.
        """
        known = (*self.keywords, *self.left_out)
        if any(each.receipt.rpartition(".")[2] == receipt.rpartition(".")[2] for each in known):
            return True
        under_its_name = receipt.startswith((self.receipt_prefix, *self.former_receipt_prefixes))
        return under_its_name and any(tag_identity(each.tag) == tag_identity(tag) for each in known)


def at_path(path: Sequence[str]) -> Keyword:
    """The last name is the tag."""
    return Keyword(path[-1], parents=(tuple(path[:-1]),) if path[1:] else ())


def joined(keywords: Iterable[Keyword]) -> list[Keyword]:
    """Each tag once in each place, as first spelled, with all of its parents."""
    found: dict[tuple[str, Box | None], Keyword] = {}
    for keyword in keywords:
        key = tag_identity(keyword.tag), keyword.box
        first = found.get(key, keyword)
        found[key] = replace(first, parents=tuple(dict.fromkeys(first.parents + keyword.parents)))
    return list(found.values())


def is_path_below(photo_id: str) -> bool:
    """Whether an id, read as a path, names one file below a folder."""
    return not {"", ".", ".."} & set(photo_id.split("/"))


def id_of_path(path: str, folder: Path) -> str:
    """For a file that was listed with no id: its path below the folder, or else without its way out of the folder."""
    written = PurePosixPath(path.replace("\\", "/"))
    if written.is_relative_to(folder.absolute()):
        written = written.relative_to(folder.absolute())
    return "/".join(part for part in written.parts if part.strip("/") and part != "..")
