import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import skimage.data

from tagweave.domain.encoders import ENCODERS
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.features.encoders.encoder import text_tower
from tagweave.features.encoders.files import EncoderFiles
from tagweave.features.encoders.loading import fetch_encoder, load_encoder
from tagweave.runtime.settings import Settings
from tests.features.encoders.make_encoder_references import FILE, FOREIGN_WORDS, PHOTOS, WORDS
from tests.support import needs

REFERENCES = safetensors.numpy.load_file(FILE)


@pytest.fixture(scope="module")
def encoder():
    @cache
    def load(name):
        # It runs the graphs that siglip's tests check, so it is not worth a download of its own, even in CI.
        if name == "siglip2" and not EncoderFiles(ENCODERS[name], Settings().models).built():
            pytest.skip("siglip2 is checked after `TAGWEAVE_ENCODER=siglip2 tagweave models fetch`")
        try:
            return load_encoder(name, Settings().models)
        except FailedPrecondition as error:
            needs.missing(str(error))

    return load


@pytest.mark.parametrize("name", ENCODERS)
def test_pictures_agree_with_transformers(encoder, name):
    vectors = np.stack([encoder(name).embed_image(getattr(skimage.data, photo)()) for photo in PHOTOS])
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors * REFERENCES[name]).sum(axis=1).min() >= 0.98


@pytest.mark.parametrize(("name", "words"), [("siglip", WORDS), ("siglip2", FOREIGN_WORDS)])
def test_words_agree_with_transformers(encoder, name, words):
    vectors = encoder(name).embed_words(words)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors * REFERENCES[f"{name}.words"]).sum(axis=1).min() >= 0.98


def test_stored_vectors_are_those_of_their_words(encoder):
    words = built_in_vocabulary()[::400]
    stored = encoder("siglip").embed_words(words)
    files = EncoderFiles(ENCODERS["siglip"], Settings().models)
    tower = text_tower(files)
    assert min(vector @ tower.embed_word(word) for vector, word in zip(stored, words, strict=True)) > 0.99


def test_a_vector_depends_on_neither_company_nor_thread(encoder):
    words = ["axolotl", "東京", "</s>", "?!"]
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda word: encoder("siglip").embed_words([word])[0], words))
    assert np.array_equal(alone, encoder("siglip").embed_words(words))
    assert encoder("siglip").embed_words([]).shape == (0, 768)


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 2048)])
def test_a_picture_may_have_any_size(encoder, name, shape):
    assert np.linalg.norm(encoder(name).embed_image(np.zeros((*shape, 3), np.uint8))) == pytest.approx(1)


def test_dinov2_reads_no_words(encoder):
    assert not encoder("dinov2").reads_text
    with pytest.raises(FailedPrecondition, match="siglip"):
        encoder("dinov2").embed_words(["cat"])


def blank_dinov2():
    shapes = {"embeddings.patch_embeddings.projection": (384, 3, 14, 14), "layernorm": (384,)}
    tensors = {"embeddings.cls_token": (1, 1, 384), "embeddings.position_embeddings": (1, 1370, 384)}
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        attention = ("attention.query", "attention.key", "attention.value", "output.dense")
        shapes |= {f"{layer}.attention.{part}": (384, 384) for part in attention}
        shapes |= {f"{layer}.mlp.fc1": (8, 384), f"{layer}.mlp.fc2": (384, 8)}
        shapes |= {f"{layer}.norm1": (384,), f"{layer}.norm2": (384,)}
        tensors |= {f"{layer}.layer_scale{number}.lambda1": (384,) for number in (1, 2)}
    for name, shape in shapes.items():
        tensors |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return safetensors.numpy.save({name: np.zeros(shape, np.float32) for name, shape in tensors.items()})


@pytest.fixture
def downloads(monkeypatch):
    """Each download takes the first of these files."""
    files = []

    def download(repository, name, revision, local_dir):
        local_dir.mkdir(exist_ok=True)
        (local_dir / name).write_bytes(files.pop(0))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return files


def test_two_fetches_at_once_download_once_and_clear_up_after_a_killed_build(tmp_path, downloads):
    downloads.append(blank_dinov2())
    files = EncoderFiles(ENCODERS["dinov2"], tmp_path)
    files.folder.mkdir()
    (files.folder / ".killed.draft").write_bytes(b"half a graph")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(fetch_encoder, ["dinov2"] * 2, [tmp_path] * 2))
    fetch_encoder("dinov2", tmp_path)

    assert set(files.folder.iterdir()) == {files.image_graph, files.lock}


def test_a_damaged_download_is_not_kept(tmp_path, downloads):
    downloads.append(b"not a checkpoint")
    with pytest.raises(FailedPrecondition, match="tagweave models fetch"):
        fetch_encoder("dinov2", tmp_path)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_refused_download_names_the_cause_and_the_remedy(tmp_path):
    class Refusal(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    script = "import pathlib, tagweave.features.encoders.loading as l; l.fetch_encoder('dinov2', pathlib.Path())"
    with HTTPServer(("127.0.0.1", 0), Refusal) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "home")}
        environment |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        fetch = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
        hub.shutdown()

    message = fetch.stderr.decode().splitlines()[-1]
    assert all(part in message for part in ("FailedPrecondition", "403", "tagweave models fetch"))
