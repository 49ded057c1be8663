"""The `export` command."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import counted, remark, show, tally
from tagweave.cli.progress import progress_bar
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.photo_tables import write_photo_table
from tagweave.interchange.records import Exported
from tagweave.interchange.saving import replacing

_LARGEST_THUMBNAIL = 2048


class Format(StrEnum):
    XMP = "xmp"
    COCO = "coco"
    CSV = "csv"
    YOLO = "yolo"


def export(
    target: Annotated[Path, typer.Argument(metavar="FOLDER|FILE.csv|FILE.json")],
    kind: Annotated[Format | None, typer.Option("--format", help="By default, what the name implies.")] = None,
    album: Annotated[str, typer.Option(metavar="ID", help="Only photos in this album.")] = "",
    label: options.Only = None,
    suggested: Annotated[bool, typer.Option("--suggested", help="Also the tags that wait for review.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a CSV or COCO file that exists.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Write a sidecar even where the photo's file is missing or has changed.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write the accepted tags as XMP sidecars below a folder, as one CSV or COCO file, or as a YOLO data set.

    Name the folder that was imported to put the sidecars beside the photos. A sidecar that exists keeps all that
    other programs wrote in it. No photo is changed.
    """
    if target.parts[:1] == ("s3:",):
        raise InvalidArgument("s3://", "a bucket is only imported from; export to a folder, and copy that there")
    kind = kind or _implied(target)
    if target.exists() and target.is_dir() != (kind in (Format.XMP, Format.YOLO)):
        raise InvalidArgument(
            str(target), f"is a {'folder' if target.is_dir() else 'file'}, which {kind} does not go in"
        )
    if target.is_file() and not overwrite:
        raise InvalidArgument(str(target), "exists; --overwrite replaces it")
    if target.is_file() and target.suffix.lower() not in (".csv", ".json", ".txt", ""):
        raise InvalidArgument(str(target), "is no CSV or JSON file, so it is not replaced")
    if kind is Format.YOLO and suggested:
        raise InvalidArgument("--suggested", "YOLO cannot mark a box as only suggested; export COCO instead")
    if kind is Format.YOLO and any(target.glob("[!.]*")):
        raise InvalidArgument(str(target), "is not empty; a YOLO data set goes in a folder of its own")
    photos = []
    with connect() as client, progress_bar("Reading") as update:
        labels = options.labels_from(label)
        if not labels:  # the library does not count the photos that have some
            whole = client.albums.get(album) if album else client.libraries.get(client.libraries.library)
            update(total=whole.photo_count)
        for message in client.interchange.export_tags(album_id=album, labels=labels, with_suggested=suggested):
            photos.append(Exported.of(message))
            update(advance=1)
    if kind is Format.XMP:
        raise typer.Exit(1 if _to_sidecars(target, photos, force=force, as_json=as_json) else 0)
    if kind is Format.YOLO:
        photos = _to_yolo(target, photos)
    else:
        from tagweave.interchange.coco_photos import write_coco

        with replacing(target) as file:
            (write_coco if kind is Format.COCO else write_photo_table)(file, photos)
    tags = sum(len(each.keywords) for each in photos)
    remark(f"Wrote {counted(len(photos), 'photo')} with {counted(tags, 'tag')} to {target}.")
    if as_json:
        show([{"file": str(target), "photos": len(photos), "tags": tags}], [], as_json=True)


def _implied(target: Path) -> Format:
    if target.is_dir() or not target.suffix:
        return Format.XMP
    if target.suffix.lower() not in (".csv", ".json"):
        raise InvalidArgument(str(target), "is no folder, .csv or .json; say what to write with --format")
    return Format.CSV if target.suffix.lower() == ".csv" else Format.COCO


def _to_yolo(folder: Path, photos: Sequence[Exported]) -> list[Exported]:
    """Returns what was written."""
    from tagweave.interchange.yolo.writing import boxed, write_yolo

    written = boxed(photos)
    if not written:
        raise InvalidArgument("--format", "YOLO holds only boxes, and none of these photos has an accepted one")
    with connect() as client, progress_bar("Writing", len(written)) as update:

        def working_copy(photo_id: str) -> bytes:
            update(advance=1)
            return client.photos.thumbnail(photo_id, size=_LARGEST_THUMBNAIL).jpeg

        write_yolo(folder, written, working_copy)
    tags = sum(len(each.keywords) for each in photos) - sum(len(each.keywords) for each in written)
    if tags or len(written) < len(photos):
        bare = counted(len(photos) - len(written), "photo")
        remark(f"Left out {counted(tags, 'tag')} on a whole photo or a crowd, and {bare} with no box.")
    return written


def _to_sidecars(folder: Path, photos: Sequence[Exported], *, force: bool, as_json: bool) -> int:
    """Returns the number that failed."""
    from tagweave.interchange.sidecar_export import write_sidecars  # other commands need not load the XML parser

    outcomes: Counter[str] = Counter()
    with progress_bar("Writing", len(photos)) as update:
        for each in write_sidecars(folder, photos, force=force):
            outcomes[each.outcome] += 1
            for text in each.remarks:
                remark(f"{each.photo_id}: {text}")
            if as_json:
                record = {"photo": each.photo_id, "outcome": each.outcome, "remarks": each.remarks}
                show([{**record, "sidecar": each.sidecar and str(each.sidecar)}], [], as_json=True)
            update(advance=1, skipped=each.outcome != "written")
    remark(tally(outcomes, "photo"))
    return outcomes["failed"]
