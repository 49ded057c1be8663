"""Renaming, merging and blocking whole tags, on a real catalog, with taggings made to order."""

import random
import threading
from collections import Counter

import pytest

from tagweave.domain.errors import AlreadyExists, FailedPrecondition, NotFound
from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, backers
from tagweave.gateway.objects import propagation
from tagweave.gateway.operations.runner import Job, LeaseLost
from tagweave.gateway.photos import deletion
from tagweave.gateway.tags import predictions, retagging, tagging, undo
from tagweave.store.catalog import (
    aliases,
    examples,
    garbage,
    groups,
    inbox,
    libraries,
    operations,
    photos,
    requests,
    reviews,
    schema,
    standing_objects,
    taggings,
    tags,
    users,
    vocabulary,
    word_search,
)
from tagweave.store.catalog.database import Page, now
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.v1.tags_pb2 import Tagging
from tests.support.catalog_scan import columns_holding
from tests.support.retagging import (
    BOX,
    FAR,
    INSIDE,
    add,
    counts,
    five_photos_in_small_batches,
    job_of,
    machine,
    make,
    merge,
    person,
    rules_only,
    run,
    standing,
    worded,
)


@pytest.fixture(autouse=True)
def five_photos(catalog, monkeypatch):
    five_photos_in_small_batches(catalog, monkeypatch)


def test_a_renamed_tagging_keeps_its_id_and_history_and_is_in_the_change_feed(catalog):
    with catalog.writing("one") as tx:
        ids = [person(tx, "Pup", photo).tagging_id for photo in "pqrst"]
    before = tx.library.change_number
    job = run(catalog, retagging.start_renaming, "pup", "Dog")
    assert (job.progress["renamed_count"], job.steps_done, job.steps_total) == (5, 5, 5)
    with catalog.reading("one") as tx:
        assert {taggings.get(tx, name).tag for name in ids} == {"Dog"}
        history = [(event.action, event.user) for event in taggings.events(tx, ids[0])]
        assert history == [("tagged", "ann"), ("renamed", "admin")]
        assert tags.spellings(tx) == {"dog": "Dog"}
        feed = libraries.changes_after(tx, before, 100)
    assert [row.number for row in feed] == list(range(before + 1, tx.library.change_number + 1))
    assert {(row.resource, row.resource_id, row.deleted) for row in feed} == {
        ("tag", "Pup", True),
        ("tag_alias", "Pup", False),
        ("tag", "Dog", False),
        *(("tagging", i, False) for i in ids),
    }


@rules_only
def test_renaming_refuses_a_name_in_use_an_unknown_tag_and_a_tag_that_is_being_merged(catalog):
    with catalog.writing("one") as tx:
        person(tx, "pup"), person(tx, "dog")
    with pytest.raises(AlreadyExists, match="merge"):
        run(catalog, retagging.start_renaming, "pup", "DOG")
    with pytest.raises(NotFound, match="'cat'"):
        run(catalog, retagging.start_renaming, "cat", "lion")
    run(catalog, retagging.start_renaming, "dog", "Dog")
    assert [row[1] for row in standing(catalog)] == ["pup", "Dog"]
    job_of(catalog, retagging.start_merging, ["pup"], "dog")
    with pytest.raises(FailedPrecondition, match="still merging"):
        run(catalog, retagging.start_renaming, "dog", "hound")


@rules_only
@pytest.mark.parametrize(
    ("one", "other", "result"),
    [
        ("suggested", "suggested", ("suggested", "machine")),
        ("certain", "suggested", ("accepted", "machine")),
        ("written", "certain", ("accepted", "person")),
        ("accepted", "suggested", ("accepted", "person")),
        ("accepted", "rejected", ("accepted", "person")),
        ("written", "deleted", ("accepted", "person")),
        ("written", "taken off", ("accepted", "person")),
        ("rejected", "certain", ("rejected", "person")),
        ("deleted", "certain", None),
        ("written and rejected", "rejected", ("rejected", "person")),
        ("taken off", "suggested", ("suggested", "machine")),
    ],
)
def test_two_on_one_box_become_one_whichever_name_stays(catalog, one, other, result):
    with catalog.writing("one") as tx:
        for photo, (first, second) in {"p": (one, other), "q": (other, one)}.items():
            tagging.box_for_person(tx, photo, BOX)
            make(tx, "pup", first, photo), make(tx, "dog", second, photo)
        trust = reviews.trust_of(tx, "ann"), reviews.trust_of(tx, "bob")
    merge(catalog, "pup", "dog")
    assert standing(catalog) == [(photo, "dog", *result) for photo in "pq" if result]
    with catalog.reading("one") as tx:
        assert (reviews.trust_of(tx, "ann"), reviews.trust_of(tx, "bob")) == trust


