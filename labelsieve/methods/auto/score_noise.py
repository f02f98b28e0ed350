"""A noise model for scores, on a scale from 0 to 1.

A label is either a stray, drawn from anywhere on the scale, or sound. Sound labels scatter around
the prediction as Student's t, more widely in some parts of the scale, and favour some values.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.optimise import Parameters, minimise, softmax

_MOST_LEVELS = 21
_MOST_ROWS = 8000
_FREEDOM = 12
_LEAST_WIDTH = 0.02
_EXPECTED_STRAYS = 0.2
_PRIOR_STRENGTH = 0.03
"""Imagined rows with the expected share of strays, as a share of the real rows."""
_SPREADS = {"centre": 0.5, "width": 0.5, "favour": 1.0}


@dataclass(frozen=True)
class Levels:
    """The few values that the labels take, or else even steps along the scale."""

    values: Floats
    shares: Floats
    """How likely a stray is to land on each."""

    def nearest(self, scores: Floats) -> Ints:
        # The nudge settles a score that lies just between two levels the same way in any unit.
        return np.searchsorted((self.values[1:] + self.values[:-1]) / 2 + 1e-7, scores)


@dataclass(frozen=True)
class ScoreNoise:
    levels: Levels
    parameters: Parameters

    @property
    def strays(self) -> float:
        return float(expit(self.parameters["strays"]))

    def sound(self, predictions: Floats) -> Matrix:
        """The chance of each level under `predictions`, which are rows × models, standardised."""
        return _sound(self.levels, self.parameters, _basis(predictions))[0]


def student(distances: Floats, freedom: float = _FREEDOM) -> Floats:
    """The logarithm of Student's density, but for a constant."""
    return -(freedom + 1) / 2 * np.log1p(distances**2 / freedom)


def fit_score_noise(predictions: Floats, scores: Floats) -> ScoreNoise:
    """The rows come in random order, and the first of them are enough."""
    scores = scores.clip(0, 1)
    levels = _find_levels(scores)
    basis, scores = _basis(predictions[:_MOST_ROWS]), scores[:_MOST_ROWS]
    rows, level = np.arange(len(scores)), levels.nearest(scores)
    imagined = _PRIOR_STRENGTH * len(rows) + 1
    line = np.linalg.lstsq(basis[:, :-2], scores, rcond=1e-4)[0]
    start = {
        "centre": np.append(line, [0, 0]),
        "width": np.zeros(basis.shape[1]),
        "favour": np.zeros(len(levels.values)),
        "strays": np.array(-2.0),
    }
    start["width"][0] = np.log(np.median(np.abs(scores - basis @ start["centre"])) + _LEAST_WIDTH)

    def loss(found: Parameters) -> tuple[float, Parameters]:
        chances, distances, widths = _sound(levels, found, basis)
        strays = expit(found["strays"].clip(-20, 20))
        sound = (1 - strays) * chances[rows, level]
        likelihood = sound + strays * levels.shares[level]
        sound /= likelihood
        by_logit = chances * sound[:, None]
        by_logit[rows, level] -= sound
        by_distance = by_logit * (_FREEDOM + 1) * distances / (_FREEDOM + distances**2)

        expected = _EXPECTED_STRAYS * np.log(strays) + (1 - _EXPECTED_STRAYS) * np.log1p(-strays)
        value = -np.log(likelihood).sum() - imagined * expected
        gradient = {
            "centre": basis.T @ (by_distance.sum(axis=1) / widths),
            "width": basis.T
            @ ((by_distance * distances).sum(axis=1) * (1 - _LEAST_WIDTH / widths)),
            "favour": by_logit.sum(axis=0),
            "strays": (sound - 1 + strays).sum() + imagined * (strays - _EXPECTED_STRAYS),
        }
        for name, spread in _SPREADS.items():
            moved = (found[name] - start[name]) / spread
            value += moved @ moved / 2
            gradient[name] += moved / spread
        return value / len(rows), {name: part / len(rows) for name, part in gradient.items()}

    return ScoreNoise(levels, minimise(loss, start, {"centre": 0.2, "favour": 3, "strays": 2}))


def _find_levels(scores: Floats) -> Levels:
    values = np.unique(scores)
    if len(values) <= _MOST_LEVELS and len(scores) >= 3 * len(values):
        return Levels(values, np.full(len(values), 1 / len(values)))
    shares = np.full(_MOST_LEVELS, 1 / (_MOST_LEVELS - 1))
    shares[[0, -1]] /= 2
    return Levels(np.linspace(0, 1, _MOST_LEVELS), shares)


def _basis(predictions: Floats) -> Floats:
    """A constant, each prediction, and two gentle bends."""
    mean = predictions.mean(axis=1)
    bend = np.tanh(mean)
    return np.column_stack([np.ones(len(mean)), predictions, bend**2, bend - 0.6 * mean])


def _sound(levels: Levels, found: Parameters, basis: Floats) -> tuple[Matrix, Floats, Floats]:
    widths = _LEAST_WIDTH + np.exp((basis @ found["width"]).clip(-10, 3))
    distances = (levels.values - (basis @ found["centre"])[:, None]) / widths[:, None]
    return softmax(found["favour"] + np.log(levels.shares) + student(distances)), distances, widths
