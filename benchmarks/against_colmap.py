"""Query time and photo mAP of COLMAP's visual index, one geometric pass, and the whole search through the gateway.

It exits with 1 if a goal is missed.
"""

import argparse
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.colmap_index import learn_vocabulary, query_colmap
from benchmarks.geometric_pass import one_pass
from benchmarks.object_sets import Question, photo_map, read_questions
from benchmarks.pictures import describe, read_features
from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import cpu_seconds, running_stack, tagweave, wait_until_quiet
from benchmarks.timing import Run, timed
from tagweave.cli.connection import connect
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.index.storage.files import IndexFiles
from tagweave.index.storage.shard import Shard
from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs

MOST_FOR_A_PASS, MOST_FOR_A_SEARCH = 1, 5  # times COLMAP's query


def query_gateway(photos: Path, questions: Sequence[Question], data: Path) -> Run:
    """Import what the data folder lacks, then search with the default limit."""
    with running_stack(data) as server:
        tagweave("import", photos)
        with connect() as client:

            def find(question: Question) -> list[str]:
                # The least score only cuts the answer short, which would lower its mAP and save no work.
                found = client.objects.find(question.photo, question.box, min_score=0)
                return [match.photo_id for match in found.matches]

            find(questions[0])
            wait_until_quiet(server)
            return timed(map(find, questions), lambda: cpu_seconds(server) + time.thread_time())


def read_catalog(settings: Settings) -> tuple[str, dict[str, StoredImage], dict[int, list[str]]]:
    """The library's uid, each photo's picture, and the photos of each key. The API tells none of them."""
    with closing(sqlite3.connect(f"{settings.catalog_file.as_uri()}?mode=ro", uri=True)) as catalog:
        (uid,) = catalog.execute(
            "SELECT uid FROM libraries WHERE library_id = ?", [ClientSettings().library]
        ).fetchone()
        rows = catalog.execute(
            "SELECT photo_id, key, folder, width, height FROM photos JOIN contents USING (library, folder)"
            " WHERE library = ? ORDER BY photo_id",
            [uid],
        ).fetchall()
    names: dict[int, list[str]] = {}
    for photo, key, *_ in rows:
        names.setdefault(key, []).append(photo)
    return uid, {photo: StoredImage(*image) for photo, _, *image in rows}, names


def measure(folder: Path, questions: Sequence[Question], data: Path) -> dict[str, Run]:
    os.environ["TAGWEAVE_WORKERS"] = "1"
    whole = query_gateway(folder / "photos", questions, data)

    settings = Settings()
    uid, images, names = read_catalog(settings)
    blobs = Blobs(settings.blobs_folder)
    read = partial(read_features, blobs)
    regions = [describe(blobs, images[question.photo], question.box) for question in questions]
    generation = IndexFiles(settings.index_folder / uid, Shard()).load()[0]

    def ranking(question: Question, region: LocalFeatures) -> list[str]:
        return [name for hit in one_pass(generation, read, region, question.box) for name in names[hit.key]]

    ranking(questions[0], regions[0])
    ours = timed(map(ranking, questions, regions))

    photos = {name: read(image) for name, image in images.items()}
    print(f"{folder.name}: {len(photos)} photos, {len(questions)} queries, one thread", flush=True)
    colmap = query_colmap(photos, regions, learn_vocabulary(photos, data / "colmap"))
    return {"COLMAP": colmap, "one pass": ours, "whole search": whole}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with photos/, queries.csv and truth.csv")
    parser.add_argument("--keep", type=Path, help="this set's data folder; a rerun imports and learns nothing")
    parser.add_argument("--most", type=float, default=MOST_FOR_A_SEARCH, help="the whole search's goal, in queries")
    arguments = parser.parse_args()
    questions = read_questions(arguments.set)
    with tempfile.TemporaryDirectory() as scratch:
        runs = measure(arguments.set, questions, arguments.keep or Path(scratch))
    print_table(
        {
            name: {
                "mean": milliseconds(run.mean),
                "mean CPU": milliseconds(run.mean_cpu),
                "p50": milliseconds(run.percentile(50)),
                "p95": milliseconds(run.percentile(95)),
                "photo mAP": f"{photo_map(questions, run.rankings):.3f}",
            }
            for name, run in runs.items()
        }
    )
    held = []
    for name, most in ("one pass", MOST_FOR_A_PASS), ("whole search", arguments.most):
        clock, cpu = runs[name].mean / runs["COLMAP"].mean, runs[name].mean_cpu / runs["COLMAP"].mean_cpu
        text = f"{name} takes {clock:.2f} times COLMAP's time, and {cpu:.2f} times its CPU (at most {most:g})"
        held.append(goal(text, max(clock, cpu) <= most))
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
