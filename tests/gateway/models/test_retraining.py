"""A model's life after its training. Two gateways, the album services and Redis run for real, with short waits."""

import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest

from tagweave.annotator import servicer as annotator
from tagweave.client import Client, FailedPrecondition, GroupPhoto, NotFound
from tagweave.domain.errors import Unavailable
from tagweave.features import extraction
from tagweave.features import servicer as features
from tagweave.gateway import servicer as gateway
from tagweave.gateway.backends.album_tagger import AlbumTagger
from tagweave.gateway.backends.describer import Describer
from tagweave.gateway.models import model_gc, retraining
from tagweave.gateway.operations import runner
from tagweave.gateway.wiring import Wiring
from tagweave.index import servicer as index
from tagweave.matcher import servicer as matcher
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.rpc.wire import array_from
from tagweave.runtime.settings import Settings
from tagweave.store.cache import shared
from tagweave.store.catalog import upkeep
from tagweave.v1.operations_pb2 import Operation, Training
from tests.support import needs
from tests.support.redis_server import running_redis
from tests.support.remembered_outputs import remembering
from tests.support.scenes import view
from tests.support.stack import until
from tests.support.teaching import train

CAT = {"upload": view("chelsea.png", 9)}


class Services:
    def __init__(self, settings, redis):
        self.settings, self.redis = settings, redis
        self._running = {}

    def start(self, name, module, **changed):
        self.stop(name)
        stack = self._running[name] = ExitStack()
        stack.enter_context(module.serving(self.settings.model_copy(update=changed)))

    def stop(self, name):
        self._running.pop(name, ExitStack()).close()

    def close(self):
        for name in reversed(list(self._running)):
            self.stop(name)

    def socket(self, name):
        return f"unix:{self.settings.sockets / name}"

    def client(self):
        """Of a new library."""
        address, key = (file.read_text().strip() for file in (self.settings.address_file, self.settings.key_file))
        client = Client(address, key, library=(name := uuid.uuid4().hex), user="tester", retry_for=120)
        client.libraries.create(name, auto_predict=False)
        with closing(Wiring(self.settings)) as backends, backends.catalog.reading(name) as tx:
            client.record, client.folder = tx.library, self.settings.blobs_folder / "libraries" / tx.library.uid
        return client

    def cached(self, client):
        return {key.decode().split(":")[-2] for key in self.redis.client.scan_iter(f"*:{client.record.uid}:*")}


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    needs.models("siglip")
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as sockets, running_redis() as redis:
        patch.setattr(extraction, "search_blobs", lambda *_: {})  # no index runs, and they are most of an import
        patch.setattr(retraining, "_ROUND_SECONDS", 0.5)
        patch.setattr(retraining, "_QUIET_SECONDS", 0)
        patch.setattr(upkeep, "GRACE_SECONDS", 0)
        patch.setattr(runner, "_RETRY_SECONDS", 0.25)
        patch.setattr(runner, "_MAX_ATTEMPTS", 1200)  # so that a stalled rebuild still has its five minutes
        patch.setattr(
            shared, "RedisOptions", partial(shared.RedisOptions, timeout_seconds=60)
        )  # a late one is left out
        places = {"data": tmp_path_factory.mktemp("data"), "sockets": Path(sockets), "redis_url": redis.url}
        grid = Settings.model_fields["proposal_grid"].default  # a search by appearance must find the cat
        settings = Settings(**places, encoder="dinov2", port=0, workers=1, proposal_grid=grid)
        with remembering(), closing(Services(settings, redis)) as running:
            for name, module in {"features": features, "matcher": matcher, "annotator": annotator}.items():
                running.start(name, module)
            running.start("other gateway", gateway, listen=running.socket("other"))
            running.start("gateway", gateway)
            yield running


@pytest.fixture
def client(services):
    """With two albums of two tagged photos each, as groups."""
    with services.client() as client:
        for album, name, tag in (("pets", "chelsea.png", "Rex"), ("launch", "rocket.jpg", "rocket")):
            for number in range(2):
                client.photos.add(f"{album}{number}", view(name, number), album_ids=[album])
                client.tags.create(f"{album}{number}", tag)
            client.groups.add_album(album)
        yield client
        client.libraries.delete(client.record.library_id, force=True)


