"""The two towers of SigLIP base (Zhai et al. 2023), from the tensors of its checkpoint."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling

from tagweave.features.encoders.graph import Affine, Block, Graph, Weights
from tagweave.features.encoders.patches import cut, resized
from tagweave.features.encoders.towers import TextFormat

_LAYERS, _HEADS, _WIDTH = 12, 12, 768
_SIDE, _PATCH = 224, 16
_ROUGH_PATCHES = 81  # two fifths of the cost. With fewer the model loses its way.
_MOST_ASPECT = 6
_MEAN = _DEVIATION = 0.5, 0.5, 0.5

TEXT_FORMAT = TextFormat(prompt="a photo of {}.", tokens=64, end_token=1, pad_token=1)


def patches(pixels: NDArray[np.uint8], rough: bool, resampling: Resampling = Resampling.BICUBIC) -> NDArray[np.float32]:
    """The whole picture, squeezed into a square. A rough view is squeezed only halfway, to keep lettering legible."""
    size = _SIDE, _SIDE
    if rough:
        aspect = min(max(pixels.shape[1] / pixels.shape[0], 1 / _MOST_ASPECT), _MOST_ASPECT)
        rows = round(math.sqrt(_ROUGH_PATCHES / math.sqrt(aspect)))
        size = _ROUGH_PATCHES // rows * _PATCH, rows * _PATCH
    return cut(resized(pixels, size, resampling=resampling), _PATCH, _MEAN, _DEVIATION)


def image_graph(weights: Weights) -> bytes:
    graph = Graph()
    convolution = Affine.named(weights, "vision_model.embeddings.patch_embedding")
    projection = Affine(convolution.weight.reshape(_WIDTH, -1), convolution.bias)
    x = graph.linear(graph.reshape("patches", -1, 3 * _PATCH**2), projection)
    x = graph.node("Add", x, graph.positions(weights("vision_model.embeddings.position_embedding.weight"), "patches"))
    for layer in range(_LAYERS):
        x = graph.block(x, Block.of_clip(weights, f"vision_model.encoder.layers.{layer}", _HEADS, "tanh"))
    x = graph.norm(x, Affine.named(weights, "vision_model.post_layernorm"))
    inputs = {"patches": (np.float32, ("rows", "columns", 3 * _PATCH**2))}
    return graph.serialized(inputs, _attention_pool(graph, x, weights))


def tokenizer(downloads: Path) -> bytes:
    return (downloads / "tokenizer.json").read_bytes()


def text_graph(weights: Weights) -> bytes:
    """Takes exactly 64 tokens. The model attends to its padding, so a shorter input gives another vector."""
    graph = Graph()
    x = graph.look_up(weights, "text_model.embeddings.token_embedding.weight", "tokens")
    x = graph.node("Add", x, weights("text_model.embeddings.position_embedding.weight"))
    for layer in range(_LAYERS):
        block = Block.of_clip(weights, f"text_model.encoder.layers.{layer}", _HEADS, "tanh")
        x = graph.block(x, block, only=-1 if layer == _LAYERS - 1 else None)
    x = graph.norm(x, Affine.named(weights, "text_model.final_layer_norm"))
    inputs = {"tokens": (np.int64, (TEXT_FORMAT.tokens,))}
    return graph.serialized(inputs, graph.linear(x, Affine.named(weights, "text_model.head")))


def _attention_pool(graph: Graph, x: str, weights: Weights) -> str:
    """One learned query reads all the patches. Its errors would go straight to the output, so it stays float."""

    def layer(name: str) -> Affine:
        return Affine.named(weights, f"vision_model.head.{name}")

    stacked = (np.split(weights(f"vision_model.head.attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query, key, value = map(Affine, *stacked)
    # With a single query, the keys' layer folds into it, and the values' layer can follow the mixing.
    probe = weights("vision_model.head.probe")[0] @ query.weight.T + query.bias
    keys, values = (each.weight.reshape(_HEADS, -1, _WIDTH) for each in (key, value))
    asked = (probe.reshape(_HEADS, 1, -1) @ keys)[:, 0] / np.float32(math.sqrt(_WIDTH / _HEADS))
    attention = graph.node("Softmax", graph.node("Gemm", asked, x, transB=1))
    read = graph.reshape(graph.node("MatMul", attention, x), _HEADS, 1, _WIDTH)
    by_head = graph.node("MatMul", read, np.ascontiguousarray(values.transpose(0, 2, 1)))
    mixed = graph.node("Add", graph.reshape(by_head, 1, _WIDTH), value.bias)
    pooled = graph.linear(mixed, layer("attention.out_proj"))
    hidden = graph.linear(graph.norm(pooled, layer("layernorm")), layer("mlp.fc1"))
    return graph.node("Add", pooled, graph.linear(graph.node("Gelu", hidden, approximate="tanh"), layer("mlp.fc2")))