@rules_only
def test_whoever_vouched_for_either_tag_vouches_for_the_merged_one(catalog):
    with catalog.writing("one") as tx:
        make(tx, "pup", "accepted")
        kept = make(tx, "dog", "written")
    merge(catalog, "pup", "dog")
    with catalog.reading("one") as tx:
        assert backers(taggings.events(tx, kept)) == {"ann", "cy"}


def test_a_rejection_reaches_the_other_name_on_overlapping_boxes_now_and_later(catalog):
    with catalog.writing("one") as tx:
        make(tx, "pup", "rejected", "p"), make(tx, "pup", "deleted", "q")
        near, far = machine(tx, "dog", box=INSIDE), machine(tx, "dog", box=FAR)
    merge(catalog, "pup", "dog")
    with catalog.writing("one") as tx:
        assert [taggings.get(tx, each.tagging_id).state for each in (near, far)] == ["removed", "suggested"]
        assert machine(tx, "dog", "q", certain=True).outcome == "blocked"
        assert [each.photo_id for each in examples.rejections_by_tag(tx, "dog")["dog"]].count("q") == 1


def test_a_block_that_a_photo_only_inherited_follows_too(catalog):
    with catalog.writing("one") as tx:
        make(tx, "pup", "rejected")
        [block] = tx.rows(tx.select(schema.blocks))
        for photo, identity in (("q", "pup"), ("r", "pup"), ("r", "dog")):
            tx.insert(schema.blocks, **block._asdict() | {"photo_id": photo, "identity": identity, "inherited": True})
    merge(catalog, "pup", "dog")
    with catalog.writing("one") as tx:
        assert [machine(tx, "dog", photo).outcome for photo in "pqrs"] == ["blocked"] * 3 + ["suggested"]
        assert tx.count(schema.blocks) == 3


@rules_only
def test_an_earlier_operation_is_undone_under_the_new_name(catalog):
    with catalog.writing("one") as tx:
        first = operations.create(tx, "bob", PropagationParameters()).operation_id
        for photo in "pqr":
            machine(tx, "pup", photo, certain=True, operation=first)
        machine(tx, "dog", "q", operation="second"), person(tx, "dog", "r")
    merged = merge(catalog, "pup", "dog")
    run(catalog, undo.start, first)
    assert standing(catalog) == [("q", "dog", "suggested", "machine"), ("r", "dog", "accepted", "person")]
    with pytest.raises(FailedPrecondition, match="cannot be undone"):
        run(catalog, undo.start, merged.operation.operation_id)


def test_the_objects_of_merged_tags_become_one(catalog):
    terms, ids = propagation.Terms({}, "ann", dry_run=False, once=False), []
    with catalog.writing("one") as tx:
        for tag, name in (("pup", "p"), ("dog", "q"), ("hound", "r")):
            person(tx, tag, name)
            ids.append(propagation.leave_standing(tx, propagation.start(tx, photos.get(tx, name), BOX, tag, terms)))
        standing_objects.set_state(tx, ids[2], "retired")
    merge(catalog, "pup", "hound", "dog")
    with catalog.reading("one") as tx:
        assert [(row.object_id, row.identity) for row in tx.rows(tx.select(schema.standing_objects))] == [
            (ids[0], "dog")
        ]
        assert [each.photo_id for each in examples.by_object(tx)[ids[0]]] == ["p", "q"]
        assert len(standing_objects.propagations(tx, ids[0])) == 2


def test_objects_groups_and_overrides_follow_and_so_does_a_propagation_under_way(catalog):
    terms = propagation.Terms({}, "ann", dry_run=False, once=False)
    with catalog.writing("one") as tx:
        kept = person(tx, "dog").tagging_id
        person(tx, "pup"), person(tx, "pup", "q")
        early, late = (propagation.start(tx, photos.get(tx, name), BOX, "pup", terms) for name in "pq")
        first = propagation.leave_standing(tx, early)
        for name, texts in zip("pqr", (["pup", "sky"], ["sky"], ["dog", "pup", "Püppi"]), strict=True):
            groups.put_photo(tx, "walks", name, texts)
        vocabulary.override(tx, "pup", vocabulary.KEEP)
    merge(catalog, "pup", "püppi", "dog")
    with catalog.writing("one") as tx:
        second = propagation.leave_standing(tx, late)
        assert (second, standing_objects.get(tx, first).tag) == (first, "dog")
        seeds = [kept, taggings.of_tag_on(tx, "q", "dog")[0].tagging_id]
        assert [each.tagging_id for each in examples.by_object(tx)[first]] == seeds
        taught = {row.folder: row.identities for row in tx.rows(tx.select(schema.group_photos))}
        assert taught == {"p": ["dog", "sky"], "q": ["sky"], "r": ["dog"]}
        assert vocabulary.overrides(tx) == {"dog": "keep"}


