"""Times a pass of `sync` over unchanged files, against a bare walk with `stat`.

    python -m benchmarks.sync_pass [--files N] [--per-folder N]

Importing so many photos would take a day. So the library's rows and sync's record of each file are written directly,
and the passes then run as they do for a user, against a real gateway.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import tagweave
from benchmarks.word_search import fill
from tagweave.cli.connection import connect
from tagweave.cli.sync import state_of
from tagweave.gateway.servicer import serving
from tagweave.interchange.sync.events import Event
from tagweave.interchange.sync.passes import Sync, SyncOptions
from tagweave.interchange.sync.snapshots import Snapshot
from tagweave.interchange.sync.survey import Survey
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.database import Catalog

_ROUNDS = 5


def make_files(top: Path, count: int, per_folder: int) -> None:
    """Every fourth file is a sidecar."""
    for number in range(count):
        folder = top / f"{number // per_folder // 25}/{number // per_folder}"
        if number % per_folder == 0:
            folder.mkdir(parents=True)
        (folder / (f"IMG_{number - 1:07}.jpg.xmp" if number % 4 == 3 else f"IMG_{number:07}.jpg")).touch()


def record_files(top: Path) -> int:
    with state_of(top, dry_run=False) as state:
        survey = Survey(Snapshot(top), state)
        photos = survey.everything().changed
        for each in photos:
            state.record_file(each.path, each.stamps)
        survey.conclude(each.path for each in photos)
        state.commit()
    return len(photos)


def bare_walk(folder: Path | str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            entry.stat()
            if entry.is_dir():
                bare_walk(entry.path)


def sync_pass(top: Path, events: list[Event]) -> None:
    with state_of(top, dry_run=False) as state, connect() as client:
        Sync(top, state, SyncOptions(), events.append).run(client)


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(work: Path, count: int, per_folder: int) -> bool:
    top, events, opened = work / "photos", list[Event](), list[str]()
    os.environ.update(TAGWEAVE_DATA=str(work / "data"), TAGWEAVE_ADDRESS="", TAGWEAVE_KEY="", TAGWEAVE_LIBRARY="")
    make_files(top, count, per_folder)
    settings = Settings(port=0, sockets=work / "sockets")
    settings.sockets_folder.mkdir()
    photo_count = record_files(top)

    def note_opening(event: str, arguments: tuple[object, ...]) -> None:
        if event == "open" and str(arguments[0]).startswith(str(top)):
            opened.append(str(arguments[0]))

    with serving(settings), closing(Catalog(settings.catalog_file)) as catalog:
        with catalog.reading("default") as tx:
            library = tx.library
        fill(catalog, library, [f"tag {number}" for number in range(photo_count)])
        sys.addaudithook(note_opening)
        works: dict[str, Callable[[], object]] = {
            "bare walk with stat": lambda: bare_walk(top),
            "a pass of sync": lambda: sync_pass(top, events),
            "the whole command": lambda: tagweave("sync", top),
            "a command that does nothing": lambda: tagweave("sync", "--help"),
        }
        rounds = [[seconds_of(each) for each in works.values()] for _ in range(_ROUNDS)]
    medians = dict(zip(works, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print_table({f"{count:,} files": {name: milliseconds(seconds) for name, seconds in medians.items()}})
    ratio = medians["a pass of sync"] / medians["bare walk with stat"]
    quick = goal(f"a pass takes {ratio:.2f} times a bare walk, of at most 3", ratio <= 3)
    return (
        goal(f"it opens {len(opened)} files and reports {len(events)} events, of none", not (opened or events))
        and quick
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        sys.exit(0 if measure(Path(work), arguments.files, arguments.per_folder) else 1)


if __name__ == "__main__":
    main()
