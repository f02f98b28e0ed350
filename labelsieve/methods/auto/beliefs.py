"""The detector's common currency: a batch of rows goes in, a belief about their labels comes out.

Models are fitted on one batch, the sample, and then judge every batch. That bounds the memory.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.schemas.examples import Examples


@dataclass(frozen=True)
class Batch:
    rows: Ints
    examples: Examples
    """Those rows alone."""
    folds: Ints
    features: Matrix | None
    """None where the rows are judged without an encoder or without a kernel model."""

    @property
    def verified(self) -> Floats:
        verified = self.examples.verified
        return np.full(len(self.rows), np.nan) if verified is None else verified


@dataclass(frozen=True)
class Belief:
    """What a row's true label may be. Each array is rows × candidates."""

    chances: Matrix
    candidates: Floats
    """Classes by their number, or scores near the given one."""
    right: Bools
    """Whether the given label counts as right if this candidate is the truth."""
    clues: list[Matrix]
    """Evidence for each candidate, whose worth verified rows can reveal."""

    @classmethod
    def of_classes(cls, batch: Batch, chances: Matrix, clues: list[Matrix]) -> "Belief":
        candidates = np.broadcast_to(np.arange(chances.shape[1], dtype=np.float64), chances.shape)
        return cls(chances, candidates, candidates == batch.examples.labels[:, None], clues)

    def take(self, rows: Ints) -> "Belief":
        clues = [clue[rows] for clue in self.clues]
        return Belief(self.chances[rows], self.candidates[rows], self.right[rows], clues)

    @property
    def p_wrong(self) -> Floats:
        return np.asarray((self.chances * ~self.right).sum(axis=1), np.float64).clip(0, 1)


Judge = Callable[[Batch], Belief]


@dataclass(frozen=True)
class Fitted:
    judge: Judge
    learnable: bool
    """Whether the texts say anything about the labels."""


def one_hot(labels: Floats, classes: int) -> Matrix:
    """An empty label gives a row of zeros."""
    return np.asarray(labels[:, None] == np.arange(classes), np.float32)


def predicts(predicted: Floats | Matrix, targets: Floats | Matrix) -> bool:
    """Whether out-of-fold predictions follow the targets by more than chance, and usefully."""
    predicted, targets = predicted - predicted.mean(axis=0), targets - targets.mean(axis=0)
    products = (predicted * targets).sum(axis=1, dtype=np.float64)
    spread = np.sqrt((predicted**2).sum(dtype=np.float64) * (targets**2).sum(dtype=np.float64))
    # Two rows in different folds predict each other, which doubles the variance of the sum.
    chance = spread * np.sqrt(2 / (len(targets) * max(targets.shape[1] - 1, 1)))
    return bool(products.sum() > max(2.2 * chance, 0.07 * spread, 1e-9))
