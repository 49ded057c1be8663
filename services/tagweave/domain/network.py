"""A small fitted network, whose weights are stored as JSON beside the code that uses it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Network:
    hidden_weights: NDArray[np.float64]  # (inputs, units)
    hidden_biases: NDArray[np.float64]
    output_weights: NDArray[np.float64]
    output_bias: NDArray[np.float64]

    def logits(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_biases)
        return np.asarray(hidden @ self.output_weights + self.output_bias)


def logistic(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """In double precision, so that very sure answers still have an order."""
    return np.asarray(1 / (1 + np.exp(-logits.astype(np.float64))))


def stored_weights(package: str, path: str) -> Mapping[str, Mapping[str, NDArray[np.float64]]]:
    """The arrays of each part of a file, by name. Its part `provenance` says how they were fitted."""
    parts: dict[str, Any] = json.loads(files(package).joinpath(path).read_bytes())
    del parts["provenance"]
    return {part: {name: np.array(value) for name, value in arrays.items()} for part, arrays in parts.items()}
