"""DINOv2 small (Oquab et al. 2023), from the tensors of its checkpoint."""

import numpy as np
from numpy.typing import NDArray

from tagweave.features.encoders.graph import Affine, Block, Graph, Weights
from tagweave.features.encoders.patches import Edges, cut, resized

_LAYERS, _HEADS, _WIDTH = 12, 6, 384
_SIDE, _PATCH = 224, 14
_IMAGENET_MEAN = 0.485, 0.456, 0.406
_IMAGENET_DEVIATION = 0.229, 0.224, 0.225


def patches(pixels: NDArray[np.uint8], rough: bool) -> NDArray[np.float32]:
    """The middle square, of 7/8 of the shorter side. That is cheap enough to serve as the rough view too."""
    height, width, _ = pixels.shape
    side = min(height, width) * _SIDE / 256
    x, y = (width - side) / 2, (height - side) / 2
    return patch_grid(pixels, _SIDE // _PATCH, _SIDE // _PATCH, (x, y, x + side, y + side))


def patch_grid(pixels: NDArray[np.uint8], rows: int, columns: int, part: Edges | None = None) -> NDArray[np.float32]:
    return cut(resized(pixels, (_PATCH * columns, _PATCH * rows), part), _PATCH, _IMAGENET_MEAN, _IMAGENET_DEVIATION)


def image_graph(weights: Weights) -> bytes:
    """Takes a grid of patches of any size. Gives the tokens, class token first, and its last attention to them."""
    graph = Graph()
    places = weights("embeddings.position_embeddings")[0]
    convolution = Affine.named(weights, "embeddings.patch_embeddings.projection")
    projection = Affine(convolution.weight.reshape(_WIDTH, -1), convolution.bias)
    x = graph.linear(graph.reshape("patches", -1, projection.weight.shape[1]), projection)
    x = graph.node("Add", x, graph.positions(places[1:], "patches"))
    x = graph.node("Concat", weights("embeddings.cls_token")[0] + places[:1], x, axis=0)
    for layer in range(_LAYERS):
        x = graph.block(x, _block(weights, f"encoder.layer.{layer}"))
    x = graph.norm(x, Affine.named(weights, "layernorm"))
    attention = graph.node("Gather", graph.last_attention, np.array(0, np.int64), axis=1)
    return graph.serialized({"patches": (np.float32, ("rows", "columns", 3 * _PATCH**2))}, x, attention)


def _block(weights: Weights, name: str) -> Block:
    def layer(part: str) -> Affine:
        return Affine.named(weights, f"{name}.{part}")

    return Block(
        attention_norm=layer("norm1"),
        query=layer("attention.attention.query"),
        key=layer("attention.attention.key"),
        value=layer("attention.attention.value"),
        attention_output=layer("attention.output.dense").scaled(weights(f"{name}.layer_scale1.lambda1")),
        mlp_norm=layer("norm2"),
        mlp_input=layer("mlp.fc1"),
        mlp_output=layer("mlp.fc2").scaled(weights(f"{name}.layer_scale2.lambda1")),
        heads=_HEADS,
        gelu="none",
    )
