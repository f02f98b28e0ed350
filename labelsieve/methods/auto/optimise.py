"""Minimises a loss over named arrays of parameters."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from labelsieve.arrays import Floats, Matrix

Parameters = dict[str, Floats]
Loss = Callable[[Parameters], tuple[float, Parameters]]
"""Gives the loss, and its gradient under the parameters' own names."""

MOST_CLASSES_FOR_PAIRS = 200
"""With more classes than this, no model has a parameter for each pair of them."""


def minimise(loss: Loss, start: Parameters, steps: dict[str, float] | None = None) -> Parameters:
    """`steps` says how far some parameters must move to matter as much as the others do."""
    sizes = [value.size for value in start.values()]
    scale = np.repeat([(steps or {}).get(name, 1.0) for name in start], sizes)

    def flatten(parameters: Parameters) -> Floats:
        return np.concatenate([np.ravel(parameters[name]) for name in start])

    def unflatten(flat: Floats) -> Parameters:
        parts = np.split(flat * scale, np.cumsum(sizes)[:-1])
        return {name: parts[i].reshape(start[name].shape) for i, name in enumerate(start)}

    def flat_loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = loss(unflatten(flat))
        return value, flatten(gradient) * scale

    options = {"maxiter": 80, "ftol": 1e-6}
    found = minimize(
        flat_loss, flatten(start) / scale, jac=True, method="L-BFGS-B", options=options
    )
    return unflatten(found.x)


def softmax(logits: Floats | Matrix) -> Matrix:
    """Over the last axis, in single precision and with no chance of exactly 0."""
    shifted = np.asarray(logits - logits.max(axis=-1, keepdims=True), np.float32)
    chances = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
    chances /= chances.sum(axis=-1, keepdims=True)
    return chances
