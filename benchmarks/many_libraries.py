"""What idle libraries cost, and the first search in one: 10,000 small libraries against 10.

    python -m benchmarks.many_libraries [--libraries N]

One library is filled through the API: three small photos with predicted tags, and a propagated object. The others are
copies of its rows under their own ids, with hard links to its blobs. The index then builds each one from its log, so
every library has been in memory before the idle server is measured. It exits with 1 if a goal is missed.
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.import_rate import make_photos
from benchmarks.report import goal, milliseconds
from benchmarks.stack import cpu_seconds, resident_bytes, running_stack
from tagweave.cli.connection import connect
from tagweave.client import Client
from tagweave.domain.photos.images import library_folder
from tagweave.runtime.settings import Settings
from tagweave.store.catalog import journal, libraries, transfer
from tagweave.store.catalog.database import Catalog, Page, find_library, new_id

MOST_GROWTH = 1.5
MOST_COLD_TIMES, MOST_COLD_EXTRA = 2, 0.2
_FEW = 10
_TEMPLATE = "user-0"
_PHOTO_SIZE = (320, 240)
_QUERY = ("0.jpg", (60, 40, 260, 200))
_REST_SECONDS = 90  # for an idle library to leave memory, and for the heap to be trimmed
_IDLE_SECONDS = 60  # the period of the slowest loop that is not hourly
_SEARCHED = 9
_COPIES_A_WRITE = 500


@dataclass(frozen=True)
class Idle:
    resident_bytes: int
    cores: float


def fill_template(client: Client, scratch: Path) -> None:
    client.libraries.create(_TEMPLATE)
    for path in sorted(make_photos(scratch, 3).glob("*.jpg")):
        Image.open(path).resize(_PHOTO_SIZE).save(path)
        client.photos.in_library(_TEMPLATE).add(path.name, path)
    client.operations.in_library(_TEMPLATE).wait(
        client.objects.in_library(_TEMPLATE).propagate(_QUERY[0], "astronaut", _QUERY[1])
    )
    client.standing_objects.in_library(_TEMPLATE).wait()


def copy_template(count: int) -> None:
    """Until there are that many libraries."""
    settings = Settings()
    with closing(Catalog(settings.catalog_location)) as catalog:
        with catalog.snapshot() as db:
            original, tables = find_library(db, _TEMPLATE).uid, list(transfer.rows_of(db, [_TEMPLATE]))
            present = sum(each.library_id.startswith("user-") for each in libraries.listed(db, Page(count + 1)))
        blobs = settings.blobs_folder
        for start in range(present, count, _COPIES_A_WRITE):
            names = {new_id(): f"user-{number}" for number in range(start, min(start + _COPIES_A_WRITE, count))}
            for uid in names:
                shutil.copytree(blobs / library_folder(original), blobs / library_folder(uid), copy_function=os.link)
            with catalog.changing() as db:
                for table, rows in tables:
                    copies = [
                        transfer.moved(
                            table, row | ({"library_id": name} if "library_id" in row else {}), {original: uid}
                        )
                        for uid, name in names.items()
                        for row in rows
                    ]
                    db.execute(table.insert(), copies)
                journal.begin(db, names)


def measure_idle(server: psutil.Process, count: int) -> Idle:
    started = time.monotonic()
    while len(list(Settings().index_folder.glob("*/manifest.json"))) < count:
        time.sleep(5)
    print(f"the index has all {count} libraries after {time.monotonic() - started:.0f} s", flush=True)
    time.sleep(_REST_SECONDS)
    before = cpu_seconds(server)
    time.sleep(_IDLE_SECONDS)
    idle = Idle(resident_bytes(server), (cpu_seconds(server) - before) / _IDLE_SECONDS)
    print(f"{count} idle libraries: {idle.resident_bytes / 1e9:.2f} GB, and {idle.cores:.2%} of a core", flush=True)
    return idle


def search_seconds(client: Client, library: str) -> float:
    started = time.perf_counter()
    client.objects.in_library(library).find(*_QUERY)
    return time.perf_counter() - started


def cold_searches(client: Client, count: int) -> bool:
    search_seconds(client, _TEMPLATE)  # so that what is cold is the library, and not the server
    chosen = random.Random(0).sample(range(1, count), _SEARCHED)
    pairs = [[search_seconds(client, f"user-{number}") for _ in ("cold", "warm")] for number in chosen]
    cold, warm = zip(*pairs, strict=True)
    usual = statistics.median(warm)
    text = f"a first search takes {milliseconds(statistics.median(cold))}, and at most {milliseconds(max(cold))}"
    return goal(f"{text}; a second takes {milliseconds(usual)}", max(cold) <= MOST_COLD_TIMES * usual + MOST_COLD_EXTRA)


def print_sign_up(client: Client) -> None:
    times = []
    for _ in range(_SEARCHED):
        started = time.perf_counter()
        client.libraries.create("passing")
        between = time.perf_counter()
        client.libraries.delete("passing")
        times.append((between - started, time.perf_counter() - between, search_seconds(client, _TEMPLATE)))
    creating, deleting, searching = (milliseconds(statistics.median(each)) for each in zip(*times, strict=True))
    print(f"creating a library takes {creating}, deleting it {deleting}, and a warm search {searching}", flush=True)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", type=int, default=10_000)
    count = parser.parse_args().libraries
    with tempfile.TemporaryDirectory() as scratch, running_stack(Path(scratch, "data")) as server, connect() as client:
        fill_template(client, Path(scratch))
        search_seconds(client, _TEMPLATE)
        copy_template(_FEW)
        few = measure_idle(server, _FEW)
        print_sign_up(client)
        copy_template(count)
        many = measure_idle(server, count)
        growth = {"memory": many.resident_bytes / few.resident_bytes, "processor time": many.cores / few.cores}
        held = [goal(f"idle {name} grows {times:.2f} times", times <= MOST_GROWTH) for name, times in growth.items()]
        held.append(cold_searches(client, count))
        print_sign_up(client)
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
