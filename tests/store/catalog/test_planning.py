"""Work on a few photos costs the same in a large library as in a small one. Cost is SQLite's count of its own steps."""

from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, State
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.alignment import Comparisons
from tagweave.gateway.photos import deletion, photo_writes
from tagweave.gateway.tags import bars, merging, predictions, tagging
from tagweave.store.catalog import (
    album_order,
    boxes,
    contents,
    example_files,
    examples,
    garbage,
    groups,
    inbox,
    libraries,
    missing,
    object_searches,
    operations,
    photos,
    prediction_states,
    reviews,
    schema,
    shares,
    standing_objects,
    taggings,
    tags,
    vocabulary,
)
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Catalog, Page
from tagweave.store.catalog.parameters import MergeParameters, PropagationParameters
from tagweave.store.catalog.schema import CREDIT_FIELDS
from tagweave.store.catalog.word_search import WordSearch

OWNER, BOX, CLAIM = {"owner": "me"}, Box(0, 0, 9, 9), Event(Action.SUGGESTED, "me", Source.PROPAGATED, 0.5, "first")


def add(tx, number):
    name = f"{number:05}"
    garbage.reserve(tx.db, name)
    content = contents.add(tx, contents.NewContent(name, True, name, 99, 99, 1, name, None, None, None))
    photo_writes.store(tx, photo_writes.NewPhoto(name, OWNER, ["trip"], False), content, Comparisons(None))
    credit = dict.fromkeys(CREDIT_FIELDS, name)
    groups.put_photo(tx, f"group {number // 20}", content.folder, [name], raw=True, credit=credit)
    vocabulary.override(tx, name, vocabulary.KEEP)
    return tagging.tag_by_machine(tx, name, BOX, "cup", CLAIM, dry_run=False)


def stand(tx, count):
    """One object with every match, of which three are accepted and one rejected. Other tags are reviewed too."""
    row, operation = standing_objects.create(tx, "cup", {}), operations.create(tx, "me", PropagationParameters())
    standing_objects.keep(tx, row, operation, tx.library.arrival_number - 20)
    for number in range(count):
        [match] = taggings.on_photo(tx, f"{number:05}")
        examples.link(tx, row.object_id, match.tagging_id, 0.5)
        if 20 <= number < 24:
            tagging.review(tx, match.tagging_id, "you", accept=number > 20)
        if number % 8 == 0:
            other = tagging.tag_by_person(tx, match.photo_id, None, "day", "them")
            tagging.review(tx, other.tagging_id, "you", accept=True)


def the_object(tx):
    return standing_objects.listed(tx, Page(1), ["active"], "")[0].object_id


def a_match(tx):
    return taggings.on_photo(tx, "00030")[0].tagging_id


def queue(states=(State.SUGGESTED,), *, best_first=True, after_id="8", **wanted):
    """A first page, and a later one. Ids are random, so a filter that leaves few rows needs one after them all."""
    later = [0.5, after_id] if best_first else ["00010", 0, ""]
    return lambda tx: [
        inbox.listed(tx, Page(1, after), inbox.Filter(states, **wanted), best_first=best_first)
        for after in (None, later)
    ]


