"""Linear models in closed form, fitted once per fold on the rows of all other folds."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from labelsieve.methods.auto.descriptions import Matrix
from labelsieve.models.embedding import unit
from labelsieve.schemas.examples import Ints

_PENALTIES = (0.5, 1.5, 4.5)
_ROWS_TO_CHOOSE_ON = 1500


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

    def __init__(self, features: Matrix, folds: Ints, targets: Matrix) -> None:
        """`targets` only choose the penalty."""
        self._features, self._members = features, _members(folds)
        grams = {fold: _gram(features[rows]) for fold, rows in self._members.items()}
        whole = reduce(np.add, grams.values())
        penalty = self._choose_penalty(whole, grams, targets)
        self._overall = _factor(whole.copy(), penalty)
        self._factors = {fold: _factor(whole - grams.pop(fold), penalty) for fold in list(grams)}

    def fit(self, targets: Matrix) -> FoldWeights:
        mean = targets.mean(axis=0)
        sums = _sums(self._features, targets - mean, self._members)
        whole = reduce(np.add, sums.values())

        def solve(factor: Any, total: Matrix) -> Matrix:
            weights: Matrix = cho_solve(factor, total, check_finite=False)
            weights[-1] += mean  # The last feature is always 1.
            return weights

        weights = {fold: solve(self._factors[fold], whole - sums[fold]) for fold in sums}
        return FoldWeights(weights, solve(self._overall, whole))

    def _choose_penalty(self, whole: Matrix, grams: dict[int, Matrix], targets: Matrix) -> float:
        targets = targets - targets.mean(axis=0)
        total = self._features.T @ targets
        errors, seen = np.zeros(len(_PENALTIES)), 0
        # Few rows per fold mean many folds to try, and a handful shows the trend.
        for fold, rows in list(self._members.items())[:8]:
            features, wanted = self._features[rows], targets[rows]
            for index, penalty in enumerate(_PENALTIES):
                factor = _factor(whole - grams[fold], penalty)
                weights = cho_solve(factor, total - features.T @ wanted, check_finite=False)
                errors[index] += ((features @ weights - wanted) ** 2).sum()
            seen += len(rows)
            if seen >= _ROWS_TO_CHOOSE_ON:
                break
        return _PENALTIES[int(errors.argmin())]


def prototypes(vectors: Matrix, folds: Ints, shares: Matrix) -> FoldWeights:
    """The direction of each class's mean vector. `shares` says how far a row is of each class."""
    sums = _sums(vectors, shares, _members(folds))
    whole = reduce(np.add, sums.values())
    weights = {fold: unit((whole - part).T).T for fold, part in sums.items()}
    return FoldWeights(weights, unit(whole.T).T)


def _members(folds: Ints) -> dict[int, Ints]:
    return {int(fold): np.flatnonzero(folds == fold) for fold in np.unique(folds)}


def _sums(features: Matrix, targets: Matrix, members: dict[int, Ints]) -> dict[int, Matrix]:
    return {fold: features[rows].T @ targets[rows] for fold, rows in members.items()}


def _gram(features: Matrix) -> Matrix:
    return features.T @ features


def _factor(gram: Matrix, penalty: float) -> Any:
    gram[np.diag_indices_from(gram)] += penalty
    # The matrix is symmetric, and its transpose is in the order that LAPACK need not copy.
    return cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
