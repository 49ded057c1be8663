"""Commands that send many files."""

import dataclasses
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import counted, remark, show, tally
from tagweave.cli.progress import progress_bar
from tagweave.cli.standing_objects import catch_up
from tagweave.client import Client, GroupPhoto, UploadResult
from tagweave.client.uploads import checksum_of
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.folders import Listing, album_of, list_photos
from tagweave.interchange.frames import Frame
from tagweave.interchange.photo_tables import read_photo_table, with_labels, write_failures
from tagweave.interchange.records import Entry, Sent
from tagweave.interchange.s3.paths import Buckets, is_url
from tagweave.interchange.saving import replacing, unused
from tagweave.interchange.source_folders import root_of
from tagweave.interchange.tables import read_table
from tagweave.runtime.client_settings import ClientSettings
from tagweave.v1 import interchange_pb2 as pb

_TAG_OUTCOMES = {
    pb.IMPORT_OUTCOME_ADDED: "added",
    pb.IMPORT_OUTCOME_UNCHANGED: "unchanged",
    pb.IMPORT_OUTCOME_REFUSED: "left out as deleted or rejected here",
    pb.IMPORT_OUTCOME_UNREVIEWED: "left out as only suggested",
    pb.IMPORT_OUTCOME_UNSPECIFIED: "failed",
}