WORK = {
    "examples": examples.by_object,
    "one object's examples": lambda tx: (examples.by_object(tx, the_object(tx)), examples.count(tx, the_object(tx))),
    "rejections": examples.rejections_by_tag,
    "one tag's rejections": lambda tx: examples.rejections_by_tag(tx, "cup"),
    "object of a tagging": lambda tx: examples.object_shown_by(tx, a_match(tx), {}),
    "object of a propagation": lambda tx: examples.object_matched_by(tx, "other", {}),
    "listed examples": lambda tx: examples.listed(tx, Page(5), the_object(tx), {}),
    "other tags' examples": lambda tx: examples.of_other_tags(tx, "day", {}),
    "example files": example_files.keys_of_no_photo,
    "libraries due": lambda tx: object_searches.libraries_due(tx.db),
    "link matches": lambda tx: examples.link_matches(tx, the_object(tx), "other"),
    "libraries behind": lambda tx: standing_objects.libraries_behind(tx.db, sql.true()),
    "arrivals": lambda tx: standing_objects.arrivals_after(tx, 20, 10),
    "unseen": lambda tx: standing_objects.unseen_count(tx, tx.library.change_number),
    "review": lambda tx: tagging.review(tx, a_match(tx), "you", accept=True),
    "trust": lambda tx: reviews.trust_of(tx, "me"),
    "add": lambda tx: add(tx, 99999),
    "details": lambda tx: photos.details(tx, [f"{n:05}" for n in range(30)]),
    "by key": lambda tx: photos.ids_by_key(tx, range(30), {}),
    "by key and label": lambda tx: photos.ids_by_key(tx, range(30), OWNER),
    "page of photos": lambda tx: photos.search(tx, Page(10, ["00005"]), {}, "", []),
    "page by label": lambda tx: photos.search(tx, Page(10, ["00005"]), OWNER, "", []),
    "page by rare label": lambda tx: photos.search(tx, Page(10), {"owner": "nobody"}, "", []),
    "page of an album": lambda tx: photos.search(tx, Page(10, ["00005"]), {}, "trip", []),
    "page by rare tag": lambda tx: photos.search(tx, Page(10), {}, "", ["mug"]),
    "page without missing photos": lambda tx: photos.search(tx, Page(10), {}, "", [], are_missing=False),
    "page of missing photos": lambda tx: photos.search(tx, Page(10), {}, "", [], are_missing=True),
    "keys of missing photos": missing.keys,
    "page of boxes": lambda tx: boxes.listed(tx, Page(10), ""),
    "page of tags": lambda tx: inbox.listed(tx, Page(10), inbox.Filter(LIVE_STATES, {}), best_first=False),
    "one photo's tags": lambda tx: inbox.listed(
        tx, Page(10), inbox.Filter(LIVE_STATES, OWNER, "00003"), best_first=False
    ),
    "review queue": lambda tx: inbox.listed(tx, Page(10), inbox.Filter([State.SUGGESTED], {}), best_first=True),
    "latest reviews": lambda tx: inbox.latest_reviewed(tx, Page(10), inbox.Filter(LIVE_STATES)),
    "named tags": lambda tx: inbox.listed(
        tx, Page(10), inbox.Filter(list(State), tagging_ids=[a_match(tx)]), best_first=False
    ),
    "queue of two states": queue(LIVE_STATES, after_id="g"),
    "queue by tag": queue(identity="cup"),
    "queue by rare tag": queue(identity="day"),
    "queue by user": queue(user="me"),
    "queue by rare user": queue(user="them"),
    "queue by source": queue(source=Source.PROPAGATED),
    "queue by rare source": queue(source=Source.PREDICTED),
    "queue by score": queue(min_score=0.2, max_score=0.7),
    "queue by rare score": queue(min_score=0.6),
    "queue by operation": queue(operation_id="first"),
    "queue by rare operation": queue(operation_id="other"),
    "queue by album and label": queue(album_id="trip", labels=OWNER),
    "queue by rare album": queue(album_id="other"),
    "queue of one photo": queue(after_id="g", photo_id="00003", source=Source.PROPAGATED, user="me", min_score=0.1),
    "tags by score in order of photo": queue(LIVE_STATES, best_first=False, min_score=0.2, max_score=0.7),
    "tags of an album in order of photo": queue(LIVE_STATES, best_first=False, album_id="trip"),
    "a tag's counts": lambda tx: tags.listed(tx, Page(1, ["c"]), tags.Filter("cu"), most_used_first=False),
    "tags that hold a word": lambda tx: WordSearch(tx, ["rare"]).page(tx, Page(10), [], by_tags=True),
    "a batch of a merge": lambda tx: merging.merge_on(
        tx,
        taggings.photos_with(tx, "cup", State.SUGGESTED, Page(3, ["00032"])),
        "cup",
        tags.intern(tx, "beaker"),
        operations.create(tx, "me", MergeParameters(["cup"], "beaker")),
    ),
    "page to undo": lambda tx: taggings.claimed_by(tx, "first", Page(5)),
    # Not that page's rows: random ids choose them, and a reviewed one costs less. The last two of these are reviewed.
    "undo": lambda tx: [tagging.withdraw(tx, taggings.on_photo(tx, f"{n:05}")[0], "first", "") for n in range(17, 22)],
    "predict": lambda tx: predictions.store(tx, "00031", {"sky": 0.9}, replace(CLAIM, source=Source.PREDICTED)),
    "queue without automatic predictions": queue(automatic=False),
    "questions": lambda tx: inbox.nearest(tx, inbox.Filter([State.SUGGESTED], source=Source.PROPAGATED), 0.5, 5),
    "bars": lambda tx: bars.raised_bars(tx, Audience()),
    "photos to predict": lambda tx: prediction_states.photo_changes(tx, 20, 5),
    "reviews to learn": lambda tx: prediction_states.people_have_taught(tx, 20, 60),
    "photos to renew": lambda tx: [album_order.next_photos(tx, [album, "00005"], 5) for album in ("", "trip")],
    "neighbours": lambda tx: [album_order.neighbours(tx, album, ["00020"], 5) for album in ("", "trip")],
    "serving model": lambda tx: shares.serving_model(tx, "embedding"),
    "page of groups": lambda tx: groups.listed(tx, Page(1)),
    "page of group photos": lambda tx: groups.listed_photos(tx, Page(10, ["group 0", "00005"]), "", []),
    "page of one group's photos": lambda tx: groups.listed_photos(tx, Page(10), "group 1", []),
    "group photos by url": lambda tx: groups.listed_photos(tx, Page(10), "", ["00003", "00033", "none"]),
    "page of vocabulary": lambda tx: vocabulary.listed(tx, Page(10, [0, "00020"]), None),
    "delete": lambda tx: deletion.delete_photo(tx, photos.get(tx, "00001")),
}


def costs_among(count, file):
    with closing(Catalog(file)) as catalog:
        with catalog.changing() as db:
            libraries.create(db, "one")
        with catalog.writing("one") as tx:
            for number in range(count):
                add(tx, number)
            stand(tx, count)
            tagging.tag_by_person(tx, "00033", None, "rare", "them")
            missing.mark(tx, "00037")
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


@pytest.mark.parametrize("catalog_location", ["sqlite"], indirect=True)
def test_no_librarys_rows_are_found_or_deleted_by_reading_all_the_others(catalog):
    tables = [table.name for table in schema.metadata.sorted_tables if "library" in table.c]
    statements = [f"{verb} FROM {table} WHERE library = 'a'" for table in tables for verb in ("SELECT *", "DELETE")]
    with catalog.snapshot() as db:
        for statement in (*statements, "DELETE FROM libraries WHERE uid = 'a'"):
            steps = [row.detail for row in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}")]
            assert [step for step in steps if step.startswith("SCAN")] == [], statement
