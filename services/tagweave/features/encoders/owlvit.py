"""OWL-ViT base (Minderer et al. 2022), an open-vocabulary detector, from the tensors of its checkpoint."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagweave.features.encoders.graph import Affine, Block, Graph, Weights
from tagweave.features.encoders.patches import cut, resized
from tagweave.features.encoders.towers import TextFormat

_LAYERS, _WIDTH, _HEADS, _TEXT_HEADS = 12, 768, 12, 8
_PATCH = 32
_NORM_EPSILON = 1e-5
_CLIP_MEAN = 0.48145466, 0.4578275, 0.40821073
_CLIP_DEVIATION = 0.26862954, 0.26130258, 0.27577711
_PIECES = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"  # that CLIP's byte pairs never cross

TEXT_FORMAT = TextFormat(prompt="a photo of a {}", tokens=16, start_token=49406, end_token=49407)


def patch_grid(pixels: NDArray[np.uint8], rows: int, columns: int) -> NDArray[np.float32]:
    """The whole picture, squeezed into the grid."""
    return cut(resized(pixels, (_PATCH * columns, _PATCH * rows)), _PATCH, _CLIP_MEAN, _CLIP_DEVIATION)


def image_graph(weights: Weights) -> bytes:
    """Takes a grid of patches of any size, and gives four arrays with a row for each patch.

    They are its box's embedding, the shift and the scale of that box's logits, and the input of `boxes`.
    """

    def layer(name: str) -> Affine:
        return Affine.named(weights, name)

    graph, tower = Graph(_NORM_EPSILON), "owlvit.vision_model"
    places = weights(f"{tower}.embeddings.position_embedding.weight")
    convolution = weights(f"{tower}.embeddings.patch_embedding.weight").reshape(_WIDTH, -1)
    x = graph.linear(graph.reshape("patches", -1, 3 * _PATCH**2), Affine(convolution, np.zeros(_WIDTH, np.float32)))
    x = graph.node("Add", x, _positions(graph, places[1:]))
    x = graph.node("Concat", weights(f"{tower}.embeddings.class_embedding") + places[:1], x, axis=0)
    x = graph.norm(x, layer(f"{tower}.pre_layernorm"))
    for number in range(_LAYERS):
        x = graph.block(x, Block.of_clip(weights, f"{tower}.encoder.layers.{number}", _HEADS, "quick"))
    x = graph.norm(x, layer(f"{tower}.post_layernorm"))
    patches = graph.node("Slice", x, np.array([1], np.int64), np.array([np.iinfo(np.int64).max]))
    x = graph.norm(graph.node("Mul", patches, graph.token(x, 0)), layer("layer_norm"))

    scale = graph.node("Elu", graph.linear(x, layer("class_head.logit_scale")))
    hidden = graph.node("Gelu", graph.int8_linear(x, layer("box_head.dense0")))
    hidden = graph.node("Gelu", graph.int8_linear(hidden, layer("box_head.dense1")))
    return graph.serialized(
        {"patches": (np.float32, ("rows", "columns", 3 * _PATCH**2))},
        graph.linear(x, layer("class_head.dense0")),
        graph.linear(x, layer("class_head.logit_shift")),
        graph.node("Add", scale, np.array(1, np.float32)),
        graph.linear(hidden, layer("box_head.dense2")),
    )


def _positions(graph: Graph, trained: NDArray[np.float32]) -> str:
    """As `Graph.positions`, and 30 ms slower. That one's rounding turns a near tie in the tests' reference."""
    side = math.isqrt(len(trained))
    planes = np.ascontiguousarray(trained.T).reshape(1, _WIDTH, side, side)
    sizes = graph.node("Concat", np.array([1, _WIDTH], np.int64), graph.node("Shape", "patches", end=2), axis=0)
    return graph.node("Transpose", graph.reshape(graph.node("Resize", planes, "", "", sizes, mode="cubic"), _WIDTH, -1))


def boxes(offsets: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    """(patches, 4) as x0, y0, x1, y1 in shares of the picture. The model says how each differs from its own patch."""
    across, down = np.meshgrid(np.arange(1, columns + 1) / columns, np.arange(1, rows + 1) / rows)
    own = np.stack(np.broadcast_arrays(across, down, 1 / columns, 1 / rows), axis=-1).reshape(-1, 4)
    centres, sizes = np.hsplit(1 / (1 + np.exp(-offsets) * (1 - own + 1e-4) / (own + 1e-4)), 2)
    return np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1).astype(np.float32)


def tokenizer(downloads: Path) -> bytes:
    """The repository has only the parts of one."""
    _, *merges = (downloads / "merges.txt").read_text(encoding="utf-8").splitlines()
    vocabulary = json.loads((downloads / "vocab.json").read_bytes())
    split = {"type": "Split", "pattern": {"Regex": _PIECES}, "behavior": "Removed", "invert": True}
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    description = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, as_bytes]},
        "model": {
            "type": "BPE",
            "end_of_word_suffix": "</w>",
            "vocab": vocabulary,
            "merges": [m.split() for m in merges],
        },
    }
    return json.dumps(description).encode()


def text_graph(weights: Weights) -> bytes:
    """Takes up to 16 tokens, of which the last is the end token. No token sees later ones, so padding is not needed."""
    graph, tower = Graph(_NORM_EPSILON), "owlvit.text_model"
    length, start = graph.node("Shape", "tokens"), np.zeros(1, np.int64)
    x = graph.look_up(weights, f"{tower}.embeddings.token_embedding.weight", "tokens")
    x = graph.node(
        "Add", x, graph.node("Slice", weights(f"{tower}.embeddings.position_embedding.weight"), start, length)
    )
    later = np.triu(np.full((TEXT_FORMAT.tokens,) * 2, -np.inf, np.float32), 1)
    mask = graph.node("Slice", later, np.zeros(2, np.int64), graph.node("Concat", length, length, axis=0))
    for number in range(_LAYERS):
        x = graph.block(x, Block.of_clip(weights, f"{tower}.encoder.layers.{number}", _TEXT_HEADS, "quick"), mask=mask)
    x = graph.norm(graph.token(x, -1), Affine.named(weights, f"{tower}.final_layer_norm"))
    projection = weights("owlvit.text_projection.weight")
    output = graph.linear(x, Affine(projection, np.zeros(len(projection), np.float32)))
    return graph.serialized({"tokens": (np.int64, ("tokens",))}, output)
