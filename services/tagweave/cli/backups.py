"""Commands that back up, restore and check a running server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, counted, remark, show
from tagweave.cli.progress import progress_bar
from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.store.blobs import archive
from tagweave.v1.backups_pb2 import BackupSummary

File = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)]
Only = Annotated[list[str] | None, typer.Option("--only", metavar="LIBRARY", help="May be repeated. All by default.")]

_MEGABYTE = 10**6


def backup(
    file: File,
    only: Only = None,
    features: Annotated[bool, typer.Option(help="Without them it is smaller, and slow to come into use.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE, once the new backup is whole.")] = False,
) -> None:
    """Write the server's libraries and keys to one file, while it serves."""
    if file.exists() and not force:
        raise InvalidArgument("FILE", f"{file} exists; give --force to replace it")
    with connect() as client, progress_bar("Backing up pictures") as update:
        summary = client.backups.save(
            file, only or (), features=features, pictures=lambda done, total: update(completed=done, total=total)
        )
    _report(f"Backed up to {file}", summary)


def restore(
    file: File,
    only: Only = None,
    keys: Annotated[
        bool, typer.Option("--keys", help="Their API keys too, even any that another server has revoked since.")
    ] = False,
) -> None:
    """Add a backup's libraries to the running server: all of them, or none. It overwrites nothing."""
    with connect() as client, progress_bar("Restoring (MB)", file.stat().st_size // _MEGABYTE) as update:
        summary = client.backups.restore(
            file, only or (), keys=keys, progress=lambda done: update(completed=done // _MEGABYTE)
        )
    if summary.omitted_key_count:
        omitted = counted(summary.omitted_key_count, "API key")
        remark(f"Left out {omitted}, since --keys was not given. `tagweave keys create` makes new ones.")
    _report("Restored", summary)


def verify(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", dir_okay=False, help="A backup, which needs no server.")
    ] = None,
    only: Only = None,
    repair: Annotated[bool, typer.Option("--repair", help="Make again what is derived.")] = False,
    as_json: options.Json = False,
) -> None:
    """Check the running server, or a backup. Fails if a fault remains."""
    if file is None:
        return _verify_server(only or [], repair=repair, as_json=as_json)
    if only or repair:
        raise InvalidArgument("FILE", "is checked whole, and cannot be repaired; leave out --only and --repair")
    with file.open("rb") as opened:
        libraries, pictures, lost = archive.check(opened)
    summary = BackupSummary(library_ids=libraries, picture_count=pictures, lost_count=lost)
    return _report(f"{file} is as it was written", summary)


def _verify_server(library_ids: list[str], *, repair: bool, as_json: bool) -> None:
    pictures, found, left = 0, 0, 0

    def faults() -> Iterator[Record]:
        nonlocal pictures, found, left
        with connect() as client, progress_bar("Checking pictures") as update:
            for response in client.backups.verify(library_ids, repair=repair):
                update(completed=(pictures := response.picture_count), total=response.total_picture_count)
                for fault in response.faults:
                    found, left = found + 1, left + (not fault.repaired)
                    named = {"library": fault.library_id, "subject": fault.subject}
                    yield {**named, "fault": fault.description, "repaired": fault.repaired}

    show(faults(), ["library", "subject", "fault", "repaired"], as_json=as_json)
    remark(f"Checked {counted(pictures, 'picture')}: {counted(found, 'fault')}, {found - left} repaired.")
    if left:
        raise typer.Exit(1)


def _report(done: str, summary: BackupSummary) -> None:
    remark(f"{done}: {counted(summary.picture_count, 'picture')} in {', '.join(summary.library_ids) or 'no library'}.")
    if summary.lost_count:
        raise FailedPrecondition(
            f"the working copy of {counted(summary.lost_count, 'picture')} was missing or damaged when the backup was "
            "made; all else is there, and `tagweave verify` names them"
        )
