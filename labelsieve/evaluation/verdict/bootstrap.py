"""Measures every arm on the same resampled test rows, so that the arms' differences are paired."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.labels import LabelKind
from labelsieve.labels.scale import Scale
from labelsieve.schemas.verdicts import ArmName

_DRAWS = 2000
_WEIGHTS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Measurement:
    """An arm's figure, or the difference of two."""

    by_seed: Floats
    by_draw: Floats
    """The mean over the seeds, on each resample of the test rows."""

    def __sub__(self, other: "Measurement") -> "Measurement":
        return Measurement(self.by_seed - other.by_seed, self.by_draw - other.by_draw)

    def interval(self) -> tuple[float, float, float]:
        """The figure and its 95% interval, which allows for other test rows and other seeds."""
        draws, seeds = self.by_draw, len(self.by_seed)
        if seeds > 1:
            # Resampling a handful of seeds would understate their spread. Student's t does not.
            error = self.by_seed.std(ddof=1) / math.sqrt(seeds)
            draws = draws + error * np.random.default_rng(0).standard_t(seeds - 1, len(draws))
        low, high = np.quantile(draws, [0.025, 0.975])
        return float(self.by_seed.mean()), float(low), float(high)


def resample(
    predicted: Mapping[ArmName, Floats], truth: Floats, family: Ints, kind: LabelKind
) -> dict[ArmName, Measurement]:
    """Each arm has a row of predictions per seed. Rows of one family are resampled together."""
    family = np.unique(family, return_inverse=True)[1]
    count, random = int(family.max()) + 1, np.random.default_rng(0)
    if kind.measure == "pearson":
        score = partial(_pearson, truth=Scale.of(truth).tame(truth))
    else:
        score = partial(_means)
        predicted = {
            name: np.array([kind.credit(each, truth) for each in by_seed])
            for name, by_seed in predicted.items()
        }
    draws: dict[ArmName, list[Floats]] = {name: [] for name in predicted}
    at_once = max(1, _WEIGHTS_AT_ONCE // len(truth))
    for start in range(0, _DRAWS, at_once):
        picks = random.integers(count, size=(min(at_once, _DRAWS - start), count))
        weights = np.array([np.bincount(pick, minlength=count) for pick in picks], float)[:, family]
        for name, predictions in predicted.items():
            draws[name].append(score(predictions, weights).mean(axis=1))
    once = np.ones((1, len(truth)))
    return {
        name: Measurement(score(predictions, once)[0], np.concatenate(draws[name]))
        for name, predictions in predicted.items()
    }


def _pearson(predictions: Floats, weights: Floats, truth: Floats) -> Floats:
    """It is 0 where either side is constant: such a model has learnt nothing."""
    x, y = _standardised(predictions), _standardised(truth[None])
    mean_x, mean_y = _means(x, weights), _means(y, weights)
    spread = (_means(x * x, weights) - mean_x**2) * (_means(y * y, weights) - mean_y**2)
    covariance = _means(x * y, weights) - mean_x * mean_y
    return np.asarray(covariance / np.sqrt(np.where(spread > 1e-12, spread, np.inf)))


def _standardised(values: Floats) -> Floats:
    spread = np.ptp(values, axis=1, keepdims=True)
    centred = values - values.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spread > 0, values.std(axis=1, keepdims=True), np.inf))


def _means(values: Floats, weights: Floats) -> Floats:
    """Draws × seeds."""
    return np.asarray(weights @ values.T / weights.sum(axis=1, keepdims=True))
