"""Writes a library's tags to XMP sidecars below a folder."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.inheriting import Hidden, hidden_in
from tagweave.interchange.metadata.merging import merge
from tagweave.interchange.metadata.reading import read_sidecar
from tagweave.interchange.pairs import Pairs, as_in_raw
from tagweave.interchange.photo_files import PhotoFiles, shows
from tagweave.interchange.records import Exported, is_path_below
from tagweave.interchange.saving import replacing
from tagweave.interchange.sidecars import Neighbours
from tagweave.interchange.source_folders import Disk


@dataclass(frozen=True)
class Written:
    photo_id: str
    outcome: str  # "written", "unchanged", "untagged", "not in this folder" or "failed"
    sidecar: Path | None = None
    remarks: Sequence[str] = field(default_factory=list)


def write_sidecars(root: Path, photos: Sequence[Exported], *, force: bool = False) -> Iterator[Written]:
    """Each goes beside its photo's file. A folder with no photos gets them all, with the photos' ids as their paths.

    With `force`, it does not matter what file is there, or if any is.
    """
    files = PhotoFiles(root, [each.photo for each in photos])
    unplaced = [
        each.photo for each in photos if each.photo.photo_id not in files.paths and (each.keywords or each.left_out)
    ]
    has_photos = (bool(unplaced) and files.search(unplaced)) or bool(files.paths)
    # A library may have come from several folders, and each is to get the sidecars of its own photos alone.
    only_beside = has_photos and not force
    folders: defaultdict[str, list[tuple[str, Exported]]] = defaultdict(list)
    absent = []
    for exported in photos:
        photo_id = exported.photo.photo_id
        if photo_id in files.paths or (
            is_path_below(photo_id) and photo_id.startswith(files.start) and not only_beside
        ):
            folder, _, name = files.paths.get(photo_id, photo_id.removeprefix(files.start)).rpartition("/")
            folders[folder].append((name, exported))
        elif is_path_below(photo_id):
            absent.append(photo_id)
        elif exported.keywords:
            yield Written(photo_id, "failed", remarks=["its id is no path below the folder; export it as CSV or COCO"])
        else:
            yield Written(photo_id, "untagged")
    disk, pairs = Disk(), Pairs()
    for folder, named in folders.items():
        neighbours = Neighbours(disk.spelled(root, folder), (name for name, _ in named))
        for name, exported in named:
            yield write_pair(root, neighbours, name, exported, pairs, checked=only_beside)
    yield from (Written(photo_id, "not in this folder") for photo_id in absent)


def write_pair(
    root: Path, neighbours: Neighbours, name: str, exported: Exported, pairs: Pairs, *, checked: bool
) -> Written:
    """A RAW file beside the photo gets the same tags, with boxes if the two show one frame."""
    file = neighbours.spelled(name)
    raws = pairs.raws_of(file)
    # Immich reads the RAW file's `a.xmp` for the JPEG too, until that has its own.
    shared = [each for raw in raws for each in neighbours.sidecars_of(raw.name) if neighbours.is_short(each, raw.name)]
    written = _write(root, neighbours, name, exported, file if checked else None, shared)
    for raw in raws if written.outcome != "failed" else ():
        boxed = any(each.box for each in exported.keywords)
        if turned := as_in_raw(exported.photo, file, raw) if boxed else exported.photo:
            wanted = replace(exported, photo=turned)
        else:
            wanted = replace(exported, keywords=[replace(each, box=None) for each in exported.keywords])
        more = _write(root, neighbours, raw.name, wanted, file if checked else None)
        outcome = more.outcome if more.outcome in ("written", "failed") else written.outcome
        written = replace(written, outcome=outcome, remarks=[*written.remarks, *more.remarks])
    return written


def _write(
    root: Path, neighbours: Neighbours, name: str, exported: Exported, beside: Path | None, shared: Sequence[Path] = ()
) -> Written:
    photo_id, targets = exported.photo.photo_id, neighbours.sidecars_to_write(name)
    file, others = neighbours.spelled(name), neighbours.sidecars_of(name)
    sidecar, changed = targets[0], False
    remarks: list[str] = []
    # A sidecar that the photo shares gets nothing, but may hold what an earlier export wrote.
    nothing = replace(exported, keywords=[], left_out=[*exported.keywords, *exported.left_out])
    try:
        for sidecar in dict.fromkeys([*targets, *others]):
            if not (os.path.lexists(sidecar) or exported.keywords):
                continue
            is_short = neighbours.is_short(sidecar, name)  # which an export never makes
            hides = [] if is_short else [each for each in (*shared, *others) if each != sidecar]
            hidden = hidden_in(file, hides) if sidecar in targets and file.is_file() else None
            wanted = exported if sidecar in targets else nothing
            wrote, said = _update(root, sidecar, wanted, beside, hidden, foreign=is_short)
            changed, remarks = changed or wrote, remarks + said
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        remarks.append(f"{sidecar.name} was left as it is: {cause}")
        if sidecar in targets:
            return Written(photo_id, "failed", sidecar, remarks)
    if changed or exported.keywords:
        return Written(photo_id, "written" if changed else "unchanged", targets[0], remarks)
    return Written(photo_id, "untagged", remarks=remarks)


def _update(
    root: Path, sidecar: Path, exported: Exported, beside: Path | None, hidden: Hidden | None, *, foreign: bool
) -> tuple[bool, list[str]]:
    exists = os.path.lexists(sidecar)
    if exists and not sidecar.is_file():
        raise ValueError("it is not a file")
    packet = read_sidecar(sidecar) if exists else rdf.Packet()
    changed, remarks = merge(packet, exported, hidden, foreign=foreign)
    if changed:
        real = Path(os.path.realpath(sidecar))
        if not real.is_relative_to(root.resolve()):
            raise ValueError("a link leads outside the folder")
        if real.suffix.lower() != ".xmp":
            raise ValueError("it is a link to a file that is no sidecar")
        if exists and not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
            raise ValueError("it is read-only")
        if beside and exported.keywords and not shows(beside, exported.photo):
            raise ValueError(f"{beside.name} is not the file that was imported; if it is the same photo, use --force")
        with replacing(real) as file:
            file.write(packet.serialized().decode())
    return changed, remarks
