"""The marks that follow the change log say what a fresh reading does, for every picture that a photo has."""

import random
from contextlib import nullcontext

import pytest

from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source
from tagweave.gateway.objects.tagged_pictures import TaggedPictures
from tagweave.gateway.photos import photo_writes
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import missing, photos, recent_changes, taggings
from tagweave.store.catalog.database import find_library, saving
from tests.gateway.objects.test_arrivals import BOX, MINE, add
from tests.store.catalog.test_rollbacks import lost

CLAIM = Event(Action.TAGGED, "me", Source.PROPAGATED, 0.9)


def change(tx, chance):
    name = chance.choice("abcd")
    if not photos.find(tx, name):
        return add(tx, name, MINE, file=chance.choice("xyz"))
    live = [row for row in taggings.on_photo(tx, name) if row.state in LIVE_STATES]
    steps = [
        lambda: tagging.tag_by_person(tx, name, tagging.box_for_person(tx, name, BOX), "cup", "me"),
        lambda: tagging.tag_by_machine(tx, name, BOX, "mug", CLAIM, dry_run=False),
        lambda: [tagging.review(tx, row.tagging_id, "me", accept=False) for row in live[:1]],
        lambda: photo_writes.overwrite(tx, name, chance.choice([{}, MINE]), None),
        lambda: missing.unmark(tx, name) or missing.mark(tx, name),
    ]
    return chance.choice(steps)()


def read(pictures, library, labels):
    return [[key for key in range(8) if part[0] >> key & 1] for part in pictures.parts(library, labels)]


@pytest.mark.parametrize("most", [recent_changes.MOST, 2])
def test_following_the_log_gives_what_reading_everything_does(catalog, monkeypatch, most):
    monkeypatch.setattr(recent_changes, "MOST", most)
    chance, following, seen = random.Random(5000), TaggedPictures(catalog), set()
    for _ in range(40):
        with catalog.writing("one") as tx:
            change(tx, chance)
        for labels in ({}, MINE):
            parts = read(following, tx.library, labels)
            assert parts == read(TaggedPictures(catalog), tx.library, labels)
            seen.add(len(parts))
    assert seen == {0, 1, 2}


def test_only_the_photos_that_changed_are_read_again(catalog, monkeypatch):
    asked, keys = [], taggings.keys_with_tagged_boxes
    monkeypatch.setattr(taggings, "keys_with_tagged_boxes", lambda *words: asked.append(words[2]) or keys(*words))
    pictures = TaggedPictures(catalog)
    for name in "ab":
        with catalog.writing("one") as tx:
            add(tx, name)
            tagging.tag_by_machine(tx, name, BOX, "mug", CLAIM, dry_run=False)
        parts = read(pictures, tx.library, {})
    assert (asked, parts) == ([None, ["b"]], [[1, 2]])


def test_marks_are_read_again_after_a_rollback_however_far_the_log_has_grown(catalog, monkeypatch):
    pictures = TaggedPictures(catalog)
    with lost(catalog) as db, saving(db, find_library(db, "one")) as tx, monkeypatch.context() as patch:
        add(tx, "a")
        tagging.tag_by_machine(tx, "a", BOX, "mug", CLAIM, dry_run=False)
        patch.setattr(catalog, "reading", lambda _: nullcontext(tx))
        assert read(pictures, tx.library, {}) == [[1]]
    with catalog.writing("one") as tx:
        for name in "bcdefg":
            add(tx, name)
    assert read(pictures, tx.library, {}) == []
