"""Writes transformer layers as ONNX nodes. Activations are (tokens, width): a graph takes one input at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Reads one tensor of a checkpoint by name.
Weights = Callable[[str], NDArray[np.float32]]

_TINY = np.array(1e-12, np.float32)
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits. 2 * 255 * 64 is the most that cannot saturate.
_WEIGHT_LIMIT = 64


@dataclass(frozen=True)
class Affine:
    """The parameters of a linear layer, with `weight` (outputs, inputs), or of a layer norm, with `weight` (width,)."""

    weight: NDArray[np.float32]
    bias: NDArray[np.float32]

    @classmethod
    def named(cls, weights: Weights, name: str) -> "Affine":
        return cls(weights(f"{name}.weight"), weights(f"{name}.bias"))

    def scaled(self, factors: NDArray[np.float32]) -> "Affine":
        """The linear layer with each output multiplied by its factor."""
        return Affine(self.weight * factors[:, None], self.bias * factors)


@dataclass(frozen=True)
class Block:
    """A pre-norm transformer block."""

    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attention_output: Affine
    mlp_norm: Affine
    mlp_input: Affine
    mlp_output: Affine
    heads: int
    gelu: str  # ONNX's `approximate`, "tanh" or "none", or "quick" for x * sigmoid(1.702 x)

    @classmethod
    def of_clip(cls, weights: Weights, name: str, heads: int, gelu: str) -> "Block":
        """From a checkpoint that names its tensors as CLIP's does."""
        attention = (f"self_attn.{part}_proj" for part in ("q", "k", "v", "out"))
        parts = ("layer_norm1", *attention, "layer_norm2", "mlp.fc1", "mlp.fc2")
        norm, query, key, value, output, mlp_norm, first, second = (Affine.named(weights, f"{name}.{p}") for p in parts)
        return cls(norm, query, key, value, output, mlp_norm, first, second, heads, gelu)


class Graph:
    """Each method appends nodes and returns the name of their result."""

    def __init__(self, norm_epsilon: float = 1e-6) -> None:
        import onnx  # half of what the service would spend on imports, and only a build needs it

        self._onnx, self._norm_epsilon, helper = onnx, norm_epsilon, onnx.helper
        # Filled in place, since ONNX's helpers copy every tensor at each level.
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        self._model = helper.make_model(helper.make_graph([], "encoder", [], []), opset_imports=opsets, ir_version=9)
        self._nodes = self._model.graph.node
        self.last_attention = ""  # (heads, asking tokens, tokens)

    def node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        name = f"{kind}_{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(self._onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, np.array(shape, np.int64))

    def token(self, x: str, position: int) -> str:
        return self.node("Gather", x, np.array([position], np.int64), axis=0)

    def look_up(self, weights: Weights, table: str, ids: str) -> str:
        """Rows of a table of token embeddings, which is kept at half precision."""
        rows = self.node("Gather", weights(table).astype(np.float16), ids)
        return self.node("Cast", rows, to=self._element_type(np.float32))

    def positions(self, trained: NDArray[np.float32], patches: str) -> str:
        """The position embeddings of a square grid, row by row, interpolated to the grid of `patches`."""
        side, width = math.isqrt(len(trained)), trained.shape[1]

        def stretching(axis: int) -> str:
            """(patches, side). Two products with these are far quicker than resizing the embeddings."""
            sizes = self.node("Shape", patches, start=axis, end=axis + 1), np.array([side], np.int64)
            same = np.eye(side, dtype=np.float32)
            return self.node("Resize", same, "", "", self.node("Concat", *sizes, axis=0), mode="cubic")

        columns = self.reshape(self.node("MatMul", stretching(1), trained.reshape(side, side, width)), side, -1)
        return self.reshape(self.node("MatMul", stretching(0), columns), -1, width)

    def norm(self, x: str, layer: Affine) -> str:
        return self.node("LayerNormalization", x, layer.weight, layer.bias, epsilon=self._norm_epsilon)

    def linear(self, x: str, layer: Affine) -> str:
        return self.node("Gemm", x, layer.weight, layer.bias, transB=1)

    def int8_linear(self, x: str, layer: Affine) -> str:
        """Weights get a scale for each output, and activations one for each token.

        A few tokens of a ViT are far larger than the rest. Under one scale for all, the cosine to the float
        model falls from 0.997 to 0.99.
        """
        steps = np.maximum(np.abs(layer.weight).max(axis=1), _TINY) / _WEIGHT_LIMIT
        levels = np.rint(layer.weight.T / steps).astype(np.int8)
        peaks = self.node("Max", self.node("ReduceMax", self.node("Abs", x), np.array([1], np.int64)), _TINY)
        levelled = self.node("Mul", x, self.node("Reciprocal", peaks))
        product = self.node("DynamicQuantizeMatMul", levelled, levels, steps, domain="com.microsoft")
        return self.node("Add", self.node("Mul", product, peaks), layer.bias)

    def attend(self, query: str, key: str, value: str, heads: int, width: int, mask: str = "") -> str:
        """`mask` is (tokens, tokens), and is added to the logits."""

        def by_head(x: str, order: Sequence[int]) -> str:
            return self.node("Transpose", self.reshape(x, -1, heads, width // heads), perm=order)

        logits = self.node("MatMul", by_head(query, (1, 0, 2)), by_head(key, (1, 2, 0)))
        logits = self.node("Mul", logits, np.array((width // heads) ** -0.5, np.float32))
        self.last_attention = self.node("Softmax", self.node("Add", logits, mask) if mask else logits)
        mixed = self.node("MatMul", self.last_attention, by_head(value, (1, 0, 2)))
        return self.reshape(self.node("Transpose", mixed, perm=(1, 0, 2)), -1, width)

    def block(self, x: str, block: Block, *, only: int | None = None, mask: str = "") -> str:
        """With `only`, just that token's output is computed, which is all that a last block is asked for."""
        asking = normed = self.norm(x, block.attention_norm)
        if only is not None:
            x, asking = self.token(x, only), self.token(normed, only)
        query = self.int8_linear(asking, block.query)
        key, value = self.int8_linear(normed, block.key), self.int8_linear(normed, block.value)
        mixed = self.attend(query, key, value, block.heads, len(block.query.bias), mask)
        x = self.node("Add", x, self.int8_linear(mixed, block.attention_output))
        hidden = self.int8_linear(self.norm(x, block.mlp_norm), block.mlp_input)
        if block.gelu == "quick":
            hidden = self.node("QuickGelu", hidden, domain="com.microsoft")
        else:
            hidden = self.node("Gelu", hidden, approximate=block.gelu)
        return self.node("Add", x, self.int8_linear(hidden, block.mlp_output))

    def serialized(self, inputs: Mapping[str, tuple[DTypeLike, Sequence[int | str]]], *outputs: str) -> bytes:
        """The model, given the element type and shape of each input."""
        graph, described = self._model.graph, self._onnx.helper.make_tensor_value_info
        graph.input.extend(described(name, self._element_type(kind), shape) for name, (kind, shape) in inputs.items())
        graph.output.extend(described(name, self._element_type(np.float32), (None, None)) for name in outputs)
        return bytes(self._model.SerializeToString())

    def _element_type(self, kind: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind)))

    def _constant(self, array: NDArray[Any]) -> str:
        constants = self._model.graph.initializer
        name = f"constant_{len(constants)}"
        constants.add().CopyFrom(self._onnx.numpy_helper.from_array(array, name))
        return name
