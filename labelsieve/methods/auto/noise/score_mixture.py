"""Robust regression of scores, on a scale from 0 to 1, as a mixture of inliers and outliers.

    P(given = v | x) = (1 − rate) · inlier(v | x) + rate · uniform(v)
    inlier(v | x)    ∝ exp(popularity_v) · Student-t((v − centre(x)) / width(x))

The centre and the logarithm of the width are linear in a basis of the predictions. The fit
maximises the posterior under a beta prior on the outlier rate and Gaussian priors on the rest. See
Box and Tiao (1968), "A Bayesian approach to some outlier problems".

The cautious prior expects almost no outliers, and weighs as √rows. Under it, scores that are merely
rare are put down to their low popularity.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values, softmax
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.scores
_SPREADS = {
    "centre": _TUNED.centre_spread,
    "width": _TUNED.width_spread,
    "popularity": _TUNED.popularity_spread,
}
_STEPS = {"centre": 0.2, "popularity": 3, "outliers": 2}


@dataclass(frozen=True)
class Levels:
    """The few values that the labels take, or else even steps along the scale."""

    values: Floats
    shares: Floats
    """How likely an outlier is to land on each."""

    @classmethod
    def of(cls, scores: Floats) -> Self:
        values, most = np.unique(scores), _TUNED.max_levels
        if len(values) <= most and len(scores) >= _TUNED.min_rows_per_level * len(values):
            return cls(values, np.full(len(values), 1 / len(values)))
        shares = np.full(most, 1 / (most - 1))
        shares[[0, -1]] /= 2
        return cls(np.linspace(0, 1, most), shares)

    def nearest(self, scores: Floats) -> Ints:
        # The nudge settles a score that lies just between two levels the same way in any unit.
        return np.searchsorted((self.values[1:] + self.values[:-1]) / 2 + 1e-7, scores)


@dataclass(frozen=True)
class ScoreMixture:
    levels: Levels
    values: Values

    @property
    def outlier_rate(self) -> float:
        return float(expit(self.values["outliers"]))

    @property
    def slopes(self) -> Floats:
        """How far each prediction moves the centre."""
        return self.values["centre"][1:-2]

    def inliers(self, predictions: Floats) -> Matrix:
        """The probability of each level. `predictions` are rows × models, standardised."""
        return _inliers(self.levels, self.values, _basis(predictions))[0]


class ScoreMixtureFit:
    """The rows come in random order, and the first of them are enough."""

    def __init__(
        self, predictions: Floats, scores: Floats, levels: Levels, *, cautious: bool = False
    ) -> None:
        self._levels = levels
        basis, scores = _basis(predictions[: _TUNED.max_rows]), scores[: _TUNED.max_rows]
        self._basis, self._level = basis, self._levels.nearest(scores)
        centre = np.append(np.linalg.lstsq(basis[:, :-2], scores, rcond=1e-4)[0], [0, 0])
        width = np.zeros(basis.shape[1])
        width[0] = np.log(np.median(np.abs(scores - basis @ centre)) + _TUNED.min_width)
        # Outliers land on every level alike, so where some levels are rare there can be but few.
        bands = min(len(levels.values), _TUNED.rare_bands)
        counts = np.histogram(scores, bands, (0, 1))[0]
        rare = np.quantile(counts[counts > 0], _TUNED.rare_quantile) / counts.mean()
        self._expected = _TUNED.expected_outlier_rate * min(1, rare / _TUNED.rare_ratio)
        self._pseudo_rows = _TUNED.prior_strength * len(scores) + 1
        if cautious:
            self._expected = _TUNED.cautious_outlier_rate
            self._pseudo_rows = _TUNED.cautious_strength * np.sqrt(len(scores))
        self._start = {
            "centre": centre,
            "width": width,
            "popularity": np.zeros(len(self._levels.values)),
            "outliers": np.array(_TUNED.start_outlier_odds),
        }

    def objective(self) -> Objective:
        return Objective("noise model", self._loss, self._start, _STEPS)

    def solve(self, optimiser: Optimiser) -> ScoreMixture:
        return ScoreMixture(self._levels, optimiser.minimise(self.objective()))

    def _loss(self, values: Values) -> tuple[float, Values]:
        basis, level, freedom = self._basis, self._level, _TUNED.degrees_of_freedom
        rows = np.arange(len(level))
        probabilities, distances, widths = _inliers(self._levels, values, basis)
        rate = expit(values["outliers"].clip(-20, 20))
        inlier = (1 - rate) * probabilities[rows, level]
        likelihood = inlier + rate * self._levels.shares[level]
        inlier /= likelihood
        by_logit = probabilities * inlier[:, None]
        by_logit[rows, level] -= inlier
        by_distance = by_logit * (freedom + 1) * distances / (freedom + distances**2)
        by_log_width = (by_distance * distances).sum(axis=1) * (1 - _TUNED.min_width / widths)

        pseudo_rows, expected = self._pseudo_rows, self._expected
        log_prior = expected * np.log(rate) + (1 - expected) * np.log1p(-rate)
        loss = -np.log(likelihood).sum() - pseudo_rows * log_prior
        gradient = {
            "centre": basis.T @ (by_distance.sum(axis=1) / widths),
            "width": basis.T @ by_log_width,
            "popularity": by_logit.sum(axis=0),
            "outliers": (inlier - 1 + rate).sum() + pseudo_rows * (rate - expected),
        }
        for name, spread in _SPREADS.items():
            moved = (values[name] - self._start[name]) / spread
            loss += moved @ moved / 2
            gradient[name] += moved / spread
        return loss / len(rows), {name: part / len(rows) for name, part in gradient.items()}


def fit_mixtures(
    predictions: Floats, scores: Floats, optimiser: Optimiser, levels: Levels | None = None
) -> tuple[ScoreMixture, ScoreMixture]:
    """The usual fit, and the cautious one."""
    scores = scores.clip(0, 1)
    levels = levels or Levels.of(scores)
    usual = ScoreMixtureFit(predictions, scores, levels).solve(optimiser)
    cautious = ScoreMixtureFit(predictions, scores, levels, cautious=True).solve(optimiser)
    return usual, cautious


def log_student(distances: Floats, freedom: float = _TUNED.degrees_of_freedom) -> Floats:
    """The logarithm of Student's density, but for a constant."""
    return -(freedom + 1) / 2 * np.log1p(distances**2 / freedom)


def _basis(predictions: Floats) -> Floats:
    """A constant, each prediction, and two gentle bends."""
    mean = predictions.mean(axis=1)
    bend = np.tanh(mean)
    bends = bend**2, bend - _TUNED.bend_slope * mean
    return np.column_stack([np.ones(len(mean)), predictions, *bends])


def _inliers(levels: Levels, values: Values, basis: Floats) -> tuple[Matrix, Floats, Floats]:
    widths = _TUNED.min_width + np.exp((basis @ values["width"]).clip(-10, 3))
    distances = (levels.values - (basis @ values["centre"])[:, None]) / widths[:, None]
    logits = values["popularity"] + np.log(levels.shares) + log_student(distances)
    return softmax(logits), distances, widths
