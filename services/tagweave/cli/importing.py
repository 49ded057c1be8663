"""Commands that send many files."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connecting import connect
from tagweave.cli.output import counted, progress_bar, remark, show
from tagweave.cli.standing import catch_up
from tagweave.client import AlreadyExists, GroupPhoto, PhotoFile, UploadResult
from tagweave.client.uploads import File, checksum_of
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.folders import Listing, album_of, list_photos
from tagweave.interchange.tables import read_table


def import_folder(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="FOLDER")],
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set on every photo. May be repeated.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take a changed file in place of the stored one.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add the photos below a folder. A photo's id is its path there, and each subfolder is an album.

    They are tagged with the standing objects that they show.
    Run it again to resume: what is there already is skipped by checksum.
    """
    labels, listing = options.labels_from(label), photos_below(folder)
    files = [
        PhotoFile(name, path, labels, [album_of(name)] if album_of(name) else [], replace)
        for name, path in listing.photos.items()
    ]
    with connect() as client:
        results = client.photos.add_all(files)
        failed = _report(results, len(files), lambda file: file.photo_id, listing.failures, as_json=as_json)
        catch_up(client)
    raise typer.Exit(1 if failed else 0)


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
        failed = _report(client.groups.add_all(files), len(files), lambda file: str(file.source), {}, as_json=as_json)
    raise typer.Exit(1 if failed else 0)


def photos_below(folder: Path) -> Listing:
    listing = list_photos(folder)
    for name, cause in listing.failures.items():
        remark(f"{name}: {cause}")
    if listing.skipped:
        remark(f"Skipped as hidden or no photo: {counted(listing.skipped, 'item')}.")
    if not listing.photos:
        raise InvalidArgument(str(folder), "holds no photos")
    return listing


def _report(
    results: Iterator[UploadResult[File]],
    total: int,
    name: Callable[[File], str],
    unsent: Mapping[str, str],
    *,
    as_json: bool,
) -> int:
    """Returns the number that failed."""
    outcomes = Counter(failed=len(unsent))
    with progress_bar("Sending", total) as update:
        for result in results:
            outcomes[result.outcome] += 1
            cause = str(result.error) if result.error else None
            if isinstance(result.error, AlreadyExists):
                cause = "a different file is stored under this id; --replace takes this one instead"
            if cause:
                remark(f"{name(result.file)}: {cause}")
            if as_json:
                show([{"photo": name(result.file), "outcome": result.outcome, "error": cause}], [], as_json=True)
            update(advance=1)
    remark(
        f"{counted(outcomes.total(), 'photo')}: "
        + ", ".join(f"{n} {each}" for each, n in sorted(outcomes.items()) if n)
        + "."
    )
    return outcomes["failed"]