@pytest.fixture
def borrower(services, client):
    with services.client() as borrower:
        client.shares.create(borrower.record.library_id)
        borrower.shares.use(client.record.library_id)
        borrower.photos.add("own", view("chelsea.png", 5))
        yield borrower
        borrower.libraries.delete(borrower.record.library_id, force=True)


def unasked(client):
    """The trainings that started by themselves, oldest first."""
    return [each for each in client.operations.list() if each.training.cause > Training.CAUSE_REQUEST][::-1]


def next_unasked(client, count=1):
    def done():
        time.sleep(0.25)  # the gateway shares this process, and each look costs it some milliseconds
        return next((each for each in unasked(client)[count - 1 :] if each.done), None)

    return until(done)


def files(client, pattern):
    while True:
        try:
            return sorted(path.name for path in client.folder.rglob(pattern))
        except FileNotFoundError:  # a folder went meanwhile
            continue


def test_deletions_lead_to_one_training_and_nothing_of_the_old_model_stays(services, client, borrower, monkeypatch):
    client.photos.add("twin", view("chelsea.png", 0), album_ids=["pets"])
    old = train(client).model
    borrower.albums.annotate(["own"])
    old_files = set(files(client, "models/*"))
    assert services.cached(client) == {old.version}

    with monkeypatch.context() as busy:
        busy.setattr(retraining, "_QUIET_SECONDS", 3600)
        client.albums.update_photos("launch", remove=["launch0"])
        for photo_id in ("launch0", "pets0", "pets1"):
            client.photos.delete(photo_id)
        assert client.albums.annotate(CAT)[0].model_version == old.version
    new = next_unasked(client).training

    assert (new.cause, new.model.photo_count) == (Training.CAUSE_DELETION, 2)  # the twin, and launch1
    assert borrower.albums.annotate(["own"])[0].model_version == new.model.version
    until(lambda: old.version not in services.cached(client))
    until(lambda: len(old_files.intersection(files(client, "models/*"))) == 1)  # the empty table of word vectors
    assert len(unasked(client)) == 1


def test_only_what_a_model_learned_from_counts_and_with_no_tags_left_it_goes(client):
    train(client)
    client.photos.add("later", view("chelsea.png", 5), album_ids=["pets"])
    client.photos.delete("later")
    client.groups.delete("launch")
    assert next_unasked(client).training.model.group_count == 1

    client.photos.add("bare", view("chelsea.png", 6), album_ids=["pets"])
    client.tags.review(reject=[each.tagging_id for each in client.tags.list("pets1")])
    client.photos.delete("pets0")
    assert "held deleted photos and has been removed" in next_unasked(client, 2).error.message
    with pytest.raises(NotFound):
        client.groups.model()
    until(lambda: not files(client, "models/*"))


def test_a_deletion_takes_the_old_visual_words_from_borrowers_too(client, borrower):
    client.operations.wait(client.groups.train("texton"))
    borrower.albums.annotate(["own"], model="texton")
    [old] = files(borrower, "words-*")

    client.albums.update_photos("pets", add=["launch0", "launch1"])
    client.groups.delete("launch")
    assert next_unasked(client).training.model.group_count == 1
    assert set(files(client, "words-*")) == {old}  # no picture has gone

    client.photos.delete("pets0")

    assert next_unasked(client, 2).state == Operation.STATE_SUCCEEDED
    until(lambda: old not in files(client, "words-*") + files(borrower, "words-*"))
    assert len(files(client, "words-*")) == 3
    until(lambda: not files(client, f"models/{old.removeprefix('words-')[:16]}*"))