@rules_only
def test_a_model_speaks_in_the_names_of_today_even_after_two_were_swapped(catalog):
    with catalog.writing("one") as tx:
        person(tx, "cat"), person(tx, "dog", "q")
    trained = now()
    for old, new in (("cat", "spare"), ("dog", "cat"), ("spare", "dog")):
        run(catalog, retagging.start_renaming, old, new)
    assert worded(catalog, ["cat", "sky", "dog"], trained) == ["dog", "sky", "cat"]
    assert worded(catalog, ["cat", "sky", "dog"], trained, ["Dog", "Cat"]) == ["Dog", "Cat"]
    assert worded(catalog, ["cat", "sky", "dog"], now()) == ["cat", "sky", "dog"]


def test_the_top_is_still_full_after_merging_and_blocking(catalog):
    with catalog.writing("one") as tx:
        person(tx, "pup"), person(tx, "hound")
    merge(catalog, "pup", "hound", "Dog")
    run(catalog, retagging.start_blocking, "Sky")
    ranked = ["sky", "pup", "hound", "sea", "sand", "sun"]
    assert worded(catalog, ranked, top=3) == ["Dog", "sea", "sand"]
    assert worded(catalog, ranked, vocabulary=["sky", "sun", "dog"], top=2) == ["dog", "sun"]
    assert worded(catalog, ranked, vocabulary=["sky"], top=2) == []
    assert worded(catalog, ranked, vocabulary=["pup"]) == ["Dog"]


def test_a_block_withdraws_what_waits_stops_the_machine_and_spares_people(catalog):
    predicted = Event(Action.SUGGESTED, "bob", Source.PREDICTED, 0, "guess")
    with catalog.writing("one") as tx:
        for photo in "pqr":
            machine(tx, "dog", photo)
        machine(tx, "dog", operation="second"), machine(tx, "dog", "s", certain=True)
    assert run(catalog, retagging.start_blocking, "DOG").progress == {"withdrawn_count": 3}
    with catalog.writing("one") as tx:
        assert machine(tx, "dog", "t", certain=True).outcome == "blocked"
        assert predictions.store(tx, "t", {"Dog": 0.9}, predicted) == {"blocked": 1}
        person(tx, "dog", "q")
    assert standing(catalog) == [("q", "dog", "accepted", "person"), ("s", "dog", "accepted", "machine")]
    run(catalog, retagging.start_renaming, "dog", "hound")
    with catalog.writing("one") as tx:
        assert tags.blocklist(tx) == {"hound"}


@rules_only
def test_a_merge_resumes_and_what_is_written_meanwhile_has_the_new_name(catalog):
    with catalog.writing("one") as tx:
        for photo in "qrst":
            person(tx, "pup", photo)
    job = job_of(catalog, retagging.start_merging, ["pup"], "dog")
    assert retagging._merge_some(job, "pup", "dog")
    with catalog.writing("one") as tx:
        assert person(tx, "pup", "p").tag == "dog"
        resumed = Job(
            job.catalog,
            tx.library,
            operations.claim(tx, operations.get(tx, job.operation.operation_id)),
            threading.Event(),
        )
    retagging.merge(resumed)
    assert [row[1] for row in standing(catalog)] == ["dog"] * 5
    assert resumed.progress["renamed_count"] == 4


@rules_only
def test_counts_stay_true_and_no_place_holds_a_tag_twice_through_random_work(catalog):
    chance, names = random.Random(1), ["a", "b", "c", "d"]
    ways = ["written", "certain", "suggested", "accepted", "rejected", "deleted", "taken off"]
    for _ in range(8):
        with catalog.writing("one") as tx:
            for _ in range(14):
                make(tx, chance.choice(names), chance.choice(ways), chance.choice("pqr"), chance.choice([BOX, FAR]))
            former = tags.present(tx, chance.choice(sorted(tags.spellings(tx))))
        merge(catalog, former, chance.choice(names))
        with catalog.writing("one") as tx:
            for alias in list(aliases.targets(tx))[: chance.randrange(3)]:
                retagging.remove_alias(tx, alias)
            deletion.delete_photo(tx, photos.get(tx, gone := chance.choice("pqr")))
            garbage.collected(tx.db, [gone])
            add(tx, gone)
            rows = tx.rows(tx.select(schema.taggings))
            states = Counter((row.identity, row.state) for row in rows)
            shown = Counter(tag for tag, _ in {(row.identity, row.photo_id) for row in rows if row.state == "accepted"})
            true = {name: (states[name, "accepted"], states[name, "suggested"], shown[name]) for name in names}
            assert counts(tx) == {name: each for name, each in true.items() if any(each)}
            assert len({(row.box_id, row.identity) for row in rows}) == len(rows)


