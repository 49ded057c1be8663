"""The stack under load: what gRPC and the gateway cost, throughput, calls beside an import, a soak, overload.

    python -m benchmarks.load [PHOTOS] [--keep FOLDER] [--only STEP ...] [--samples N] [--seconds S]

Without photos it makes some out of scikit-image's samples. It exits with 1 if a goal is missed.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks import one_process
from benchmarks.import_rate import make_photos
from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import cpu_seconds, resident_bytes, running_stack, wait_until_quiet
from clients.loadtest.material import Material, prepare
from tagweave.cli.connection import connect
from tagweave.client import Client, PhotoFile
from tagweave.client.photos import Photos
from tagweave.domain.vision.matches import Hit
from tagweave.runtime.settings import usable_cores

MOST_ADDED_SECONDS = 0.015
LEAST_SHARE = 0.8
MOST_SLOWING = 3
MOST_GROWTH = 0.05  # of memory, from the soak's second quarter to its last
SOAK_SECONDS = 600
_ROUNDS = 3
_THROUGHPUT_ROUNDS = 9  # on a shared host, one round can be ten points from the next
_LIMIT = 100  # FindObject's default
_TAGS_A_ROUND, _SEARCHES_A_ROUND = 10, 2
_IMPORTED = "imported/"


@dataclass
class Bench:
    folder: Path
    material: Material
    server: psutil.Process
    client: Client
    twin: Path  # a copy of the data folder, which no server changes
    seconds: float  # of the quiet tenant's idle calls

    def swarm(self, seconds: float, clients: int, *options: str) -> dict[str, Any]:
        """The load test's outcome for each kind of call."""
        command = [sys.executable, "-m", "clients.loadtest", str(self.folder), "--library", self.material.library]
        command += ["--seconds", str(seconds), "--clients", str(clients), "--json", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        return {outcome["call"]: outcome for outcome in map(json.loads, done.stdout.splitlines())}


def overhead(bench: Bench) -> bool:
    """The server does a part of a search on two cores at once, so its processor time is given too."""
    times = []
    with one_process.searches(bench.twin, bench.material.queries) as searches:
        before = cpu_seconds(bench.server)
        for query, search in list(zip(bench.material.queries, searches, strict=True)) * _ROUNDS:
            started = time.perf_counter()
            matches = bench.client.objects.find(*query).matches
            between = time.perf_counter()
            hits = search()
            times.append((between - started, time.perf_counter() - between))
            if not _agree([match.score for match in matches], hits):
                sys.exit(f"the two searches for {query} gave different answers")
        cost = (cpu_seconds(bench.server) - before) / len(times)
    served, direct = np.transpose(times)
    print(f"a search takes {milliseconds(cost)} of the server's processor time, against {milliseconds(direct.mean())}")
    added = float(np.median(served - direct))
    both = f"{milliseconds(np.median(served))} against {milliseconds(np.median(direct))}"
    return goal(f"gRPC and the gateway add {milliseconds(added)} at the median ({both})", added <= MOST_ADDED_SECONDS)


def _agree(scores: list[float], hits: list[Hit]) -> bool:
    """The gateway leaves out the query's own box, and stops at its limit."""
    least = min(scores) if len(scores) == _LIMIT else 0
    left_out = {hit.key for hit in hits if hit.score > least and hit.score not in scores}
    return len(left_out) <= 1 and set(scores) <= {hit.score for hit in hits}


def throughput(bench: Bench) -> bool:
    """The two are measured in turn, since a shared machine's speed drifts by more than the goal's margin."""
    shares, failed = [], False
    with one_process.on_each_core(bench.twin, bench.material.queries, usable_cores()) as own_cost:
        before = own_cost()
        for _ in range(_THROUGHPUT_ROUNDS):
            found, after = bench.swarm(20, 16, "--mix", "find=1")["all"], own_cost()
            cost, before = (before + after) / 2, after
            cores = usable_cores() - found["generator_cores"]
            shares.append(found["per_second"] * cost / cores)
            failed |= bool(found["errors"])
            print(f"{found['per_second']:.2f} searches a second, at {milliseconds(cost)} each on {cores:.2f} cores")
    share = statistics.median(shares)
    text = f"16 clients get {share:.0%} of the rate that this allows ({min(shares):.0%} to {max(shares):.0%} by round)"
    return goal(text, share >= LEAST_SHARE and not failed)


def beside_import(bench: Bench) -> bool:
    idle = bench.swarm(25, 1, "--mix", "find=1")["all"]
    with _importing(bench, bench.client.photos) as imported:
        busy = bench.swarm(45, 1, "--mix", "find=1")["all"]
    wait_until_quiet(bench.server)
    for photo in [each.photo_id for each in bench.client.photos.list() if each.photo_id.startswith(_IMPORTED)]:
        bench.client.photos.delete(photo)
    ratio = busy["p95_ms"] / idle["p95_ms"]
    text = f"search p95 is {busy['p95_ms']:.0f} ms while {len(imported)} photos are imported"
    return goal(
        f"{text}, {ratio:.2f} times its idle {idle['p95_ms']:.0f} ms", ratio <= MOST_SLOWING and not busy["errors"]
    )


def quiet_tenant(bench: Bench) -> bool:
    """One caller makes each kind of call in turn, alone and then while another library imports."""
    libraries = bench.client.libraries
    idle = _tenant_times(bench, bench.seconds)
    bulk = libraries.create(f"bulk-{uuid.uuid4().hex}").library_id
    with _importing(bench, bench.client.photos.in_library(bulk)) as imported:
        busy = _tenant_times(bench, 2 * bench.seconds)
    libraries.delete(bulk, force=True)
    print(f"another library imported {len(imported)} photos")
    held = []
    for kind in idle:
        before, during = (float(np.percentile(times[kind], 95)) for times in (idle, busy))
        text = f"the quiet tenant's {kind} p95 is {milliseconds(during)}, {during / before:.2f} times its idle"
        counts = f"{len(busy[kind])} and {len(idle[kind])} calls"
        held.append(goal(f"{text} {milliseconds(before)} ({counts})", during <= MOST_SLOWING * before))
    return all(held)


def _tenant_times(bench: Bench, seconds: float) -> dict[str, list[float]]:
    """Each round leaves the library as it was."""
    client, times = bench.client, defaultdict(list)

    def timed(kind: str, call: Callable[..., Any], *arguments: object) -> Any:
        started = time.perf_counter()
        answer = call(*arguments)
        times[kind].append(time.perf_counter() - started)
        return answer

    end, queries = time.monotonic() + seconds, itertools.cycle(bench.material.queries)
    for path in itertools.cycle(bench.material.files):
        file = _as_new(path)
        timed("upload", client.photos.add, file.photo_id, file.source)
        for number in range(_TAGS_A_ROUND):
            timed("tag", client.tags.create, file.photo_id, f"tag {number}")
        for query in itertools.islice(queries, _SEARCHES_A_ROUND):
            timed("search", client.objects.find, *query)
        client.photos.delete(file.photo_id)
        if time.monotonic() > end:
            break
    return times


def _as_new(path: Path) -> PhotoFile:
    """Bytes after the file's end make it new to the server."""
    return PhotoFile(name := _IMPORTED + uuid.uuid4().hex, path.read_bytes() + name.encode())


@contextmanager
def _importing(bench: Bench, photos: Photos) -> Iterator[list[str]]:
    """As fast as the server takes them."""
    files = [_as_new(path) for path in (bench.material.files * 300)[:300]]
    imported: list[str] = []
    enough = threading.Event()

    def send() -> None:
        for result in photos.add_all(files):
            imported.append(result.file.photo_id)
            if enough.is_set():
                return

    (sending := threading.Thread(target=send)).start()
    yield imported
    if not sending.is_alive():
        sys.exit("the import ended before the calls beside it did")
    enough.set()
    sending.join()


def soak(bench: Bench) -> bool:
    samples: list[int] = []
    over = threading.Event()

    def sample() -> None:
        while not over.wait(2):
            samples.append(resident_bytes(bench.server))

    threading.Thread(target=sample, daemon=True).start()
    outcomes = bench.swarm(SOAK_SECONDS, 8)
    over.set()
    _print(outcomes)
    quarters = [statistics.median(part) for part in np.array_split(samples, 4)]
    memory = ", ".join(f"{each / 1e9:.2f}" for each in quarters)
    flat = goal(f"memory by quarter of the soak is {memory} GB", quarters[3] <= (1 + MOST_GROWTH) * quarters[1])
    return goal(f"the soak's errors: {outcomes['all']['errors'] or 'none'}", not outcomes["all"]["errors"]) and flat


def overload(bench: Bench) -> bool:
    before = bench.swarm(20, 16, "--mix", "find=1")["all"]
    capacity = before["per_second"]
    flood = bench.swarm(30, 500, "--mix", "find=1", "--rate", str(5 * capacity))["all"]
    after = bench.swarm(20, 16, "--mix", "find=1")["all"]
    _print({"16 clients": before, "5 times that rate": flood, "16 clients again": after})
    shed = set(flood["errors"]) == {"RESOURCE_EXHAUSTED"} and flood["per_second"] >= LEAST_SHARE * capacity
    recovered = not after["errors"] and after["per_second"] >= LEAST_SHARE * capacity
    return goal("at 5 times its capacity it sheds load and goes on answering", shed) & goal("it recovers", recovered)


def _print(outcomes: dict[str, Any]) -> None:
    print_table(
        {
            name: {
                "answered a second": f"{each['per_second']:.2f}",
                **{f"p{n}": f"{each[f'p{n}_ms'] or 0:.0f} ms" for n in (50, 95, 99)},
                "answered": str(each["succeeded"]),
                "errors": ", ".join(f"{count} {code}" for code, count in each["errors"].items()) or "0",
            }
            for name, each in outcomes.items()
        }
    )


STEPS = {step.__name__: step for step in (overhead, throughput, beside_import, quiet_tenant, overload, soak)}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="?", help="a folder of photos, or a labelled set")
    parser.add_argument("--keep", type=Path, help="the data folder; a rerun imports nothing")
    parser.add_argument("--only", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--samples", type=int, default=120, help="how many photos to make, if none are given")
    parser.add_argument(
        "--seconds", type=float, default=60, help="of the quiet tenant's calls alone; twice as long beside"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as samples:
        folder, data = given.photos or make_photos(Path(samples), given.samples), given.keep or Path(scratch, "data")
        twin = Path(scratch, "twin")
        if {"overhead", "throughput"} & set(given.only):
            with running_stack(data) as server, connect() as client:
                client.objects.find(*prepare(client, "default", folder).queries[0])
                wait_until_quiet(server)
            shutil.copytree(data, twin)
        with running_stack(data) as server, connect() as client:
            material = prepare(client, "default", folder)
            print(f"{len(material.files)} photos, {len(material.queries)} queries, {usable_cores()} cores", flush=True)
            for query in material.queries:
                client.objects.find(*query)
            bench, held = Bench(folder, material, server, client, twin, given.seconds), []
            for name in given.only:
                wait_until_quiet(server)
                held.append(STEPS[name](bench))
                sys.stdout.flush()
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
