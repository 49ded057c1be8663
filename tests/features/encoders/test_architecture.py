import sys
from types import SimpleNamespace

import numpy as np
import pydantic
import pytest
import safetensors.numpy

from tagweave.domain.encoders import ENCODERS, EncoderSpec
from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.features.encoders.architecture import architecture_of
from tagweave.features.encoders.building import convert
from tagweave.features.encoders.cache import EncoderCache
from tagweave.features.encoders.files import EncoderFiles
from tagweave.features.encoders.graph import Affine, Graph
from tagweave.features.encoders.loading import fetch_encoder
from tagweave.runtime.settings import Settings


def test_the_versions_that_name_stored_embeddings_stay():
    assert {"siglip-7fd15f06-2", "dinov2-ed25f3a3-2"} <= {spec.version for spec in ENCODERS.values()}


@pytest.mark.parametrize("name", ENCODERS)
def test_each_row_has_a_module_with_what_it_needs(name):
    provided = set(dir(architecture_of(ENCODERS[name])))
    assert {"patches", "image_graph"} <= provided
    assert ({"text_graph", "TEXT_FORMAT"} <= provided) == ENCODERS[name].reads_text


def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(pydantic.ValidationError, match="siglip, siglip2, dinov2"):
        Settings(encoder="graph")
    with pytest.raises(InvalidArgument, match="siglip, siglip2, dinov2"):
        fetch_encoder("graph", tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_new_encoder_is_one_row_and_one_module(tmp_path, monkeypatch):
    def image_graph(weights):
        graph = Graph()
        output = graph.linear("colour", Affine.named(weights, "head"))
        return graph.serialized({"colour": (np.float32, (1, 3))}, output)

    module = SimpleNamespace(image_graph=image_graph, patches=lambda rgb, rough: rgb.mean((0, 1), np.float32)[None])
    spec = EncoderSpec(name="tint", repository="", revision="0" * 40, megabytes=1, reads_text=False, unrelated_cosine=0)
    monkeypatch.setitem(sys.modules, "tagweave.features.encoders.tint", module)
    monkeypatch.setitem(ENCODERS, "tint", spec)
    files = EncoderFiles(spec, tmp_path)
    files.downloads.mkdir(parents=True)
    tensors = {"head.weight": np.eye(3, dtype=np.float32), "head.bias": np.zeros(3, np.float32)}
    safetensors.numpy.save_file(tensors, files.downloads / "model.safetensors")

    convert(files)
    encoder = EncoderCache(Settings(encoder="tint").encoder, tmp_path).get("tint-00000000-1")

    assert encoder.embed_image(np.full((4, 4, 3), (30, 0, 40), np.uint8)) == pytest.approx([0.6, 0, 0.8])
    with pytest.raises(FailedPrecondition, match="the tint encoder reads no words"):
        encoder.embed_words(["cat"])
