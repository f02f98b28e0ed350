"""Minimises a loss over named arrays of parameters, and notes the fits that do not converge."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.optimiser

Values = dict[str, Floats]


@dataclass(frozen=True)
class Objective:
    name: str
    """What is fitted, as a warning would name it."""
    loss: Callable[[Values], tuple[float, Values]]
    """Gives the loss, and its gradient under the parameters' own names."""
    start: Values
    steps: dict[str, float] = field(default_factory=dict)
    """How far some parameters must move to matter as much as the others do."""


class Optimiser:
    """L-BFGS."""

    def __init__(self) -> None:
        self.unconverged: set[str] = set()

    def minimise(self, objective: Objective) -> Values:
        start = objective.start
        sizes = [value.size for value in start.values()]
        scale = np.repeat([objective.steps.get(name, 1.0) for name in start], sizes)
        losses: list[float] = []

        def flatten(values: Values) -> Floats:
            return np.concatenate([np.ravel(values[name]) for name in start])

        def unflatten(flat: Floats) -> Values:
            parts = np.split(flat * scale, np.cumsum(sizes)[:-1])
            return {name: parts[i].reshape(start[name].shape) for i, name in enumerate(start)}

        def flat_loss(flat: Floats) -> tuple[float, Floats]:
            value, gradient = objective.loss(unflatten(flat))
            return value, flatten(gradient) * scale

        def record(intermediate_result: OptimizeResult) -> None:
            losses.append(intermediate_result.fun)

        found = minimize(
            flat_loss,
            flatten(start) / scale,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _TUNED.max_iterations, "ftol": _TUNED.tolerance},
            callback=record,
        )
        if not np.isfinite(found.fun) or not (found.success or _has_levelled(losses)):
            self.unconverged.add(objective.name)
        return unflatten(found.x)


def _has_levelled(losses: list[float]) -> bool:
    """Losses in single precision often stop the line search at the minimum, which is no failure."""
    last = losses[-_TUNED.last_steps :]
    return len(last) > 1 and last[0] - last[-1] < _TUNED.converged_gain * max(abs(last[-1]), 1)


def softmax(logits: Floats | Matrix) -> Matrix:
    """Over the last axis, in single precision and with no probability of exactly 0."""
    shifted = np.asarray(logits - logits.max(axis=-1, keepdims=True), np.float32)
    probabilities = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return probabilities
