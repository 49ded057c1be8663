import errno
import shutil
from contextlib import closing
from functools import partial

import pytest
from PIL import Image

from tagweave.client import NotFound, PhotoFile
from tagweave.domain.errors import ResourceExhausted
from tagweave.features.encoders.cache import EncoderCache
from tagweave.features.encoders.loading import load_proposer, load_token_encoder
from tagweave.features.servicer import FeatureServicer
from tagweave.gateway.api.photos import PhotoServicer
from tagweave.gateway.wiring import Wiring
from tagweave.internal.v1.features_pb2_grpc import add_FeatureServiceServicer_to_server
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import libraries
from tagweave.store.catalog.database import Catalog
from tagweave.v1.photos_pb2 import AddPhotosRequest
from tests.support.scenes import HERE, emblem, encoded, scene


def index_number(stack, library):
    with closing(Catalog(stack.data / "catalog.sqlite")) as catalog, catalog.reading(library) as tx:
        return tx.library.index_number


@pytest.mark.parametrize("fault", ["damaged", "lost"])
def test_the_same_file_mends_a_working_copy_and_the_tags_stay(stack, library, client, fault, library_files):
    data = scene(1, (1, HERE))
    client.photos.add("a", data)
    tagging = client.tags.get(client.tags.create("a", "badge", HERE).tagging_id)
    [copy] = [path for path in library_files() if path.name == "working.jpg"]
    whole = copy.read_bytes()
    if fault == "lost":
        shutil.rmtree(copy.parent)
    else:
        copy.write_bytes(whole[:5000] + b"rot" + whole[5003:])
    with pytest.raises(NotFound, match="add the same file again"):
        client.photos.thumbnail("a")
    logged = index_number(stack, library)
    assert [each.outcome for _ in range(2) for each in client.photos.add_all([PhotoFile("a", data)])] == [
        "updated",
        "unchanged",
    ]
    assert copy.read_bytes() == whole and index_number(stack, library) > logged
    assert client.photos.thumbnail("a").width == 256
    assert client.tags.get(tagging.tagging_id) == tagging


def test_a_dot_a_blank_and_a_hidden_picture_are_accepted_and_searches_say_why_they_are_empty(client):
    hidden = emblem(1).convert("RGBA")
    hidden.putalpha(0)
    pictures = {"dot": Image.new("RGB", (1, 1), "red"), "blank": Image.new("L", (64, 48), 200), "hidden": hidden}
    pictures["thread"] = Image.new("L", (30_000, 4))
    for name, picture in pictures.items():
        data = encoded(picture, "PNG")
        assert client.photos.add(name, data).width == picture.width
        for search in (client.objects.find, client.objects.recommend):
            assert "blank" in search(name, (0, 0, *picture.size)).empty_reason
    assert "blank" in client.objects.find(encoded(pictures["dot"], "PNG"), (0, 0, 1, 1)).empty_reason


class FillingBlobs(Blobs):
    """Its disk has room for one blob."""

    written = 0

    def write(self, key, data):
        if self.written:
            raise OSError(errno.ENOSPC, "No space left on device")
        super().write(key, data)
        self.written += 1


def test_a_full_disk_is_resource_exhausted_and_leaves_nothing(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    settings = Settings(data=folder, sockets=folder, encoder="dinov2")
    blobs = FillingBlobs(settings.blobs_folder)
    encoders = EncoderCache("dinov2", settings.models), load_token_encoder(settings.models)
    proposer = load_proposer(settings.models, settings.proposal_grid)
    register = partial(add_FeatureServiceServicer_to_server, FeatureServicer(blobs, *encoders, proposer, 1))
    with listening(settings, "features", register, []), closing(Wiring(settings)) as backends:
        with backends.catalog.changing() as db:
            libraries.create(db, "default")
        request = AddPhotosRequest(library_id="default", upload={"photo_id": "a"}, chunk=scene(1))
        with pytest.raises(ResourceExhausted, match="disk is full"):
            list(
                PhotoServicer(backends.photos, backends.text_search, backends.collector).AddPhotos(
                    iter([request]), None
                )
            )
    assert blobs.written == 1
    assert [path for path in settings.blobs_folder.rglob("*") if path.is_file()] == []
