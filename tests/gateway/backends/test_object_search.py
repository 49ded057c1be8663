"""The real index and detector, over gRPC, on planted features."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tagweave.detector import fusion
from tagweave.detector.search import SearchOptions
from tagweave.detector.servicer import serving as serving_detector
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.working_copies import sealed
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE
from tagweave.gateway.backends.object_search import KnownObject, ObjectSearch
from tagweave.gateway.backends.scope import Scope
from tagweave.index.servicer import serving as serving_index
from tagweave.internal.v1.change_log_pb2 import ListLogsResponse
from tagweave.runtime.rpc import wire
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog.examples import Example
from tests.support.index_library import Library, new_library, wait_until, word_vector
from tests.support.plain_scorer import plain_scorer
from tests.support.planted_features import BOX, GREY, anywhere, clutter, only, placed, region_of, thing, together

MEANING = word_vector("any")
SHORTLIST = SearchOptions.appearance_shortlist + SearchOptions.meaning_shortlist


@pytest.fixture
def described(monkeypatch):
    """The keys of the pictures that the features service was asked to describe. Each shows its object in BOX."""
    keys = []

    def describe(library, requests, context):
        keys.append(key := int(next(requests).image.stored.folder.rpartition("/")[2]))
        if key not in library.features:
            raise NotFound("no such picture")
        return wire.region_message(region_of(library.features[key]))

    def write(library, key, write=Library._write):
        """All pictures mean the same, and have the same pixels."""
        write(library, key)
        library.embedding_blob(key).write_bytes(packed({"embedding": MEANING}))
        library.blob(key).with_name("working.jpg").write_bytes(sealed(cv2.imencode(".jpg", GREY)[1].tobytes()))

    monkeypatch.setattr(Library, "DescribeRegion", describe)
    monkeypatch.setattr(Library, "EmbedCrop", lambda *_: wire.array_message(MEANING))
    monkeypatch.setattr(Library, "_write", write)
    monkeypatch.setattr(fusion, "fitted_scorer", plain_scorer)
    return keys


@pytest.fixture
def library(described):
    with new_library() as library:
        # Or the index's poll would train its tree on however many pictures had been planted when it came round.
        library.ListLogs = lambda request, context: ListLogsResponse()
        with library.serving_log():
            yield library


@pytest.fixture
def search(library):
    settings = library.settings
    with serving_index(settings), serving_detector(settings), closing(ObjectSearch(settings)) as search:
        yield search


@pytest.fixture
def random():
    return np.random.default_rng(0)


def scope(library, **fields):
    return Scope(library.uid, library.number, **fields)


def bitmap(keys):
    return sum(1 << key for key in keys).to_bytes(max(keys) // 8 + 1, "little")


def find_all(search, region, scope):
    return ([each.hit for each in found] for found in search.find_all(region, scope, KnownObject([], [])))


def example(library, features):
    key = library.add(features)
    return Example(f"tagging {key}", f"photo {key}", key, library.image(key), BOX)


def plant(library, random, wanted, count, noise=8.0, background=400):
    boxes = {}
    for _ in range(count):
        copy, box = anywhere(random, wanted, noise)
        boxes[library.add(together(clutter(random, background), copy))] = box
    return boxes


def add_clutter(library, random, count):
    return [library.add(clutter(random, 400)) for _ in range(count)]


@pytest.mark.parametrize("others", [0, 100], ids=["exact", "tree"])
def test_copies_are_found_best_first_with_their_boxes(library, search, random, others):
    wanted = thing(random)
    add_clutter(library, random, others)
    boxes = plant(library, random, wanted, 5)
    hits = search.find(region_of(wanted), scope(library), 100, DEFAULT_MIN_SCORE)
    assert sorted(hit.key for hit in hits) == list(boxes)
    assert all(hit.certain and hit.box.overlap(boxes[hit.key]) > 0.7 for hit in hits)
    assert [hit.score for hit in hits] == sorted({hit.score for hit in hits}, reverse=True)
    assert search.find(region_of(wanted), scope(library), 2, 0) == hits[:2]
    parts = [bitmap(keys) for keys in ([hits[-1].key], [hits[0].key, hits[1].key])]
    among = search.find(region_of(wanted), scope(library), 1, DEFAULT_MIN_SCORE, parts=parts)
    assert {hit.key for hit in among} == {hits[place].key for place in (0, 1, -1)}


def test_a_search_of_parts_reaches_the_small_one_and_compares_only_a_few_copies_closely(library, search, random):
    wanted = thing(random)
    many, one = plant(library, random, wanted, 45, background=50), plant(library, random, wanted, 1, noise=14)
    parts = [bitmap(one), bitmap(many)]
    hits = search.find(region_of(wanted), scope(library), 1, DEFAULT_MIN_SCORE, parts=parts)
    assert one.keys() <= {hit.key for hit in hits if not hit.by_appearance}
    assert [hit.certain for hit in hits[:4]] == [True, True, True, False]


def test_the_query_s_own_picture_gives_itself_and_its_other_copy(library, search, random):
    wanted = thing(random)
    own = library.add(together(wanted, placed(random, wanted, np.array([600, 500]))[0], clutter(random, 400)))
    itself, other = search.find(region_of(wanted), scope(library), 10, DEFAULT_MIN_SCORE, own)
    assert itself.box.overlap(BOX) > 0.95
    assert (other.key, other.box.overlap(BOX), other.certain) == (own, 0, True)


def test_a_scope_confines_the_search_and_leaves_scores_alone(library, search, random):
    wanted = thing(random)
    region, plain = region_of(wanted), add_clutter(library, random, 40)
    [faint] = plant(library, random, wanted, 1, noise=12)
    [alone] = search.find(region, scope(library), 10, DEFAULT_MIN_SCORE)
    better = plant(library, random, wanted, 200, noise=2, background=50)
    for fields in (
        {"allowed_keys": frozenset([faint])},
        {"allowed_keys": frozenset([faint, *plain, *range(1000, 1_000_000)])},
        {"excluded_keys": frozenset(better)},
    ):
        [hit] = search.find(region, scope(library, **fields), 10, DEFAULT_MIN_SCORE)
        assert (hit.key, hit.certain, hit.score) == (faint, True, pytest.approx(alone.score, abs=0.002))
    assert not search.find(region, scope(library, allowed_keys=frozenset(plain[:1])), 10, DEFAULT_MIN_SCORE)
    assert not search.find(region, scope(library, allowed_keys=frozenset()), 10, 0)


@pytest.mark.parametrize(("count", "noise"), [(410, 0), (1000, 4)], ids=["identical", "near"])
def test_find_all_reaches_a_thousand_copies_and_hundreds_that_tie(library, search, random, count, noise):
    wanted = thing(random)
    add_clutter(library, random, 200)
    keys = set(plant(library, random, wanted, count, noise, background=60))
    rounds = find_all(search, region_of(wanted), scope(library))
    first = next(rounds)
    resumed = find_all(search, region_of(wanted), scope(library, excluded_keys=frozenset(hit.key for hit in first)))
    hits = first + [hit for found in resumed for hit in found]
    assert sorted(hit.key for hit in hits) == sorted(keys)
    assert all(hit.certain for hit in hits)
    assert len(search.find(region_of(wanted), scope(library), 400, DEFAULT_MIN_SCORE)) == 400


def test_find_all_gets_past_look_alikes_that_fill_the_shortlist(library, search, random):
    wanted = thing(random)
    for _ in range(200):
        library.add(type(wanted)(clutter(random, len(wanted)).keypoints, wanted.descriptors))
    copies = plant(library, random, wanted, 5)
    rounds = find_all(search, region_of(wanted), scope(library))
    assert {hit.key for found in rounds for hit in found if hit.certain} == set(copies)


def test_a_view_that_only_another_copy_shares_is_found_through_it(library, search, random):
    by_day, by_night = thing(random, 40), thing(random, 60)
    add_clutter(library, random, SHORTLIST + 5)
    [bridge] = plant(library, random, together(by_day, by_night), 1)
    [(far, box)] = plant(library, random, by_night, 1).items()
    region = replace(region_of(together(by_day, by_night)), features=by_day)
    hits = {hit.key: hit for hit in search.find(region, scope(library), 10, DEFAULT_MIN_SCORE)}
    assert hits.keys() == {bridge, far}
    assert hits[bridge].certain
    assert hits[far].box.overlap(box) > 0.9
    # The search by appearance starts before `far` is verified, and must not spend a place of its shortlist on it.
    looked_at = {hit.key for hit in search.find(region, scope(library), 1000, 0)}
    assert len(looked_at - hits.keys()) == SHORTLIST
    swept = [hit for found in find_all(search, region, scope(library)) for hit in found]
    assert set(swept) == set(hits.values())


def test_an_object_without_local_features_is_boxed_by_its_appearance_and_never_certain(library, search, random):
    wanted = thing(random)
    add_clutter(library, random, 60)
    copies = [placed(random, wanted, random.uniform(200, 600, 2), noise=2) for _ in range(100)]
    boxes = {library.add(together(clutter(random, 50), copy)): box for copy, box in copies}
    plain = replace(region_of(wanted), features=only(wanted, slice(0)))
    hits = [hit for found in find_all(search, plain, scope(library)) for hit in found]
    assert {hit.key for hit in hits} >= boxes.keys()
    best = [hit for hit in sorted(hits, key=lambda hit: -hit.score)[:100] if hit.key in boxes]
    assert len(best) >= 95
    assert np.median([hit.box.overlap(boxes[hit.key]) for hit in best]) > 0.5
    assert all(hit.by_appearance and not hit.certain for hit in hits)


def test_a_box_that_is_blank_has_a_reason_and_no_hits(library, search, random):
    wanted = thing(random)
    plant(library, random, wanted, 1)
    region = region_of(wanted)
    blank = replace(region.appearance, grey_levels=np.full((16, 16), 200, np.float32))
    plain = replace(region, features=only(wanted, slice(0)), appearance=blank)
    assert "texture" in search.why_empty(plain)
    assert search.why_empty(region_of(wanted)) == ""
    assert search.find(plain, scope(library), 10, 0) == list(find_all(search, plain, scope(library))) == []


def test_find_all_names_the_example_behind_each_hit_and_weighs_the_rejections(library, search, random, described):
    front, back = thing(random), thing(random)
    add_clutter(library, random, 20)
    look_alike, _ = placed(random, front, np.array([BOX.x1, BOX.y1]) / 2)
    seen_from_front = library.add(together(look_alike, clutter(random, 400, Box(300, 300, 900, 700))))
    [seen_from_back] = plant(library, random, back, 1)
    shown, deleted, refused = (example(library, each) for each in (back, thing(random), look_alike))
    library.remove(deleted.key)

    def certain(known):
        hits = [each for found in search.find_all(region_of(front), scope(library), known) for each in found]
        return {each.hit.key: each.example for each in hits if each.hit.certain}

    from_back = {seen_from_back: shown, shown.key: shown}
    assert certain(KnownObject([deleted, shown], [])) == {seen_from_front: None, refused.key: None} | from_back
    assert certain(KnownObject([shown], [refused])) == from_back
    assert described.count(shown.key) == described.count(refused.key) == 1


@pytest.mark.parametrize("taught", [False, True])
def test_find_all_looks_at_a_tagged_picture_that_no_shortlist_leads_to(library, search, random, taught):
    wanted = thing(random)
    add_clutter(library, random, 3)
    tagged, untagged = plant(library, random, wanted, 2)
    known = KnownObject([], [example(library, thing(random))] if taught else [], tagged={tagged})
    own = example(library, wanted)
    region, hidden = replace(region_of(wanted), image=own.image), frozenset({own.key, tagged, untagged})
    rounds = search.find_all(region, scope(library, excluded_keys=hidden), known, own.key)
    assert {each.hit.key for found in rounds for each in found if each.hit.certain} == {tagged}


def test_recognising_takes_more_examples_than_fit_one_message(library, search, random):
    wanted = thing(random)
    add_clutter(library, random, 20)
    shown, absent = example(library, wanted), example(library, thing(random))
    [(key, box)] = plant(library, random, wanted, 1).items()
    # A deep folder makes a few thousand examples outgrow a message, where real ones take tens of thousands.
    far = replace(absent, image=replace(absent.image, folder=f"{'deep/' * 140}{absent.key}"))
    blobs = Blobs(library.settings.blobs_location)
    for name in blobs.names(absent.image.folder):
        blobs.write(f"{far.image.folder}/{name}", blobs.read(f"{absent.image.folder}/{name}"))
    objects = {str(n): KnownObject([replace(far, tagging_id=str(n))], []) for n in range(6000)}
    objects["wanted"] = KnownObject([shown], [])
    [found] = search.recognise(scope(library), key, library.image(key), objects)["wanted"]
    assert (found.example, found.hit.key, found.hit.certain) == (shown, key, True)
    assert found.hit.box.overlap(box) > 0.7


def test_following_builds_the_index_and_forgetting_removes_it(library, search, random):
    add_clutter(library, random, 2)
    search.follow(library.uid, library.number)
    wait_until((library.index_folder / "manifest.json").exists)
    search.forget(library.uid)
    assert not library.index_folder.exists()


def test_hints_to_an_index_that_is_down_do_not_fail(library):
    with closing(ObjectSearch(library.settings)) as search:
        search.follow(library.uid, 1)
        search.forget(library.uid)
