"""A follower of many libraries ends with what the catalog holds, however it falls behind."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from tagweave.domain.errors import OutOfRange
from tagweave.gateway.api import messages, tags
from tagweave.gateway.api.change_values import READERS, with_value
from tagweave.gateway.maintenance.compaction import compact
from tagweave.gateway.photos import deletion, photo_writes
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import (
    compaction,
    journal,
    keys,
    libraries,
    merged_feed,
    moves,
    photos,
    schema,
    taggings,
    transfer,
)
from tagweave.store.catalog.database import Catalog, Page, Transaction, find_library, new_id, now, saving
from tagweave.v1.libraries_pb2 import Change
from tests.support.catalog_scan import columns_holding
from tests.support.first_catalog import UID, first_catalog
from tests.support.photo_rows import add_photo, tag_box


class Mirror:
    def __init__(self, catalog, key_id="", prefix="a-"):
        self.catalog, self.libraries, self.told = catalog, {}, []
        self.opened = keys.opened_by(schema.journal, key_id, prefix)
        with catalog.snapshot() as db:
            self.cursor = merged_feed.beginning(db)

    def read(self, limit=100, stop_after=None):
        with self.catalog.changing() as db:
            journal.sequence(db)
        with self.catalog.snapshot() as db:
            reading = merged_feed.Reading(db, self.cursor, limit, self.opened)
            for change in islice(filter(None, map(with_value, reading)), stop_after):
                self.apply(change)
        self.cursor = reading.cursor
        return reading.is_at_end

    def catch_up(self):
        while not self.read():
            pass
        return self.libraries

    def apply(self, change):
        self.told.append(change)
        if change.reset:
            self.libraries[change.library_id] = {}
        elif change.resource == Change.RESOURCE_LIBRARY and change.deleted:
            self.libraries.pop(change.library_id, None)
        elif change.resource in (Change.RESOURCE_PHOTO, Change.RESOURCE_TAGGING):
            held = self.libraries[change.library_id]
            if not change.deleted:
                held[change.resource_id] = getattr(change, change.WhichOneof("value"))
                return
            for name in [name for name, each in held.items() if change.resource_id in (name, each.photo_id)]:
                del held[name]


def contents(catalog):
    with catalog.snapshot() as db:
        own = libraries.listed(db, Page(99), keys.opened_by(schema.libraries, "", "a-"))
        return {library.library_id: held_by(Transaction(db, library)) for library in own}


def held_by(tx):
    held = {row.photo_id: messages.photo(tx, row.photo_id) for row in tx.rows(tx.select(schema.photos))}
    held |= {row.tagging_id: tags.present_tagging(tx, row.tagging_id) for row in tx.rows(tx.select(schema.taggings))}
    return {name: value for name, value in held.items() if value}


def create(catalog, library_id):
    with catalog.changing() as db:
        libraries.create(db, library_id)


def delete(catalog, library_id):
    with catalog.changing() as db:
        libraries.delete(Transaction(db, find_library(db, library_id)), force=True)


def write_anything(tx, rng):
    photo_id, other = rng.sample("pqrs", 2)
    if not photos.find(tx, photo_id):
        add_photo(tx, photo_id)
    elif (deed := rng.randrange(6)) == 0:
        deletion.delete_photo(tx, photos.get(tx, photo_id))
    elif deed == 1:
        photo_writes.overwrite(tx, photo_id, {"mark": str(rng.random())}, None)
    elif deed == 2 and not photos.find(tx, other):
        moves.rename_photo(tx, photo_id, other)
    elif deed == 3 and (live := [row for row in taggings.on_photo(tx, photo_id) if row.state == "accepted"]):
        tagging.delete(tx, live[0].tagging_id, "me")
    else:
        tag_box(tx, photo_id, rng.choice(["cup", "hat"]))


@pytest.mark.parametrize(("catalog_location", "seed"), [("sqlite", 0), ("postgres", 1)], indirect=["catalog_location"])
def test_followers_at_any_pace_end_with_what_the_catalog_holds(catalog, seed, monkeypatch):
    monkeypatch.setattr(compaction, "CHANGES_A_BATCH", 7)
    rng, present = random.Random(seed), set()
    quick, slow = Mirror(catalog), [Mirror(catalog)]
    for step in range(80):
        library_id = rng.choice(["a-1", "a-2", "a-2", "b-1"])
        if library_id not in present:
            create(catalog, library_id)
            present.add(library_id)
        elif (luck := rng.random()) < 0.05:
            delete(catalog, library_id)
            present.remove(library_id)
        else:
            with catalog.writing(library_id) as tx:
                if luck < 0.2:
                    compaction.compact_changes(tx, now())
                else:
                    write_anything(tx, rng)
        if step % 30 == 29:
            slow.append(Mirror(catalog))
        if step % 10 == 9:
            assert quick.catch_up() == contents(catalog)
        rng.choice(slow).read(rng.randint(1, 3), rng.choice([1, None]))
    for mirror in slow:
        assert mirror.catch_up() == contents(catalog)
        assert "b-1" not in {change.library_id for change in mirror.told}


def test_only_a_follower_that_compaction_has_overtaken_is_told_a_library_again(catalog):
    for library_id in ("a-busy", "a-quiet"):
        create(catalog, library_id)
        with catalog.writing(library_id) as tx:
            add_photo(tx, "first")
    level, behind = Mirror(catalog), Mirror(catalog)
    behind.catch_up()
    with catalog.writing("a-busy") as tx:
        deletion.delete_photo(tx, photos.get(tx, "first"))
    level.catch_up()
    compact(catalog, now())
    for mirror, again in ((level, []), (behind, [("a-busy", True)])):
        mirror.told.clear()
        assert mirror.catch_up() == contents(catalog)
        assert [(change.library_id, change.reset) for change in mirror.told] == again


def test_a_deleted_library_is_told_to_its_own_followers_and_is_forgotten_in_time(catalog):
    create(catalog, "a-gone")
    with catalog.changing() as db:
        for key_id, library_id in (("its", "a-gone"), ("another", "one")):
            keys.create(db, key_id, key_id.encode(), "a key", "read", [library_id])
    its, another, away = Mirror(catalog, "its", ""), Mirror(catalog, "another", ""), Mirror(catalog)
    assert [list(mirror.catch_up()) for mirror in (its, another, away)] == [["a-gone"], ["one"], ["a-gone"]]
    delete(catalog, "a-gone")
    assert (its.catch_up(), list(another.catch_up()), len(another.told)) == ({}, ["one"], 1)
    newcomer = Mirror(catalog)
    assert (newcomer.catch_up(), newcomer.told) == ({}, [])
    compact(catalog, now())
    assert columns_holding(catalog, "a-gone") == set()
    assert its.catch_up() == Mirror(catalog).catch_up() == {}
    with pytest.raises(OutOfRange, match="empty your copy"):
        away.read()


@pytest.mark.parametrize("catalog_location", ["postgres"], indirect=True)
def test_a_write_that_commits_late_holds_up_no_other_and_is_not_passed_over(catalog):
    for library_id in ("a-late", "a-prompt"):
        create(catalog, library_id)
    mirror = Mirror(catalog)

    def prompt():
        with catalog.writing("a-prompt") as tx:
            add_photo(tx, "second")
        return mirror.catch_up()

    with catalog.recording() as db:
        with saving(db, find_library(db, "a-late")) as tx:  # its pending run stays locked until the commit
            add_photo(tx, "first")
        with ThreadPoolExecutor() as thread:
            assert list(thread.submit(prompt).result(30)["a-prompt"]) == ["second"]
    assert list(mirror.catch_up()["a-late"]) == ["first"]


def test_an_upgraded_library_is_followed_and_so_is_a_restored_one_with_its_prefix_key(catalog, request, tmp_path):
    (tmp_path / "old").mkdir()
    old = first_catalog(
        "sqlite", request, tmp_path / "old", lambda insert: insert("libraries", uid=UID, library_id="a-1")
    )
    mirror = Mirror(catalog)
    with closing(Catalog(old)) as upgraded:
        with upgraded.writing("a-1") as tx:
            add_photo(tx, "p")
            for prefix in ("a-", "b-"):
                keys.create(tx.db, prefix, prefix.encode(), "a key", "read", [], prefix)
        assert list(Mirror(upgraded).catch_up()["a-1"]) == ["p"]
        with upgraded.snapshot() as source, catalog.changing() as db:
            transfer.copy(source, db, ["a-1"], {UID: new_id()}, keys=True)
            assert [key.library_prefix for key in keys.listed(db, Page(9))] == ["a-"]
    assert list(mirror.catch_up()["a-1"]) == ["p"]


def test_every_kind_of_resource_has_a_value():
    kinds = {name.removeprefix("RESOURCE_").lower() for name in Change.Resource.keys()[1:]}
    assert kinds == READERS.keys() == {field.name for field in Change.DESCRIPTOR.oneofs_by_name["value"].fields}