def test_a_model_that_is_about_to_be_committed_is_not_pruned_and_a_deletion_meanwhile_is_not_missed(
    services, client, monkeypatch
):
    stored, go_on, real = threading.Event(), threading.Event(), AlbumTagger.train

    def paused(*arguments):
        model = real(*arguments)
        stored.set()
        go_on.wait(120)
        return model

    monkeypatch.setattr(AlbumTagger, "train", paused)
    client.photos.add("pets2", view("chelsea.png", 2), album_ids=["pets"])
    operation = client.groups.train()
    assert stored.wait(120)
    before = files(client, "models/*")
    with closing(Wiring(services.settings)) as third_gateway:
        model_gc.collect(third_gateway.models, client.record)
    assert files(client, "models/*") == before != []
    client.photos.delete("pets2")
    go_on.set()

    assert client.operations.wait(operation).training.model.photo_count == 5
    assert next_unasked(client).training.model.photo_count == 4


def test_a_damaged_model_is_refused_clearly_and_trains_itself_again(services, client, borrower):
    version = train(client).model.version
    for path in (client.folder / "models").iterdir():
        path.unlink() if path.stem == version else path.write_bytes(b"damaged")
    services.redis.client.flushall()
    services.start("annotator", annotator)

    with pytest.raises(FailedPrecondition, match="gone or damaged; it is being trained again"):
        borrower.albums.annotate(CAT)

    repair = next_unasked(client).training
    assert (repair.cause, repair.model.version) == (Training.CAUSE_DAMAGE, version)
    assert borrower.albums.annotate(CAT)[0].group_id == "pets"


def test_the_old_encoder_serves_until_a_rebuild_has_replaced_it(services, client, borrower, monkeypatch):
    list(client.groups.add_all([GroupPhoto("breakfast", view("coffee.png", 0), ["coffee"])]))
    client.photos.add("loose", view("chelsea.png", 7))
    old = train(client).model.version
    client.operations.wait(client.suggestions.start(top=1))
    client.tags.review(reject=[each.tagging_id for each in client.tags.list("loose")])
    reviews, answer = list(client.tags.list()), client.albums.annotate(CAT)

    derived, stalled, real = [], [], Describer.derive_embedding

    def stalling(describer, version, image):
        if client.record.uid in image.folder and len(derived) >= 2 and "over" not in stalled:
            stalled.append(image)
            raise Unavailable("stopped")
        real(describer, version, image)
        derived.extend([image] * (client.record.uid in image.folder))

    monkeypatch.setattr(Describer, "derive_embedding", stalling)
    services.start("old features", features, listen=services.socket("old"))
    services.start("features", features, encoder="siglip")
    until(lambda: stalled)

    client.photos.add("new", view("chelsea.png", 9))
    assert client.albums.annotate(CAT) == answer
    assert client.albums.annotate(["new"])[0].tags == answer[0].tags
    assert borrower.albums.annotate(["own"])[0].model_version == old

    both = f"{services.socket('old')},{services.settings.sockets / 'features'}"
    with private_channel(services.settings.model_copy(update={"features_target": both}), "features") as channel:
        mixed = Describer(channel)
        versions = until(lambda: len(seen := {mixed.ask().version for _ in range(4)}) == 2 and sorted(seen))
        assert not any(map(mixed.adopt, versions))
        embedded = [mixed.embed(versions[0], CAT["upload"]) for _ in range(2)]
        assert [len(array_from(each.embedding)) for each in embedded] == [384, 384]

    stalled.append("over")
    rebuilt = next_unasked(client)
    assert (rebuilt.training.cause, len(unasked(client))) == (Training.CAUSE_ENCODER, 1)
    for each in (client, borrower):
        [photo] = each.albums.annotate(CAT, vocabulary=["Rex", "whiskers"], top=2)
        assert (photo.model_version, photo.group_id) == (rebuilt.training.model.version, "pets")
        assert photo.tags[1].score > 0  # only the new encoder reads words
        until(lambda each=each: not files(each, "embedding-dinov2-*"))
    assert [len(files(each, "embedding-siglip-*")) for each in (client, borrower)] == [7, 1]
    assert list(client.tags.list()) == reviews

    stalled.clear()
    services.start("features", features)
    until(lambda: stalled)
    services.start("index", index)
    found = client.photos.search_page("cat")  # by appearance, which only the former encoder can do
    services.stop("index")
    assert "new" in [each.photo.photo_id for each in found.photos]
    stalled.append("over")
    assert next_unasked(client, 2).state == Operation.STATE_SUCCEEDED
    assert not client.photos.search_page("cat").searched_looks
