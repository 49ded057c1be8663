"""Work on a few photos costs the same in a large library as in a small one. Cost is SQLite's count of its own steps."""

from contextlib import closing

import pytest

from tagweave.domain.box import Box
from tagweave.domain.tag_history import LIVE_STATES, Action, Event, Source, State
from tagweave.gateway import photo_writes, tagging
from tagweave.store.catalog import boxes, contents, garbage, libraries, photos, taggings
from tagweave.store.catalog.database import Catalog, Page

OWNER, BOX, CLAIM = {"owner": "me"}, Box(0, 0, 9, 9), Event(Action.SUGGESTED, "", Source.PROPAGATED, 0.5, "first")


def add(tx, number):
    name = f"{number:05}"
    garbage.reserve(tx.db, name)
    content = contents.add(tx, contents.NewContent(name, True, name, 99, 99, 1, name, None, None, None))
    photo_writes.store(tx, photo_writes.NewPhoto(name, OWNER, ["trip"], False), content)
    return tagging.tag_by_machine(tx, name, BOX, "cup", CLAIM, dry_run=False)


WORK = {
    "add": lambda tx: add(tx, 99999),
    "details": lambda tx: photos.details(tx, [f"{n:05}" for n in range(30)]),
    "by key": lambda tx: photos.ids_by_key(tx, range(30), {}),
    "by key and label": lambda tx: photos.ids_by_key(tx, range(30), OWNER),
    "page of photos": lambda tx: photos.search(tx, Page(10, ["00005"]), {}, "", []),
    "page by label": lambda tx: photos.search(tx, Page(10, ["00005"]), OWNER, "", []),
    "page by rare label": lambda tx: photos.search(tx, Page(10), {"owner": "nobody"}, "", []),
    "page of an album": lambda tx: photos.search(tx, Page(10, ["00005"]), {}, "trip", []),
    "page by rare tag": lambda tx: photos.search(tx, Page(10), {}, "", ["mug"]),
    "page of boxes": lambda tx: boxes.listed(tx, Page(10), ""),
    "page of tags": lambda tx: taggings.listed(tx, Page(10), taggings.Filter(LIVE_STATES, {}), best_first=False),
    "one photo's tags": lambda tx: taggings.listed(
        tx, Page(10), taggings.Filter(LIVE_STATES, OWNER, "00003"), best_first=False
    ),
    "review queue": lambda tx: taggings.listed(tx, Page(10), taggings.Filter([State.SUGGESTED], {}), best_first=True),
    "undo": lambda tx: [tagging.withdraw(tx, row, "first", "") for row in taggings.claimed_by(tx, "first", Page(5))],
    "delete": lambda tx: photos.delete(tx, photos.get(tx, "00001")),
}


def costs_among(count, file):
    with closing(Catalog(file)) as catalog:
        with catalog.changing() as db:
            libraries.create(db, "one")
        with catalog.writing("one") as tx:
            for number in range(count):
                add(tx, number)
    costs = dict.fromkeys(WORK, 0)
    with closing(Catalog(file)) as catalog, catalog.writing("one") as tx:
        for name, work in WORK.items():
            steps = []
            tx.db.connection.set_progress_handler(lambda steps=steps: steps.append(None), 1)
            work(tx)
            costs[name] = len(steps)
    return costs


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    return [costs_among(count, tmp_path_factory.mktemp("planning") / "catalog") for count in (40, 400)]


@pytest.mark.parametrize("work", WORK)
def test_cost_does_not_grow_with_the_library(costs, work):
    small, large = costs
    assert 0 < large[work] < 1.3 * small[work]
