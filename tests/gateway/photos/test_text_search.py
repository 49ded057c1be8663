"""Search by appearance, with the real SigLIP behind a real features service, and a real index."""

import uuid
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import pytest

from tagweave.domain.encoders import ENCODERS
from tagweave.domain.errors import Unavailable
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.photos.working_copies import sealed
from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.vision.text_query import TEXT_CHANNEL
from tagweave.gateway.api.change_log import ChangeLogServicer
from tagweave.gateway.backends import album_tagger
from tagweave.gateway.backends.alignment import Comparisons
from tagweave.gateway.photos import deletion, photo_writes, text_search
from tagweave.gateway.tags import predictions, tagging
from tagweave.gateway.wiring import Wiring
from tagweave.index import servicer as index
from tagweave.index.channels.text import TextChannel
from tagweave.internal.v1.change_log_pb2_grpc import add_ChangeLogServiceServicer_to_server
from tagweave.runtime.rpc.serving import listening
from tagweave.store.catalog import blocks, contents, garbage, libraries, photos, upkeep
from tagweave.store.catalog.database import Page
from tests.support.features_service import features_serving
from tests.support.index_cluster import channels_made, eventually
from tests.support.scenes import view
from tests.support.stack import until


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with features_serving("siglip", tmp_path_factory.mktemp("data"), proposal_grid=16) as settings:
        yield settings


@pytest.fixture(scope="module")
def text_channels():
    with pytest.MonkeyPatch.context() as patches:
        patches.setattr("tagweave.index.replication.libraries._POLL_SECONDS", 0.5)
        yield channels_made(patches, TEXT_CHANNEL)


@pytest.fixture(scope="module")
def running_index(text_channels):
    with ExitStack() as running:
        yield running


@pytest.fixture(scope="module")
def backends(settings, running_index):
    with closing(Wiring(settings)) as opened:
        register = partial(add_ChangeLogServiceServicer_to_server, ChangeLogServicer(opened.catalog))
        with listening(settings, "gateway", register, []), running_index:
            running_index.enter_context(index.serving(settings))
            yield opened


@pytest.fixture
def matrices(backends, text_channels):
    """What the index holds in memory, by library."""
    return text_channels[-1].embeddings.matrices


def library_of(backends, **pictures):
    with backends.catalog.changing() as db:
        library = libraries.create(db, uuid.uuid4().hex)
    for name, jpeg in pictures.items():
        add(backends, library, name, jpeg)
    return library


def add(backends, library, name, jpeg, *, embedded=True):
    image = StoredImage(f"libraries/{library.uid}/{name}", 240, 200)
    backends.blobs.write(image.working_copy_key, sealed(jpeg))
    if embedded:
        backends.models.tagger.describe(library.uid, None, image)
    with backends.catalog.writing(library) as tx:
        garbage.reserve(tx.db, image.folder)
        content = contents.add(tx, contents.NewContent(image.folder, True, name, 240, 200, 1, name, None, None, None))
        photo_writes.store(tx, photo_writes.NewPhoto(name, {"name": name}, [], False), content, Comparisons(None))


def found(backends, library, text, page=None, **labels):
    results = backends.text_search.search(library, page or Page(10), text, "", labels)
    return [(each.photo.photo_id, each.reason) for each in results.found]


def test_matches_by_appearance_follow_the_words_and_nonsense_finds_nothing(backends):
    library = library_of(backends, p1=view("chelsea.png", 1), p2=view("rocket.jpg", 1), p3=view("coffee.png", 1))
    assert found(backends, library, "a cup of coffee") == [("p3", "looks")]
    assert [found(backends, library, text) for text in ("asdfgh", "%", "violin")] == [[], [], []]
    assert found(backends, library_of(backends), "cat") == []

    add(backends, library, "p4", view("chelsea.png", 2), embedded=False)
    until(lambda: len(found(backends, library, "cat")) == 2)
    assert found(backends, library, "cat", name="p4") == [("p4", "looks")]
    with backends.catalog.writing(library) as tx:
        tagging.tag_by_person(tx, "p2", None, "Cat", "")
    whole, page = found(backends, library, "cat"), Page(1)
    assert whole[0] == ("p2", "tags")
    assert [found(backends, library, "cat", page)[0] for _ in range(3)] == whole
    assert page.after is None
    with backends.catalog.writing(library) as tx:
        tagging.tag_by_person(tx, "p1", None, "Cat", "")
    assert found(backends, library, "cat") == [("p1", "tags"), ("p2", "tags"), ("p4", "looks")]


