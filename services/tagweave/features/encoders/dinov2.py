"""DINOv2 small (Oquab et al. 2023) at 224 pixels, from the tensors of its checkpoint. Its output is the class token."""

import cv2
import numpy as np
from onnx import TensorProto

from tagweave.features.encoders.graph import Affine, Block, Graph, Weights

_LAYERS, _HEADS, _WIDTH = 12, 6, 384
_TRAINED_GRID, _GRID = 37, 16  # patches along a side


def image_graph(weights: Weights) -> bytes:
    graph = Graph()
    places = weights("embeddings.position_embeddings")[0]
    planes = np.ascontiguousarray(places[1:].T).reshape(_WIDTH, _TRAINED_GRID, _TRAINED_GRID)
    resized = np.stack([cv2.resize(plane, (_GRID, _GRID), interpolation=cv2.INTER_CUBIC) for plane in planes], axis=-1)
    patches = Affine.named(weights, "embeddings.patch_embeddings.projection")
    x = graph.linear("patches", Affine(patches.weight.reshape(_WIDTH, -1), patches.bias))
    x = graph.node("Add", x, resized.reshape(-1, _WIDTH))
    x = graph.node("Concat", weights("embeddings.cls_token")[0] + places[:1], x, axis=0)
    for layer in range(_LAYERS):
        x = graph.block(x, _block(weights, f"encoder.layer.{layer}"), only=0 if layer == _LAYERS - 1 else None)
    x = graph.norm(x, Affine.named(weights, "layernorm"))
    return graph.serialized({"patches": (TensorProto.FLOAT, (_GRID**2, 3 * 14 * 14))}, x)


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
