"""WatchChanges, as a follower meets it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tagweave.client import Client, InvalidArgument, ResourceExhausted, Unauthenticated, Unavailable
from tagweave.gateway.api import change_streams
from tagweave.gateway.api.change_streams import MAX_OF_A_KEY
from tagweave.gateway.api.change_values import with_value
from tagweave.store.catalog import albums, groups, vocabulary
from tagweave.store.catalog.database import Catalog
from tests.support.lone_gateway import OWNER_KEY, lone_gateway
from tests.support.photo_rows import add_photo, propagate
from tests.support.stack import until


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("streams")) as running:
        yield running


def writing(gateway, library, write):
    with closing(Catalog(gateway.settings.catalog_location)) as catalog, catalog.writing(library) as tx:
        return write(tx)


def so_far(stream):
    changes = []
    for response in stream:
        changes += response.changes
        if response.caught_up:
            return changes, response.resume_token
    raise AssertionError("the stream ended")


def next_changes(stream):
    return next(response.changes for response in stream if response.changes)


def test_each_change_comes_with_what_a_get_would_give(gateway):
    library, borrower = gateway.library("values-"), gateway.library()

    def fill(tx):
        add_photo(tx, "a", {"year": "2024"}, ["trip"])
        add_photo(tx, "b")
        propagate(tx, "a", "cup", found=["b"], user="ann")
        groups.create_of_album(tx, "trips", "trip")
        vocabulary.override(tx, "cup", vocabulary.KEEP)

    writing(gateway, library, fill)
    with gateway.client(OWNER_KEY, library) as owner, gateway.client(gateway.prefix_key("read", "values-")) as site:
        owner.shares.create(borrower)
        owner.tag_list.rename("cup", "mug")
        gateway.owner.operations.in_library(library).wait(next(owner.operations.list()))
        changes, _ = so_far(site.libraries.watch())
        values = {}
        for change in (each for each in changes if not each.deleted):
            values.setdefault(change.WhichOneof("value"), {})[change.resource_id] = getattr(
                change, change.WhichOneof("value")
            )
        assert (changes[0].reset, changes[0].library.photo_count) == (True, 2)
        assert [change.number for change in changes] == sorted({change.number for change in changes})
        assert values["photo"] == {each.photo_id: each for each in owner.photos.list()}
        assert values["tagging"] == {each.tagging_id: each for each in owner.tags.list()}
        for kind, listed in {
            "album": owner.albums.list(),
            "group": owner.groups.list(),
            "share": owner.shares.list(),
            "standing_object": owner.standing_objects.list(),
            "tag_alias": owner.tag_list.aliases(),
            "vocabulary_tag": owner.vocabulary.list(),
        }.items():
            assert list(values[kind].values()) == list(listed), kind


def test_a_stream_tells_of_libraries_that_come_and_go_and_of_no_others(gateway):
    with gateway.client(gateway.prefix_key("admin", "live-"), "live-ann") as site:
        stream = site.libraries.watch(heartbeat=0.1)
        assert so_far(stream)[0] == []
        gateway.library("lively")
        beats = [next(stream) for _ in range(2)]
        assert [(list(beat.changes), len(beat.resume_token)) for beat in beats] == [([], 108)] * 2
        site.libraries.create("live-ann", auto_predict=False)
        assert [(each.library_id, each.reset) for each in next_changes(stream)] == [("live-ann", True)]
        site.albums.create("trip")
        assert [each.album.album_id for each in next_changes(stream)] == ["trip"]
        site.libraries.delete("live-ann")
        assert [(each.resource_id, each.deleted) for each in next_changes(stream)] == [("live-ann", True)]


def test_a_token_outlives_its_key_but_serves_no_other_prefix(gateway):
    library, first = gateway.library("turn-"), gateway.owner.keys.create("old", "read", prefix="turn-")
    with gateway.client(first.secret) as site:
        _, token = so_far(stream := site.libraries.watch())
        gateway.owner.keys.revoke(first.key.key_id)
        gateway.owner.albums.in_library(library).create("after")
        with pytest.raises(Unauthenticated):
            next(stream)
    with gateway.client(gateway.prefix_key("read", "turn-")) as site:
        assert [change.resource_id for change in so_far(site.libraries.watch(token))[0]] == ["after"]
    with gateway.client(gateway.prefix_key("read", "other-")) as other:
        for given in (token, token[:-4], "é"):
            with pytest.raises(InvalidArgument, match="resume_token: did not come from"):
                next(other.libraries.watch(given))
        with pytest.raises(InvalidArgument, match="heartbeat: is 61 seconds"):
            next(other.libraries.watch(heartbeat=61))


def test_followers_that_stop_reading_hold_nobody_up_and_miss_nothing(gateway):
    library, names = gateway.library("slow-"), [f"{number:04}{'.' * 1000}" for number in range(450)]
    with gateway.client(gateway.prefix_key("read", "slow-")) as site, ExitStack() as streams:
        stalled = [streams.enter_context(closing(site.libraries.watch())) for _ in range(MAX_OF_A_KEY)]
        assert [len(so_far(stream)[0]) for stream in stalled] == [1] * MAX_OF_A_KEY
        with pytest.raises(ResourceExhausted, match="16 streams open"):
            next(site.libraries.watch())
        for stream in stalled[1:]:
            stream.close()
        writing(gateway, library, lambda tx: [albums.create(tx, name) for name in names])
        with gateway.client(gateway.key("read", library)) as other:
            assert len(so_far(other.libraries.watch())[0]) == 1 + len(names)
        assert [change.album.album_id for change in so_far(stalled[0])[0]] == names


def test_backlogs_are_read_one_at_a_time_and_a_follower_that_is_up_to_date_waits_for_none(gateway, monkeypatch):
    behind, present = gateway.library("behind-"), gateway.library("present-")
    begun, released = [], threading.Event()

    def held_up(entry):
        if entry.library_id == behind:
            begun.append(entry)
            assert released.wait(60)
        return with_value(entry)

    monkeypatch.setattr(change_streams, "with_value", held_up)
    with ThreadPoolExecutor(3) as threads, ExitStack() as stack:
        late = stack.enter_context(gateway.client(gateway.prefix_key("read", "behind-")))
        live = stack.enter_context(gateway.client(gateway.prefix_key("read", "present-"))).libraries.watch()
        so_far(live)
        stack.callback(released.set)
        backlogs = [threads.submit(so_far, late.libraries.watch()) for _ in range(3)]
        until(lambda: begun)
        gateway.owner.albums.in_library(present).create("new")
        assert [change.resource_id for change in next_changes(live)] == ["new"]
        assert len(begun) == 1
        released.set()
        assert [len(each.result()[0]) for each in backlogs] == [1] * 3


def test_a_follower_moves_between_gateways_on_postgresql(tmp_path, postgres):
    url = postgres.new_database()
    with lone_gateway(tmp_path, "a", catalog_url=url) as lasting:
        library, key = lasting.library("pg-"), lasting.prefix_key("read", "pg-")
        add_album = lasting.owner.albums.in_library(library).create
        with ExitStack() as stack:
            passing = stack.enter_context(lone_gateway(tmp_path, "b", catalog_url=url))
            with Client(passing.address, key, retry_for=0, timeout=1) as site:
                so_far(stream := site.libraries.watch())
                add_album("written at the other")
                [change], token = so_far(response for response in stream if response.changes)
                assert change.resource_id == "written at the other"
                assert next(stream).caught_up  # the next call's first answer, once this one's deadline has passed
                stack.close()
                with pytest.raises(Unavailable):
                    list(stream)
        add_album("missed")
        with lasting.client(key) as site:
            assert [change.resource_id for change in so_far(site.libraries.watch(token))[0]] == ["missed"]
