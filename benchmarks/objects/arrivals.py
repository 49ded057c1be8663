"""What a new photo costs with 1,000 standing objects against 10, in processor time of all services.

Ten objects are the set's, and two other photos of each are uploaded one by one. The other 990 are random boxes on the
photos that show none of the ten. All are written to the catalog directly, with one example each. The photos are also
uploaded with no object standing, which tells the objects' share. It exits with 1 if a goal is missed.
"""

import random
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from benchmarks.objects.served_set import ServedSet, served_set
from benchmarks.report import goal, milliseconds, print_table
from benchmarks.stack import wait_until_quiet
from tagweave.detector.exemplars.cache import CacheOptions
from tagweave.domain.tags.history import LIVE_STATES, Source, State
from tagweave.domain.vision.box import Box
from tagweave.evaluation.labels import Query
from tagweave.gateway.objects import propagation
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import operations, photos, taggings

FEW, MANY = 10, 1000
MOST_GROWTH = 2
_PHOTOS_AN_OBJECT = 2
_AFTER_A_PAUSE = 2
_CACHES = CacheOptions()
_PAUSE_SECONDS = _CACHES.array_idle_seconds + _CACHES.sweep_seconds + 2  # the detector's caches are then empty


@dataclass(frozen=True)
class Arrivals:
    seconds: float  # for a photo
    tags: dict[tuple[str, str], bool]  # by photo and tag: whether it was accepted


def stand(served: ServedSet, seeds: Iterable[Query]) -> None:
    """As a propagation that has found nothing leaves them."""
    with served.catalog.writing(served.library_id) as tx:
        for seed in seeds:
            tagging.tag_by_person(tx, seed.photo, tagging.box_for_person(tx, seed.photo, seed.box), seed.object, "")
            terms = propagation.Terms({}, "", dry_run=False, once=False)
            operation = propagation.start(tx, photos.get(tx, seed.photo), seed.box, seed.object, terms)
            progress = {"object_id": propagation.leave_standing(tx, operation)}
            operations.change(tx, operation.operation_id, state=operations.SUCCEEDED, progress=progress)
    served.client.standing_objects.wait()


def borrowed(served: ServedSet, names: Sequence[str], count: int) -> Iterator[Query]:
    chance = random.Random(0)
    with served.catalog.reading(served.library_id) as tx:
        rows = [photos.get(tx, name) for name in names]
    for number, photo in enumerate(islice(cycle(rows), count)):
        width, height = chance.uniform(0.2, 0.5), chance.uniform(0.2, 0.5)
        x, y = chance.uniform(0, 1 - width), chance.uniform(0, 1 - height)
        box = Box(x, y, x + width, y + height).scaled(photo.width, photo.height)
        yield Query(photo.photo_id, f"borrowed {number}", box, "")


def upload(served: ServedSet, names: Sequence[str], pause: float = 0) -> Arrivals:
    """The photos are deleted first, with all that is derived from them. The time runs until the server is quiet."""
    for name in names:
        served.client.photos.delete(name)
    wait_until_quiet(served.server)
    seconds = 0.0
    for some in [[name] for name in names] if pause else [names]:
        time.sleep(pause)
        before = served.cpu_seconds()
        for name in some:
            served.client.photos.add(name, served.labels.photos[name])
            served.client.standing_objects.wait(arrivals_only=True)
        wait_until_quiet(served.server)
        seconds += served.cpu_seconds() - before
    with served.catalog.reading(served.library_id) as tx:
        rows = [row for name in names for row in taggings.on_photo(tx, name) if row.source == Source.PROPAGATED]
    live = sorted((row for row in rows if row.state in LIVE_STATES), key=lambda row: row.state == State.ACCEPTED)
    return Arrivals(seconds / len(names), {(row.photo_id, row.tag): row.state == State.ACCEPTED for row in live})


def main() -> bool:
    with served_set(__doc__) as served:
        seeds = list({query.object: query for query in served.labels.queries}.values())[:FEW]
        truth = {(label.photo, label.object) for label in served.labels.truth}
        shown = [sorted(photo for photo, name in truth if name == seed.object) for seed in seeds]
        unseen = ([name for name in some if all(name != seed.photo for seed in seeds)] for some in shown)
        new = list(dict.fromkeys(name for some in unseen for name in some[:_PHOTOS_AN_OBJECT]))
        others = sorted(set(served.labels.photos).difference(*shown))
        if not others:
            raise SystemExit(f"the set needs photos that show none of its first {FEW} objects")
        bare = upload(served, new)
        runs, paused = {}, {}
        for count, added in (FEW, seeds), (MANY, list(borrowed(served, others, MANY - len(seeds)))):
            stand(served, added)
            upload(served, new[:1])  # the first photo has each new example embedded, once for all
            print(f"uploading {len(new)} photos among {count} objects", flush=True)
            runs[count], paused[count] = upload(served, new), upload(served, new[:_AFTER_A_PAUSE], _PAUSE_SECONDS)
    print_table(
        {
            f"{count} objects": {
                "a photo": milliseconds(run.seconds),
                "the objects' share of that": milliseconds(run.seconds - bare.seconds),
                "a photo after a pause": milliseconds(paused[count].seconds),
                "true tags": str(len(run.tags.keys() & truth)),
                "true tags accepted": str(sum(run.tags[each] for each in run.tags.keys() & truth)),
                "other tags": str(len(run.tags.keys() - truth)),
                "other tags accepted": str(sum(run.tags[each] for each in run.tags.keys() - truth)),
            }
            for count, run in runs.items()
        }
    )
    few, many = runs[FEW], runs[MANY]
    growth = {
        "a new photo": many.seconds / few.seconds,
        "one after a pause": paused[MANY].seconds / paused[FEW].seconds,
    }
    held = [
        goal(f"{what} costs {times:.2f} times as much (at most {MOST_GROWTH})", times <= MOST_GROWTH)
        for what, times in growth.items()
    ]
    lost = sorted(each for each in few.tags.keys() & truth if many.tags.get(each, -1) < few.tags[each])
    return all([*held, goal(f"the same true tags arrive, but for {lost or 'none'}", not lost)])


if __name__ == "__main__":
    sys.exit(not main())
