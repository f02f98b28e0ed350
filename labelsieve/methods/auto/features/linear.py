"""Linear models in closed form, fitted once per fold on the rows of all other folds."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.algebra import Algebra, Array
from labelsieve.models.embedding import unit

_TUNED = PARAMETERS.ridge


@dataclass(frozen=True)
class FoldWeights:
    weights: dict[int, Matrix]
    """For each fold, the weights that were learnt without it."""
    overall: Matrix
    """The weights that were learnt from every row, for a fold that had none of them."""

    def predict(self, features: Matrix, folds: Ints) -> Matrix:
        predicted = np.empty((len(features), self.overall.shape[1]), np.float32)
        for fold, rows in _members(folds).items():
            predicted[rows] = features[rows] @ self.weights.get(fold, self.overall)
        return predicted


class Ridge:
    """Ridge regression. The costly part depends on the features alone, so new targets are cheap."""

    def __init__(self, features: Matrix, folds: Ints, targets: Matrix, algebra: Algebra) -> None:
        """`targets` only choose the penalty."""
        self._algebra, self._features = algebra, algebra.put(features)
        self._members = {fold: algebra.put(rows) for fold, rows in _members(folds).items()}
        grams = self._by_fold(lambda rows: _gram(self._features[rows]))
        whole = _total(grams)
        penalty = self._choose_penalty(whole, grams, targets)
        self._factors = {
            fold: algebra.factor(whole - grams.pop(fold), penalty) for fold in list(grams)
        }
        self._overall = algebra.factor(whole, penalty)
        self._last: tuple[Matrix, FoldWeights] | None = None

    def fit(self, targets: Matrix) -> FoldWeights:
        """The checks and the evidence mostly ask for the same fit, so the last one is kept."""
        if not (self._last and np.array_equal(self._last[0], targets)):
            self._last = targets.copy(), self._solve(targets)
        return self._last[1]

    def _solve(self, targets: Matrix) -> FoldWeights:
        algebra, mean = self._algebra, targets.mean(axis=0)
        centred = algebra.put(targets - mean)
        sums = self._by_fold(lambda rows: self._features[rows].T @ centred[rows])
        whole = _total(sums)

        def solve(factor: Array, total: Array) -> Matrix:
            weights = algebra.get(algebra.solve(factor, total))
            weights[-1] += mean  # The last feature is always 1.
            return weights

        weights = {fold: solve(self._factors[fold], whole - sums[fold]) for fold in sums}
        return FoldWeights(weights, solve(self._overall, whole))

    def _by_fold(self, work: Callable[[Array], Array]) -> dict[int, Array]:
        results = self._algebra.each(work, self._members.values())
        return dict(zip(self._members, results, strict=True))

    def _choose_penalty(self, whole: Array, grams: dict[int, Array], targets: Matrix) -> float:
        algebra = self._algebra
        centred = algebra.put(targets - targets.mean(axis=0))
        total = self._features.T @ centred
        errors, seen = np.zeros(len(_TUNED.penalties)), 0
        for fold, rows in list(self._members.items())[: _TUNED.selection_folds]:
            features, wanted = self._features[rows], centred[rows]
            for index, penalty in enumerate(_TUNED.penalties):
                factor = algebra.factor(whole - grams[fold], penalty)
                weights = algebra.solve(factor, total - features.T @ wanted)
                errors[index] += float(((features @ weights - wanted) ** 2).sum())
            seen += len(rows)
            if seen >= _TUNED.selection_rows:
                break
        return _TUNED.penalties[int(errors.argmin())]


def prototypes(vectors: Matrix, folds: Ints, shares: Matrix) -> FoldWeights:
    """The direction of each class's mean vector. `shares` says how far a row is of each class."""
    sums = {fold: vectors[rows].T @ shares[rows] for fold, rows in _members(folds).items()}
    whole = _total(sums)
    weights = {fold: unit((whole - part).T).T for fold, part in sums.items()}
    return FoldWeights(weights, unit(whole.T).T)


def correlation(predicted: Floats | Matrix, targets: Floats | Matrix) -> float:
    """Pearson's r over all columns, or 0 where it is too small to be of use or may be chance."""
    tuned = PARAMETERS.learnability
    predicted, targets = predicted - predicted.mean(axis=0), targets - targets.mean(axis=0)
    products = (predicted * targets).sum(dtype=np.float64)
    spread = np.sqrt((predicted**2).sum(dtype=np.float64) * (targets**2).sum(dtype=np.float64))
    # Two rows in different folds predict each other, which doubles the variance of the sum.
    error = np.sqrt(2 / (len(targets) * max(targets.shape[1] - 1, 1)))
    least = max(tuned.standard_errors * error, tuned.min_correlation)
    return float(products / spread) if products > max(least * spread, 1e-9) else 0.0


def _members(folds: Ints) -> dict[int, Ints]:
    return {int(fold): np.flatnonzero(folds == fold) for fold in np.unique(folds)}


def _total(by_fold: dict[int, Array]) -> Array:
    return reduce(operator.add, by_fold.values())


def _gram(features: Array) -> Array:
    return features.T @ features
