"""Search by words through each database's text index."""

import random
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tagweave.domain.tags.search_text import searchable
from tagweave.gateway.photos import deletion
from tagweave.gateway.tags import retagging, tagging
from tagweave.store.catalog import albums, libraries, photos, schema, tag_index, tags, transfer
from tagweave.store.catalog.database import Catalog, give_way, new_id
from tagweave.store.catalog.word_search import WordSearch
from tagweave.store.versions import CATALOG_FORMAT
from tests.support.retagging import add, run
from tests.support.word_search import found, holding

on_sqlite = pytest.mark.parametrize("catalog_location", ["sqlite"], indirect=True)


def tag(tx, photo_id, *texts, **labels):
    add(tx, photo_id)
    photos.set_labels(tx, photo_id, labels)
    for text in texts:
        tagging.tag_by_person(tx, photo_id, None, text, "ann")


def test_a_word_is_found_in_every_tag_and_album_that_holds_it(catalog):
    with catalog.writing("one") as tx:
        for number in range(420):
            tag(tx, f"p{number:03}", f"Smith person{number}", owner="b" if number > 417 else "a")
            albums.put(tx, f"Jones {number}", f"p{number:03}")
        assert len(found(tx, "smith")) == len(found(tx, "jones smith", by_tags=False)) == 420
        assert found(tx, "smith", owner="b") == found(tx, "jones", by_tags=False, owner="b") == ["p418", "p419"]
        assert found(tx, "person419 smith") == ["p419"]
        assert found(tx, "smith", by_tags=False) == found(tx, "jones") == []
        search, keys = WordSearch(tx, ["jones", "p41"]), [photos.get(tx, name).key for name in ("p409", "p410")]
        assert [row.photo_id for row in search.others_showing(tx, keys, [])] == ["p409"]


def test_the_index_finds_just_what_reading_every_tag_would(catalog):
    parts = [
        "cat",
        "Vacation",
        "a",
        "É",
        "ß",
        "Łódź",
        "Ωμέγα",
        "кот",
        "Ḁ",
        "上海",
        "市",
        "กา",
        "كلب",
        "👍",
        "👍🏽",
        "🇫🇷",
    ]
    parts += ["2041", "7", " ", " ", "-", "_", "%", "*", "'", '"', "\\", ":*", "&", "!", "(", "^", "NEAR", "OR", "𠀀"]
    chance = random.Random(0)
    texts = ["".join(chance.choices(parts, k=chance.randint(1, 8))).strip() or "a" for _ in range(150)]
    texts += ["上" * 256, "internationalisation", "internationalise"]
    cuts = [text[(start := chance.randrange(len(text))) : start + chance.randint(1, 16)] for text in texts]
    with catalog.writing("one") as tx:
        identities = sorted({tags.intern(tx, text) for text in texts})
        words = {word for text in [*parts, *cuts, *texts[-3:]] for word in text.split() if searchable(word)}
        true = {word: [each for each in identities if searchable(word) in searchable(each)] for word in words}
        assert {word: holding(tx, word) for word in words} == true
    assert sum(map(bool, true.values())) > 100


def test_a_library_finds_none_of_anothers_tags(catalog):
    with catalog.changing() as db:
        libraries.create(db, "two")
    for library in ("one", "two"):
        with catalog.writing(library) as tx:
            tags.intern(tx, f"smith of {library}")
    with catalog.reading("two") as tx:
        assert holding(tx, "smith") == ["smith of two"]


def test_a_restored_library_is_indexed_under_its_new_uid(catalog):
    with catalog.writing("one") as tx:
        tag(tx, "p", "smith")
    with catalog.snapshot() as db:
        parts = [(table.name, rows) for table, rows in transfer.rows_of(db, ["one"])]
    with catalog.writing("one") as tx:
        libraries.delete(tx, force=True)
    with transfer.staged(CATALOG_FORMAT, parts) as source, catalog.changing() as db:
        transfer.copy(source, db, ["one"], {tx.library.uid: new_id()}, keys=False)
    with catalog.reading("one") as tx:
        assert found(tx, "smith") == ["p"]


def test_an_alias_finds_its_tag_but_no_part_of_one_from_outside_the_filter_does(catalog):
    with catalog.writing("one") as tx:
        tag(tx, "p", "Médor", owner="a"), tag(tx, "q", "dog", "black", owner="b")
    run(catalog, retagging.start_merging, ["médor"], "dog")
    with catalog.writing("one") as tx:
        assert [found(tx, text) for text in ("med", "black medor")] == [["p", "q"], ["q"]]
        assert [found(tx, "med", owner=owner) for owner in "ab"] == [["p"], []]
        assert found(tx, "Médor", owner="b") == ["q"]
        retagging.remove_alias(tx, "médor")
        assert found(tx, "med") == []


def test_a_postgresql_role_that_can_create_no_extension_gets_the_index(postgres):
    url = postgres.new_database()
    postgres.execute("CREATE ROLE plain LOGIN PASSWORD 'plain'; GRANT USAGE, CREATE ON SCHEMA public TO plain", url)
    with closing(Catalog(f"postgresql://plain:plain@{url.partition('@')[2]}")) as catalog:
        with catalog.changing() as db:
            libraries.create(db, "one")
        with catalog.writing("one") as tx:
            tag(tx, "p", "smith")
            assert found(tx, "smi") == ["p"]
            scans = "SELECT pg_stat_get_xact_numscans('tag_index'::regclass)"
            assert tx.db.exec_driver_sql(scans).scalar_one() > 0


@on_sqlite
@pytest.mark.parametrize("whole_library", [False, True])
def test_a_deleted_tag_leaves_nothing_in_the_pages_of_the_index(catalog, catalog_location, whole_library):
    def traces():
        stored = b"".join(file.read_bytes() for file in catalog_location.parent.glob("catalog*"))
        return [form for form in (b"uixotic", b"uixotic".hex().encode()) if form in stored]

    with catalog.writing("one") as tx:
        tag(tx, "p", "quixotic"), tag(tx, "q", "plain")
    assert len(traces()) == 2
    with catalog.writing("one") as tx:
        if whole_library:
            libraries.delete(tx, force=True)
        else:
            deletion.delete_photo(tx, photos.get(tx, "p"))
    catalog.erase_deleted()
    assert traces() == []


@on_sqlite
def test_searches_stay_whole_through_a_renewal_that_is_cut_short_and_a_vacuum(catalog, catalog_location, monkeypatch):
    @contextmanager
    def writing():
        with catalog.writing("one") as tx:
            expected.append(tags.intern(tx, f"smith {len(expected)}"))
            assert holding(tx, "smith") == sorted(expected)
        if len(expected) == 10:
            raise InterruptedError
        with catalog.recording() as db:
            yield db

    monkeypatch.setattr(tag_index, "_TAGS_A_BATCH", 2)
    with catalog.writing("one") as tx:
        gone, *expected = [tags.intern(tx, f"smith {name}") for name in "abcdefgh"]
        tx.delete(schema.tags, identity=gone)
    with pytest.raises(InterruptedError):
        tag_index.renew(writing, give_way)
    tag_index.renew(writing, give_way)
    with closing(sqlite3.connect(catalog_location)) as db:
        db.execute("VACUUM")
        assert db.execute("SELECT * FROM tag_index_state").fetchall() == [(0, 0)]
    with catalog.reading("one") as tx:
        assert holding(tx, "smith") == sorted(expected)