def test_predictions_and_kinds_are_found_once_and_a_refused_word_is_not(backends):
    cat = view("chelsea.png", 1)
    library = library_of(backends, p1=cat, p2=cat, p3=view("coffee.png", 1), p4=view("rocket.jpg", 1))
    claim = Event(Action.SUGGESTED, "", Source.PREDICTED, operation_id="predicting")
    with backends.catalog.writing(library) as tx:
        predictions.store(tx, "p1", {"cats": 0.6, "Tom": 0.8}, claim)
        predictions.store(tx, "p3", {"kitten": 0.7, "carrot": 0.9}, claim)
        tagging.tag_by_person(tx, "p4", None, "kitten", "")
        blocks.add(tx, "p2", "animals", None)

    whole, page = found(backends, library, "cat"), Page(1)
    assert whole == [(name, "looks") for name in ("p4", "p3", "p1")]
    assert [found(backends, library, "cat", page)[0] for _ in whole] == whole
    assert page.after is None
    assert [found(backends, library, text) for text in ("tom", "p1 cat", "car")] == [[("p1", "looks")]] * 2 + [[]]
    assert found(backends, library, "tom", name="p3") == []


def test_matches_are_paged_to_their_end_and_only_photos_inside_the_filter_are_pending(backends, monkeypatch):
    monkeypatch.setattr(text_search, "_PICTURES_AT_ONCE", 1)
    monkeypatch.setattr(text_search, "_MATCHES_AT_ONCE", 1)
    cat = view("chelsea.png", 1)
    library, page = library_of(backends, old=cat, p1=cat, p3=view("chelsea.png", 2), p2=cat), Page(1)
    backends.blobs.delete_folder(f"libraries/{library.uid}/old")  # so that its embedding cannot be derived again
    whole = found(backends, library, "cat")
    assert sorted(whole) == [(name, "looks") for name in ("p1", "p2", "p3")]
    assert [found(backends, library, "cat", page)[0] for _ in range(3)] == whole
    assert page.after is None
    filters = [{}, {"name": "old"}, {"name": "p1"}]
    pending = [backends.text_search.search(library, Page(9), "cat", "", each).pending_count for each in filters]
    assert pending == [1, 1, 0]


def test_an_answer_is_approximate_if_any_of_the_index_s_was_unless_it_is_to_be_exhaustive(backends, monkeypatch):
    library = library_of(backends, p1=view("chelsea.png", 1), p2=view("chelsea.png", 2))
    search_shard = TextChannel.search_shard

    def first_is_approximate(channel, shard, query, plan):
        approximate = query.max_score == 1 and not query.exhaustive
        return replace(search_shard(channel, shard, query, plan), approximate=approximate)

    monkeypatch.setattr(TextChannel, "search_shard", first_is_approximate)
    monkeypatch.setattr(text_search, "_MATCHES_AT_ONCE", 1)
    search = partial(backends.text_search.search, library, Page(9), "cat", "", {})
    assert [search(exhaustive=each).approximate for each in (False, True)] == [True, False]


def test_what_another_gateway_has_deleted_is_forgotten(backends, matrices):
    library, seen = library_of(backends, p1=view("chelsea.png", 1), p2=view("coffee.png", 1)), {}
    assert found(backends, library, "cat") == [("p1", "looks")]
    backends.caches.catch_up(seen)
    with backends.catalog.writing(library) as tx:
        deletion.delete_photo(tx, photos.get(tx, "p1"))
    backends.caches.catch_up(seen)
    until(lambda: len(matrices[library.uid].rows.keys) == 1)
    assert found(backends, library, "cat") == []
    backends.models.tagger.prepare(library.uid, None, ["Rex"])
    assert library.uid in backends.models.tagger.cached_libraries()
    with backends.catalog.writing(library) as tx:
        libraries.delete(tx, force=True)
    backends.caches.catch_up(seen)
    assert library.uid not in backends.models.tagger.cached_libraries()
    until(lambda: library.uid not in matrices)


def test_a_word_that_is_no_longer_used_leaves_the_gateway(backends, monkeypatch):
    library = library_of(backends)
    backends.models.tagger.prepare(library.uid, None, ["Rex"])
    backends.caches.catch_up({})
    assert library.uid in backends.models.tagger.cached_libraries()
    monkeypatch.setattr(album_tagger, "_IDLE_WORD_SECONDS", 0)
    backends.caches.catch_up({})
    assert library.uid not in backends.models.tagger.cached_libraries()


def test_a_deletion_after_a_rebuild_makes_no_embedding_with_the_former_encoder(backends, matrices):
    library = library_of(backends)
    assert found(backends, library, "cat") == []
    with backends.catalog.writing(library) as tx:
        upkeep.set_encoder(tx, ENCODERS["dinov2"].version)
    add(backends, library, "later", view("chelsea.png", 1), embedded=False)

    backends.collector.clear_deleted_photos(library)

    until(lambda: library.uid not in matrices, 30)
    names = backends.blobs.names(f"libraries/{library.uid}/later")
    assert names == ["features-1.safetensors", "tokens-1.safetensors", "working.jpg"]  # the index derived the first two


def test_a_search_is_unavailable_while_the_index_is_down(settings, backends, running_index):
    library = library_of(backends, p1=view("chelsea.png", 1))
    running_index.close()
    with pytest.raises(Unavailable):
        found(backends, library, "cat")
    running_index.enter_context(index.serving(settings))
    assert eventually(lambda: found(backends, library, "cat")) == [("p1", "looks")]
