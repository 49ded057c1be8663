from types import SimpleNamespace

import numpy as np

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import Proposals
from tagweave.features import proposals
from tagweave.features.extraction import Extractor, Wanted
from tagweave.store.blobs.arrays import packed, unpacked
from tagweave.store.blobs.storage import Blobs
from tests.support.s3_server import BUCKET
from tests.support.scenes import scene


def test_an_embedding_that_another_process_deleted_is_made_again_though_it_is_in_memory(s3):
    blobs = Blobs(location := s3.new_location())
    encoder = SimpleNamespace(version="any", embed_image=lambda pixels: np.ones(4, np.float32))
    extractor = Extractor(blobs, encoder, None, None)
    copy, made = extractor.ingest(scene(1), "photo", local_features=False)
    for key, data in made.items():
        blobs.write(key, data)
    image = StoredImage("photo", copy.width, copy.height)
    extractor.embed(image)
    key = image.embedding_key("any")
    s3.client.delete_object(Bucket=BUCKET, Key=f"{location.rpartition('/')[2]}/{key}")
    extractor.restore(image, Wanted(embedding=True))
    assert unpacked(blobs.read(key))["embedding"].tolist() == [1, 1, 1, 1]


def test_a_picture_from_the_first_release_has_its_features_halved_as_it_gains_proposals(tmp_path, monkeypatch):
    monkeypatch.setattr(proposals, "extract", lambda *_: Proposals.none())
    blobs, random = Blobs(tmp_path), np.random.default_rng(0)
    extractor = Extractor(blobs, SimpleNamespace(version="any", embed_image=lambda _: np.ones(4)), None, None)
    copy, made = extractor.ingest(scene(1), "photo", local_features=False)
    image = StoredImage("photo", copy.width, copy.height)
    whole = {
        image.local_features_key: ("descriptors", random.integers(120, size=(500, 128), dtype=np.uint8)),
        image.token_grid_key: ("tokens", random.integers(-60, 60, size=(12, 12, 384), dtype=np.int8)),
    }
    for key, data in (made | {key: packed({name: array}) for key, (name, array) in whole.items()}).items():
        blobs.write(key, data)

    extractor.restore(image, Wanted(proposals=True))

    for key, (name, array) in whole.items():
        assert len(blobs.read(key)) < 0.51 * array.nbytes
        assert np.abs(blobs.read_arrays(key)[name] - array.astype(int)).max() <= 5
