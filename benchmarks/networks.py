"""Fits the product's small networks, and writes their weights with their provenance."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from tagweave.domain.network import Network


def fit_network(
    inputs: NDArray[np.float64], right: NDArray[np.bool_], weights: NDArray[np.float64], units: int, penalty: float
) -> Network:
    scaler = StandardScaler().fit(inputs, sample_weight=weights)
    network = MLPClassifier([units], "tanh", solver="lbfgs", alpha=penalty, max_iter=300, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaler.transform(inputs), right, weights)
    (hidden, output), (biases, [bias]) = network.coefs_, network.intercepts_
    hidden = hidden / scaler.scale_[:, None]
    return Network(hidden, biases - scaler.mean_ @ hidden, output[:, 0], bias)


def write_weights(path: Path, provenance: Mapping[str, object], parts: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    """As `stored_weights` reads them, with a line for each part."""
    rounded = {
        part: {name: np.asarray(array, np.float64).round(4).tolist() for name, array in arrays.items()}
        for part, arrays in parts.items()
    }
    lines = [f'"{name}": {json.dumps(part)}' for name, part in {"provenance": provenance, **rounded}.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
