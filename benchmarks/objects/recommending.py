"""Recommend against find on the same boxes, in processor time of all services, as more and more photos are tagged.

First a person has tagged one box of each object. Then every photo has a tag on something else, and then on its objects
too, half of them by the machine. Last, 100,000 more photos have a tagged box. Those are generated rows with no picture,
which the index does not hold. A box is tagged before each call, as a person would.
It exits with 1 if a goal is missed.
"""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.objects.served_set import ServedSet, served_set
from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import wait_until_quiet
from benchmarks.word_search import rows_for
from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.vision.box import Box
from tagweave.evaluation.labels import Label, Query
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import photos, recent_changes, schema
from tagweave.v1.objects_pb2 import RecommendTagsResponse

GENERATED = 100_000
_QUERIES = 36
_ROWS_AT_ONCE = 5000
_SPARE_BOX = Box(0, 0, 4, 4)


@dataclass(frozen=True)
class Costs:
    """Means, in seconds, of find and then of recommend."""

    cpu: Sequence[float]
    clock: Sequence[float]
    first: float  # of the first recommendation, by the clock
    right: int  # boxes whose own tag came first
    guessed: int  # boxes with no tagged copy, whose answer is a guess


def tag(served: ServedSet, labels: Iterable[Label | Query], *, by_person: bool) -> None:
    with served.catalog.writing(served.library_id) as tx:
        for each in labels:
            photo = photos.get(tx, each.photo)
            box = each.box or Box(0, 0, photo.width, photo.height)
            if by_person:
                tagging.tag_by_person(tx, each.photo, tagging.box_for_person(tx, each.photo, box), each.object, "")
            else:
                claim = Event(Action.TAGGED, "", Source.PROPAGATED, 0.95)
                tagging.tag_by_machine(tx, each.photo, box, each.object, claim, dry_run=False)


def _generated_rows(key: int) -> dict[str, dict[str, Any]]:
    rows = rows_for(key, "generated")
    box = {"box_id": str(key), "photo_id": rows["photos"]["photo_id"], "by_person": bool(key % 2)}
    rows["boxes"] = box | _SPARE_BOX._asdict() | {"shown": True, "create_time": 0}
    rows["taggings"] |= box
    return {table: rows[table] for table in ("contents", "photos", "boxes", "taggings")}


def generate(served: ServedSet) -> None:
    with served.catalog.writing(served.library_id) as tx:
        first, uid = tx.library.last_key + 1, tx.library.uid
        for start in range(first, first + GENERATED, _ROWS_AT_ONCE):
            rows = [_generated_rows(key) for key in range(start, start + _ROWS_AT_ONCE)]
            for table in rows[0]:
                tx.db.execute(schema.metadata.tables[table].insert(), [{"library": uid} | row[table] for row in rows])
        tx.library.last_key += GENERATED
        tx.log_all("library", [served.library_id] * (recent_changes.MOST + 1))  # so the gateway reads them all


def measure(served: ServedSet, queries: Sequence[Query], spare: str) -> Costs:
    """The second of two calls finds more in the caches, so each goes first in turn."""
    objects, spent, right, guessed = served.client.objects, np.zeros((2, 2)), 0, 0
    objects.find(queries[0].photo, queries[0].box)
    wait_until_quiet(served.server)
    started = time.perf_counter()
    objects.recommend(queries[0].photo, queries[0].box)
    first = time.perf_counter() - started
    for number, query in enumerate(queries):
        served.client.tags.create(spare, f"spare {time.time_ns()}", _SPARE_BOX)
        for which in (number % 2, 1 - number % 2):
            before = served.cpu_seconds(), time.perf_counter()
            answer = (objects.find, objects.recommend)[which](query.photo, query.box)
            ended = time.perf_counter()
            spent[which] += np.subtract((served.cpu_seconds(), ended), before)
            if isinstance(answer, RecommendTagsResponse):
                right += [each.tag for each in answer.recommendations[:1]] == [query.object]
                guessed += not answer.recommendations
    cpu, clock = (spent.T / len(queries)).tolist()
    return Costs(cpu, clock, first, right, guessed)


def main() -> bool:
    with served_set(__doc__) as served:
        truth, seeds = served.labels.truth, {query.object: query for query in served.labels.queries}
        again = [query for query in served.labels.queries if query != seeds[query.object]]
        boxed = (Query(each.photo, each.object, each.box) for each in truth if each.box and each.object in seeds)
        queries = (again or [each for each in boxed if each.photo != seeds[each.object].photo])[:_QUERIES]
        if not queries:
            raise SystemExit("the set needs a second box of an object")
        spare, runs = next(iter(seeds.values())).photo, {}
        tag(served, seeds.values(), by_person=True)
        runs["one box of each object"] = measure(served, queries, spare)
        halves = {photo: number % 2 for number, photo in enumerate(sorted(served.labels.photos))}
        elsewhere = [Label(photo, "something else", _SPARE_BOX) for photo in halves]
        for name, labels in ("something else on every photo", elsewhere), ("every copy", truth):
            for half in (0, 1):
                tag(served, (each for each in labels if halves[each.photo] == half), by_person=bool(half))
            runs[name] = measure(served, queries, spare)
        generate(served)
        runs[f"{GENERATED:,} more photos"] = measure(served, queries, spare)
    print_table(
        {
            name: {
                "find, processor time": milliseconds(run.cpu[0]),
                "recommend, processor time": milliseconds(run.cpu[1]),
                "find, by the clock": milliseconds(run.clock[0]),
                "recommend, by the clock": milliseconds(run.clock[1]),
                "the first recommendation": milliseconds(run.first),
                "the right tag comes first": f"{run.right} of {len(queries)}",
                "no tagged copy is found": str(run.guessed),
            }
            for name, run in runs.items()
        }
    )
    ratios = {name: run.cpu[1] / run.cpu[0] for name, run in runs.items()}
    held = [
        goal(f"with {name} tagged, recommend takes {times:.2f} times as long as find (at most 1)", times <= 1)
        for name, times in ratios.items()
    ]
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
