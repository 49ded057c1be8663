"""DINOv2 small (Oquab et al. 2023), from the tensors of its checkpoint."""

import numpy as np
from onnx import TensorProto

from tagweave.features.encoders.graph import Affine, Block, Graph, Weights

_LAYERS, _HEADS, _WIDTH = 12, 6, 384
_TRAINED_GRID = 37  # patches along a side


def image_graph(weights: Weights) -> bytes:
    """Takes a grid of patches of any size. Gives the tokens, class token first, and its last attention to them."""
    graph = Graph()
    places = weights("embeddings.position_embeddings")[0]
    planes = np.ascontiguousarray(places[1:].T).reshape(1, _WIDTH, _TRAINED_GRID, _TRAINED_GRID)
    sizes = graph.node("Concat", np.array([1, _WIDTH], np.int64), graph.node("Shape", "patches", end=2), axis=0)
    resized = graph.reshape(graph.node("Resize", planes, "", "", sizes, mode="cubic"), _WIDTH, -1)
    patches = Affine.named(weights, "embeddings.patch_embeddings.projection")
    projection = Affine(patches.weight.reshape(_WIDTH, -1), patches.bias)
    x = graph.linear(graph.reshape("patches", -1, projection.weight.shape[1]), projection)
    x = graph.node("Add", x, graph.node("Transpose", resized))
    x = graph.node("Concat", weights("embeddings.cls_token")[0] + places[:1], x, axis=0)
    for layer in range(_LAYERS):
        x = graph.block(x, _block(weights, f"encoder.layer.{layer}"))
    x = graph.norm(x, Affine.named(weights, "layernorm"))
    attention = graph.node("Gather", graph.last_attention, np.array(0, np.int64), axis=1)
    return graph.serialized({"patches": (TensorProto.FLOAT, ("rows", "columns", 3 * 14 * 14))}, x, attention)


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
