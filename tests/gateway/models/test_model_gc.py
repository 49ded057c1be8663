from types import SimpleNamespace

from tagweave.gateway.models import model_gc
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import photos, upkeep
from tests.gateway.objects.test_arrivals import BOX, MINE, add


def test_a_former_encoder_s_crops_go_with_its_embeddings(catalog, tmp_path):
    blobs, former, present = Blobs(tmp_path / "blobs"), "siglip-abc-1", "siglip-abc-10"
    with catalog.writing("one") as tx:
        add(tx, "photo", MINE)
        image = photos.get(tx, "photo").image
        upkeep.set_encoder(tx, former)
        upkeep.set_encoder(tx, present)
    kept = [image.working_copy_key, image.embedding_key(present), image.crop_key(present, BOX)]
    for key in (*kept, image.embedding_key(former), image.crop_key(former, BOX)):
        blobs.write(key, b"any")

    tagger = SimpleNamespace(prune=lambda *_: None)
    model_gc.collect(SimpleNamespace(catalog=catalog, blobs=blobs, tagger=tagger), tx.library)

    assert [f"{image.folder}/{name}" for name in blobs.names(image.folder)] == sorted(kept)