def import_photos(
    where: Annotated[str, typer.Argument(metavar="FOLDER|s3://BUCKET/PREFIX|FILE.csv|FILE.json|data.yaml")],
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set on every photo. May be repeated.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take an unrelated picture, or another label value, under a used id.")
    ] = False,
    keywords: Annotated[bool, typer.Option(help="Read the keywords and regions in photos and their sidecars.")] = True,
    images: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, metavar="FOLDER", help="Where the photos of a table or data set are."
        ),
    ] = None,
    boxes_on: Annotated[
        Frame | None, typer.Option(help="What a data set's boxes were drawn on, where its sizes do not tell.")
    ] = None,
    failures: Annotated[
        Path | None, typer.Option(metavar="NEW.csv", help="Where to list what fails, to be imported again.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Add photos with their tags: those below a folder or in a bucket, or those of a CSV, COCO or YOLO file.

    Below a folder, a photo's id is its path there, and each subfolder is an album. A CSV has any of the columns id,
    file, albums, labels, tags and box. New photos are also tagged with the standing objects that they show.
    Run it again at any time: what is there already is skipped, and a photo that was edited, moved or renamed keeps
    its tags.
    """
    from tagweave.interchange.importer import Importer  # other commands need not load the XML parser

    labels, buckets = options.labels_from(label), Buckets(ClientSettings().data / "buckets", remark)
    source = _source(where, buckets)
    if failures:
        _check_failures_file(failures, source)
    with connect() as client:
        entries = [with_labels(entry, labels) for entry in _entries(client, source, images, boxes_on, buckets)]
        root = None
        if source.is_dir():
            root, entries = _in_source_folder(client, source, entries)
        importer = Importer(client, entries, remark)
        _report(partial(importer.send_photos, replacing=replace, root=root), len(importer), as_json=as_json)
        with progress_bar("Reading tags", len(importer)) as update:
            importer.send_tags(with_metadata=keywords, progress=lambda: update(advance=1))
        if importer.tags:
            remark(tally({_TAG_OUTCOMES[outcome]: number for outcome, number in importer.tags.items()}, "tag"))
        if importer.failures:
            _save_failures(importer.failures, failures, source)
        catch_up(client)
    raise typer.Exit(1 if importer.failures else 0)


def _source(where: str, buckets: Buckets) -> Path:
    if not is_url(where):
        if not (where and Path(where).exists()):
            raise typer.BadParameter("of URLs, only s3:// is read" if "://" in where else f"{where!r} does not exist")
        return Path(where)
    folder = buckets.path(where)
    try:
        if not folder.is_dir():
            raise InvalidArgument(str(folder), "has nothing below it; name the bucket, or a whole folder of it")
    except OSError as error:
        raise InvalidArgument(str(folder), f"cannot be listed: {error.strerror}") from None
    return folder


def _entries(client: Client, source: Path, images: Path | None, frame: Frame | None, buckets: Buckets) -> list[Entry]:
    suffix = source.suffix.lower()
    is_yolo = suffix in (".yaml", ".yml", ".names") or source.name.lower() == "classes.txt"
    if frame and (source.is_dir() or not (is_yolo or suffix == ".json")):
        raise InvalidArgument("--boxes-on", "is for a COCO or YOLO file")
    if source.is_dir():
        if images:
            raise InvalidArgument("--images", "is for a CSV, COCO or YOLO file")
        for file in filter(Path.is_file, (source / name for name in ("data.yaml", "classes.txt", "obj.names"))):
            remark(f"To take the YOLO labels too, import {file.name} itself.")
        listing = _listed(source)
        names = (*listing.photos, *listing.failures)
        return [Entry(name, source / name, fault=listing.failures.get(name, "")) for name in names]
    if suffix == ".json":
        from tagweave.interchange.coco_photos import read_coco_photos

        return read_coco_photos(source, images, frame)
    if is_yolo:
        from tagweave.interchange.yolo.reading import read_yolo

        return read_yolo(source, client.photos.list, remark, images, frame)
    if suffix not in (".csv", ".tsv", ".txt"):
        cause = 'is no folder, .csv, COCO .json or YOLO .yaml; save a spreadsheet as "CSV UTF-8"'
        raise InvalidArgument(str(source), cause)
    entries, unknown = read_photo_table(source, images, buckets)
    if unknown:
        remark(f"Columns that are not read: {', '.join(unknown)}.")
    return entries


def _in_source_folder(client: Client, folder: Path, entries: Sequence[Entry]) -> tuple[Path, list[Entry]]:
    """The folder that the ids are paths in, and the entries with those ids and their albums."""
    root, start = root_of(
        client, folder, {each.photo_id: each.file for each in entries if each.file and not each.fault}
    )
    if start:
        remark(f"This folder is part of {root}, which was imported before, so its ids start with {start}")
    albums = ([album] if (album := album_of(start + each.photo_id)) else [] for each in entries)
    return root, [
        dataclasses.replace(each, photo_id=start + each.photo_id, albums=own)
        for each, own in zip(entries, albums, strict=True)
    ]


def _check_failures_file(file: Path, source: Path) -> None:
    if os.path.lexists(file):
        raise InvalidArgument("--failures", f"{file} exists; name a new file")
    if file.resolve().is_relative_to(source.resolve()):
        raise InvalidArgument("--failures", f"{file} is inside the photo folder, where an import writes nothing")
    if file.suffix.lower() != ".csv" or not os.access(file.parent, os.W_OK):
        raise InvalidArgument("--failures", f"{file} must be a .csv in a folder that exists and can be written")


def _save_failures(entries: Sequence[Entry], file: Path | None, source: Path) -> None:
    path = unused(
        file or _folder_for_failures(source) / f"{source.resolve().stem.removesuffix('.failures')}.failures.csv"
    )
    with replacing(path) as opened:
        write_failures(opened, entries)
    remark(f"What failed is listed in {path}. Import that file to try again.")


def _folder_for_failures(source: Path) -> Path:
    if not source.is_dir() and os.access(source.parent, os.W_OK):
        return source.parent
    folder = ClientSettings().data / "failures"
    if not folder.resolve().is_relative_to(source.resolve()):
        with suppress(OSError):
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
            return folder
    return Path(tempfile.mkdtemp(prefix="tagweave-"))


def add_groups(
    table: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="TRAIN.csv")],
    raw: Annotated[
        bool, typer.Option("--raw", help="The tags are raw ones from the web: `train` cleans them.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Add tagged photos to learn from. The columns are photo, group and tags; tags are split by ";".

    Paths are relative to the file. Run it again to resume.
    """
    # A group knows a photo by its bytes, so rows that show the same one are joined.
    joined: dict[tuple[str, str], tuple[Path, list[str]]] = {}
    rows = read_table(table, ["photo", "group", "tags"])
    with progress_bar("Reading", len(rows)) as update:
        for row in rows:
            path = row.path("photo")
            known_as = str(path)
            with suppress(OSError):  # reported with the file's result
                known_as = checksum_of(path)
            joined.setdefault((row.name("group"), known_as), (path, []))[1].extend(row.tags("tags"))
            update(advance=1)
    files = [GroupPhoto(group, path, tags, raw) for (group, _), (path, tags) in joined.items()]
    with connect() as client:
        failed = _report(lambda checked: _sent(client.groups.add_all(files)), len(files), as_json=as_json)
    raise typer.Exit(1 if failed else 0)


def _sent(results: Iterable[UploadResult[GroupPhoto]]) -> Iterator[Sent]:
    for result in results:
        if result.error:
            remark(f"{result.file.source!s}: {result.error}")
        yield Sent(str(result.file.source), result.outcome, str(result.error or ""))


def photos_below(folder: Path) -> Listing:
    listing = _listed(folder)
    for name, cause in listing.failures.items():
        remark(f"{name}: {cause}")
    if not listing.photos:
        raise InvalidArgument(str(folder), "holds no photos that can be read")
    return listing


def _listed(folder: Path) -> Listing:
    listing = list_photos(folder)
    if listing.skipped:
        kinds = ", ".join(counted(number, kind) for kind, number in listing.skipped.most_common())
        remark(f"Skipped {counted(listing.skipped.total(), 'item')}: {kinds}.")
    if listing.paired:
        remark(f"Paired {counted(len(listing.paired), 'RAW file')} with the JPEG of the same shot.")
    if not (listing.photos or listing.failures):
        raise InvalidArgument(str(folder), "holds no photos")
    return listing


def _report(send: Callable[..., Iterable[Sent]], total: int, *, as_json: bool) -> int:
    """`send(checked=)` may first read every file, and says so for each. Returns the number of photos that failed."""
    outcomes: Counter[str] = Counter()
    dropped, read = 0, count(1)
    with progress_bar("Sending", total) as update:
        for number, each in enumerate(send(checked=lambda: update(stage="Comparing", completed=next(read))), 1):
            outcomes["edited" if each.edited and not each.former_id else each.outcome] += 1
            dropped += each.dropped_tag_count
            if each.dropped_tag_count:
                remark(f"{each.name}: another picture took its place; {counted(each.dropped_tag_count, 'tag')} dropped")
            if as_json:
                record = {"photo": each.name, "outcome": each.outcome, "error": each.error or None}
                changes = {"edited": each.edited, "moved_from": each.former_id, "dropped_tags": each.dropped_tag_count}
                show([record | {name: value for name, value in changes.items() if value}], [], as_json=True)
            update(stage="Sending", completed=number, skipped=each.outcome in ("unchanged", "updated", "moved"))
    remark(
        tally(outcomes, "photo") + (f" {counted(dropped, 'tag')} dropped with replaced pictures." if dropped else "")
    )
    return outcomes["failed"]
