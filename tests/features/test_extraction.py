from types import SimpleNamespace

import numpy as np

from tagweave.domain.photos.images import StoredImage
from tagweave.features.extraction import Extractor, Wanted
from tagweave.store.blobs.arrays import unpacked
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
