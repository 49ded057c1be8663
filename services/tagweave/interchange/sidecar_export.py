"""Writes a library's tags to XMP sidecars below a folder."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.merging import merge
from tagweave.interchange.metadata.reading import read_sidecar
from tagweave.interchange.pairs import Pairs, as_in_raw
from tagweave.interchange.records import Exported, is_path_below
from tagweave.interchange.saving import replacing
from tagweave.interchange.shots import shot_in
from tagweave.interchange.sidecars import Neighbours
from tagweave.interchange.source_folders import Disk, enclosing
from tagweave.v1.resources_pb2 import Photo


@dataclass(frozen=True)
class Written:
    photo_id: str
    outcome: str  # "written", "unchanged", "untagged", "not in this folder" or "failed"
    sidecar: Path | None = None
    remarks: Sequence[str] = field(default_factory=list)


def write_sidecars(root: Path, photos: Sequence[Exported], *, force: bool = False) -> Iterator[Written]:
    """A photo's id is its path below the folder. With `force`, it does not matter what file is there, or if any is."""
    folders: defaultdict[str, dict[str, Exported]] = defaultdict(dict)
    start = _start_of_ids(root, [each.photo.photo_id for each in photos])
    for exported in photos:
        photo_id = exported.photo.photo_id
        if not photo_id.startswith(start):
            yield Written(photo_id, "not in this folder")
        elif is_path_below(photo_id):
            folder, _, name = photo_id.removeprefix(start).rpartition("/")
            folders[folder][name] = exported
        elif exported.keywords:
            yield Written(photo_id, "failed", remarks=["its id is no path below the folder; export it as CSV or COCO"])
        else:
            yield Written(photo_id, "untagged")
    listed: dict[Path, Neighbours] = {}
    places: list[tuple[Neighbours, str, Exported]] = []
    for folder, named in folders.items():
        path = root
        for part in filter(None, folder.split("/")):
            if path not in listed:
                listed[path] = Neighbours(path)
            path = listed[path].spelled(part)
        neighbours = Neighbours(path, named)
        places += [(neighbours, name, exported) for name, exported in named.items()]
    # A library may have come from several folders, and each is to get the sidecars of its own photos alone.
    there = [os.path.lexists(neighbours.spelled(name)) for neighbours, name, _ in places]
    only_beside, pairs = any(there) and not force, Pairs()
    for (neighbours, name, exported), is_there in zip(places, there, strict=True):
        if only_beside and not is_there:
            yield Written(exported.photo.photo_id, "not in this folder")
        else:
            yield _write_pair(root, neighbours, name, exported, pairs, checked=only_beside)


def _start_of_ids(folder: Path, photo_ids: Sequence[str]) -> str:
    """Such as "2024/", if the folder is that part of the one that was imported: the start that fits the most files."""
    disk = Disk()

    def files_there(start: str) -> int:
        return sum(not disk.is_gone(folder, name.removeprefix(start)) for name in photo_ids if name.startswith(start))

    return max(["", *(start for _, start in enclosing(folder))], key=files_there) if folder.is_dir() else ""


def _write_pair(
    root: Path, neighbours: Neighbours, name: str, exported: Exported, pairs: Pairs, *, checked: bool
) -> Written:
    """A RAW file beside the photo gets the same tags, with boxes if the two show one frame."""
    file = neighbours.spelled(name)
    written = _write(root, neighbours, name, exported, file if checked else None)
    for raw in pairs.raws_of(file) if written.outcome != "failed" else ():
        boxed = any(each.box for each in exported.keywords)
        if turned := as_in_raw(exported.photo, file, raw) if boxed else exported.photo:
            wanted = replace(exported, photo=turned)
        else:
            wanted = replace(exported, keywords=[replace(each, box=None) for each in exported.keywords])
        more = _write(root, neighbours, raw.name, wanted, file if checked else None)
        outcome = more.outcome if more.outcome in ("written", "failed") else written.outcome
        written = replace(written, outcome=outcome, remarks=[*written.remarks, *more.remarks])
    return written


def _write(root: Path, neighbours: Neighbours, name: str, exported: Exported, beside: Path | None) -> Written:
    photo_id, target = exported.photo.photo_id, neighbours.sidecar_to_write(name)
    sidecar, changed = target, False
    remarks: list[str] = []
    known = [*exported.keywords, *exported.left_out]
    try:
        for sidecar in dict.fromkeys([target, *neighbours.sidecars_of(name)]):
            # The photo's other sidecar gets nothing, but may hold what an earlier export wrote.
            wanted = exported if sidecar == target else replace(exported, keywords=[], left_out=known)
            wrote, said = _update(root, sidecar, wanted, beside)
            changed, remarks = changed or wrote, remarks + said
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        remarks.append(f"{sidecar.name} was left as it is: {cause}")
        if sidecar == target:
            return Written(photo_id, "failed", sidecar, remarks)
    if changed or exported.keywords:
        return Written(photo_id, "written" if changed else "unchanged", target, remarks)
    return Written(photo_id, "untagged", remarks=remarks)


def _update(root: Path, sidecar: Path, exported: Exported, beside: Path | None) -> tuple[bool, list[str]]:
    exists = os.path.lexists(sidecar)
    if exists and not sidecar.is_file():
        raise ValueError("it is not a file")
    packet = read_sidecar(sidecar) if exists else rdf.Packet()
    changed, remarks = merge(packet, exported)
    if changed:
        real = Path(os.path.realpath(sidecar))
        if not real.is_relative_to(root.resolve()):
            raise ValueError("a link leads outside the folder")
        if real.suffix.lower() != ".xmp":
            raise ValueError("it is a link to a file that is no sidecar")
        if exists and not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
            raise ValueError("it is read-only")
        if beside and exported.keywords and not _shows(beside, exported.photo):
            raise ValueError(f"{beside.name} is not the file that was imported; if it is the same photo, use --force")
        with replacing(real) as file:
            file.write(packet.serialized().decode())
    return changed, remarks


def _shows(file: Path, photo: Photo) -> bool:
    """Cameras use a name again. A photo keeps its capture time when a program edits it or its metadata."""
    if not file.is_file():
        return False
    if photo.HasField("capture_time") and shot_in(photo.photo_id, file).time == photo.capture_time.seconds:
        return True
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() == photo.checksum
