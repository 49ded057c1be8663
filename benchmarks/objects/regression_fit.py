"""Fits a `Regression` whose form says which measures each factor has, and which way each must count.

The signs are known beforehand: more agreement is never less of a match. Held to them, and to so few weights, a fit
carries over to photos of another kind, as a free network of the same measures does not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from tagweave.detector.regression import BIAS, Factor, Regression

Form = Sequence[Sequence[str]]  # routes of factors, each as in "+evidence -size"

_PENALTY = 2.0
_STARTS = 4  # from an unlucky one a route dies, and the others cannot make up for it


def fit_regression(
    names: Sequence[str],
    form: Form,
    measured: NDArray[np.float64],
    right: NDArray[np.bool_],
    worth: NDArray[np.float64],
) -> list[list[Factor]]:
    signed = [[{term[1:]: float(f"{term[0]}1") for term in factor.split()} for factor in route] for route in form]
    shape = Regression.of(names, signed)
    mean = np.average(measured, axis=0, weights=worth)
    spread = np.sqrt(np.average((measured - mean) ** 2, axis=0, weights=worth)) + 1e-9
    inputs = np.column_stack([(measured - mean) / spread, np.ones(len(measured))])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(shape.weights.shape)
        logits = inputs @ weights
        holds = np.minimum(log_expit(logits) @ shape.routes, -1e-12)  # logarithms, for each route
        fails = np.log(-np.expm1(holds))
        wrong = np.minimum(fails.sum(axis=1), -1e-12)
        likely = np.log(-np.expm1(wrong))
        by_wrong = worth * np.where(right, np.exp(wrong - likely), -1)
        slopes = inputs.T @ (-(by_wrong[:, None] * np.exp(holds - fails)) @ shape.routes.T * expit(-logits))
        slopes[:-1] += _PENALTY * weights[:-1]
        return _PENALTY * (weights[:-1] ** 2).sum() / 2 - worth @ np.where(right, likely, wrong), slopes.ravel()

    limits = {1: (0, None), -1: (None, 0), 0: (0, 0)}
    bounds = [*(limits[int(sign)] for sign in shape.weights[:-1].ravel()), *[(None, None)] * shape.weights.shape[1]]
    starts = shape.weights.ravel() * np.random.default_rng(0).uniform(0, 1, (_STARTS, shape.weights.size))
    fits = (minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds) for start in starts)
    found = min(fits, key=lambda each: each.fun).x
    weights = found.reshape(shape.weights.shape)[:-1] / spread[:, None]
    columns = iter(np.vstack([weights, found[-shape.weights.shape[1] :] - mean @ weights]).T.round(3).tolist())
    return [
        [{name: each for name, each in zip([*names, BIAS], next(columns), strict=True) if each} for _ in route]
        for route in form
    ]
