"""Logistic regressions, joined by `and` and `or`. Each has a few named measures, so its weights can be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BIAS = "bias"

Factor = Mapping[str, float]  # weights by measure, and the bias
Routes = Sequence[Sequence[Factor]]


@dataclass(frozen=True)
class Regression:
    """It holds if any of its routes does, and a route holds if all of its factors do."""

    weights: NDArray[np.float64]  # (measures + 1, factors), with the biases last
    routes: NDArray[np.float64]  # (factors, routes): 1 where a factor belongs to a route

    @classmethod
    def of(cls, measures: Sequence[str], routes: Routes) -> "Regression":
        factors = [factor for route in routes for factor in route]
        weights = np.zeros((len(measures) + 1, len(factors)))
        for column, factor in enumerate(factors):
            weights[[[*measures, BIAS].index(name) for name in factor], column] = list(factor.values())
        return cls(weights, np.repeat(np.eye(len(routes)), list(map(len, routes)), axis=0))

    def chances(self, measured: NDArray[np.float64]) -> NDArray[np.float64]:
        logits = measured @ self.weights[:-1] + self.weights[-1]
        return np.asarray(1 - (-np.expm1(-np.logaddexp(0, -logits) @ self.routes)).prod(axis=1))
