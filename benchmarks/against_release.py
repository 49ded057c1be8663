"""The processor time and disk that a phone photo costs, beside release 0.1.0, and the small objects that each finds.

It needs the project's git history, and exits with 1 if a goal is missed.
"""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.phone_photos import SIDES, Planted, write_phone_photos
from benchmarks.report import goal, print_table
from benchmarks.stack import TAGWEAVE, cpu_seconds, running_stack, tagweave, wait_until_quiet
from tagweave.domain.vision.box import Box
from tagweave.interchange.folders import list_photos

RELEASE, PHOTOS = "32d9c3c", 31
MOST_TIME, MOST_DISK = 0.8, 0.5  # of the release's

_ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Import:
    seconds: float  # of the processor, for each photo: the command's and the server's, until that is quiet
    bytes: float
    found: list[Planted]


def measure(source: Path, photos: Path, planted: Sequence[Planted]) -> Import:
    """With the code in the checkout at `source`."""

    def stored() -> int:
        return sum(path.stat().st_size for path in Path(data).rglob("*") if path.is_file())

    def used() -> float:
        return cpu_seconds(server) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    paths = os.pathsep.join(str(source / part) for part in ("services", "clients/python"))
    with patch.dict(os.environ, PYTHONPATH=paths), tempfile.TemporaryDirectory() as data:
        with running_stack(Path(data)) as server:
            wait_until_quiet(server)
            before = used()
            tagweave("import", photos)
            wait_until_quiet(server)
            seconds, (query, *copies) = used() - before, planted
            lines = subprocess.check_output([TAGWEAVE, "find", query.photo, "--box", str(query.box), "--json"])
        size = stored()
    matches = [(each["photo"], Box(*each["box"])) for each in map(json.loads, lines.splitlines())]
    found = [
        each for each in copies if any(photo == each.photo and box.is_same_object(each.box) for photo, box in matches)
    ]
    return Import(seconds / len(planted), size / len(planted), found)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="?", help="a folder of photos to make the mosaics of")
    parser.add_argument("--work", type=Path, default=Path("build/release"), help="keeps the release's code, compiled")
    asked = parser.parse_args()
    if not (release := asked.work.resolve()).exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "services", "clients"], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
    with tempfile.TemporaryDirectory() as folder:
        sources = list(list_photos(asked.photos).photos.values()) if asked.photos else []
        planted = write_phone_photos(Path(folder), PHOTOS, sources)
        then, now = (measure(source, Path(folder), planted) for source in (release, _ROOT))

    def column(run: Import) -> dict[str, str]:
        found = {
            f"copies of {side} px found": f"{sum(each.side == side for each in run.found)} of {PHOTOS // len(SIDES)}"
            for side in SIDES
        }
        return {"processor time": f"{run.seconds:.2f} s", "disk": f"{run.bytes / 1e6:.2f} MB", **found}

    print_table({"0.1.0": column(then), "now": column(now)})
    time, disk = now.seconds / then.seconds, now.bytes / then.bytes
    held = [
        goal(f"import takes {time:.2f} of the release's processor time (at most {MOST_TIME})", time <= MOST_TIME),
        goal(f"a photo takes {disk:.2f} of the release's disk (at most {MOST_DISK})", disk <= MOST_DISK),
        goal("as many small objects are found as by the release", len(now.found) >= len(then.found)),
    ]
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