def test_tags_as_people_type_them_are_listed_and_filtered_as_text(catalog):
    typed = ["上海", "伤害", "🐶", "🐱", "2024", "Paris", "paris ", "AC/DC", "100%", "a_b", "Éire"]
    with catalog.writing("one") as tx:
        for text in typed:
            person(tx, text.strip(), box=None)
        person(tx, "PARIS", "q"), person(tx, "éire", "q"), person(tx, "éire", "r")
        assert set(counts(tx)) == set(typed) - {"paris "}
        for part, found in {
            "上": ["上海"],
            "🐶": ["🐶"],
            "%": ["100%"],
            "_": ["a_b"],
            "/": ["AC/DC"],
            "\\": [],
        }.items():
            assert list(counts(tx, contains=part)) == found
        assert list(counts(tx, prefix="a")) == ["a_b", "AC/DC"]
        page = Page(2)
        pages = [[row.tag for row in tags.listed(tx, page, tags.Filter(), most_used_first=True)] for _ in range(2)]
        assert pages == [["Éire", "Paris"], ["100%", "2024"]]
        words = word_search.WordSearch(tx, ["ÉIRE", "q"])
        assert [row.photo_id for row in words.page(tx, Page(9), [], by_tags=False)] == ["q"]


def test_the_inbox_pages_best_first_across_states_and_filters(catalog, monkeypatch):
    monkeypatch.setattr(inbox, "_PAGES_SORTED", 2)
    with catalog.writing("one") as tx:
        for number, photo in enumerate("pqrst" * 2):
            action, user = Action.TAGGED if number % 3 else Action.SUGGESTED, "ann" if number % 2 else "bob"
            claim = Event(action, user, Source.PROPAGATED, number / 10, "few" if number < 2 else "many")
            tagging.tag_by_machine(tx, photo, BOX, f"tag {number}", claim, dry_run=False)

        def tenths(**wanted):
            page, found = Page(2), []
            while not found or page.after:
                found += inbox.listed(tx, page, inbox.Filter(LIVE_STATES, **wanted), best_first=True)
            return [round(row.score * 10) for row in found]

        assert tenths() == [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]
        assert tenths(min_score=0.3, max_score=0.7) == [7, 6, 5, 4, 3]
        assert tenths(operation_id="few") == [1, 0]
        assert tenths(operation_id="many", user="ann") == [9, 7, 5, 3]


def test_an_operation_under_way_goes_on_without_its_anonymised_users_name(catalog):
    with catalog.writing("one") as tx:
        for photo in "pqrst":
            person(tx, "pup", photo)
        for request_id, user in (("theirs", "admin"), ("another's", "administrator")):
            requests.remember(tx.db, "one", request_id, b"", Tagging(user=user).SerializeToString())
    job = job_of(catalog, retagging.start_merging, ["pup"], "dog")
    retagging._merge_some(job, "pup", "dog")
    with catalog.writing("one") as tx:
        assert users.anonymise(tx, "admin") == users.Anonymised(tagging_count=2, operation_count=1)
        assert requests.recall(tx.db, "one", "another's", b"")
        tx.db.execute(schema.requests.delete().where(schema.requests.c.request_id == "another's"))
    with pytest.raises(LeaseLost):
        retagging.merge(job)
    with catalog.writing("one") as tx:
        row = operations.claim(tx, operations.get(tx, job.operation.operation_id))
    retagging.merge(Job(job.catalog, tx.library, row, threading.Event()))
    assert [row[1] for row in standing(catalog)] == ["dog"] * 5
    assert columns_holding(catalog, "admin") == set()


def test_a_propagation_from_a_deleted_photo_stops_and_forgets_where_it_began(catalog):
    with catalog.writing("one") as tx:
        person(tx, "Pup")
        terms = propagation.Terms({}, "ann", dry_run=False, once=False)
        started = propagation.start(tx, photos.get(tx, "p"), BOX, "Pup", terms)
        deletion.delete_photo(tx, photos.get(tx, "p"))
        row = operations.get(tx, started.operation_id)
    assert (row.state, row.parameters.photo_id, row.parameters.box) == ("failed", "", (0, 0, 0, 0))
    assert columns_holding(catalog, "Pup") == set()
