"""What a noise model is, and the belief that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS


@dataclass(frozen=True)
class Belief:
    """What a row's true label may be. Each array is rows × candidates."""

    probabilities: Matrix
    candidates: Floats
    """Classes by their number, or scores near the given one."""
    right: Bools
    """Whether the given label counts as right if this candidate is the truth."""
    features: list[Matrix]
    """Numbers that describe each candidate, whose worth verified rows can reveal."""
    support: dict[str, Matrix]
    """The log odds that the sources of evidence give each candidate, summed by their reason."""

    def take(self, rows: Ints) -> "Belief":
        return Belief(
            self.probabilities[rows],
            self.candidates[rows],
            self.right[rows],
            [feature[rows] for feature in self.features],
            {reason: odds[rows] for reason, odds in self.support.items()},
        )

    @property
    def p_wrong(self) -> Floats:
        return np.asarray((self.probabilities * ~self.right).sum(axis=1), np.float64).clip(0, 1)

    def reasons(self) -> list[str]:
        """For each row, the reason of the sources that speak most against its label."""
        wrong, right = self.probabilities * ~self.right, self.probabilities * self.right
        contrast = _normalised(wrong) - _normalised(right)
        leads = [(odds * contrast).sum(axis=1) for odds in self.support.values()]
        reasons = list(self.support)
        return [reasons[index] for index in np.argmax(leads, axis=0)]


Posterior = Callable[[Batch], Belief]


class NoiseModel(ABC):
    """Fitted on `context.sample` when it is made."""

    uses_kernel: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True
    """Whether its probabilities were fitted to the labels."""
    smooths: ClassVar[bool] = False
    """Whether the mean of a belief is itself a label."""
    verified_margin: ClassVar[float]
    """How much likelier than the label a suggestion must be, once many rows are verified."""

    learnable: bool
    """Whether the evidence says anything about the labels."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def belief(self, batch: Batch) -> Belief: ...

    @abstractmethod
    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> None:
        """Writes the batch's suggestions: the likeliest truth in case a label is wrong."""

    @abstractmethod
    def decide(self, findings: Findings) -> None:
        """Flags and repairs by `Findings.decide`, with the safeguards of this kind of label."""

    @abstractmethod
    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats | Matrix:
        """What a model should learn of the sample, given the belief about it."""

    def warnings(self) -> Iterable[tuple[str, str]]:
        """Codes and messages, once `decide` has run."""
        return ()


def sum_by_reason(reasons: Iterable[str], odds: Iterable[Matrix]) -> dict[str, Matrix]:
    support: dict[str, Matrix] = {}
    for reason, each in zip(reasons, odds, strict=True):
        support[reason] = support[reason] + each if reason in support else each
    return support


def predicts(predicted: Floats | Matrix, targets: Floats | Matrix) -> bool:
    """Whether out-of-fold predictions follow the targets by more than chance, and usefully."""
    tuned = PARAMETERS.learnability
    predicted, targets = predicted - predicted.mean(axis=0), targets - targets.mean(axis=0)
    products = (predicted * targets).sum(axis=1, dtype=np.float64)
    spread = np.sqrt((predicted**2).sum(dtype=np.float64) * (targets**2).sum(dtype=np.float64))
    # Two rows in different folds predict each other, which doubles the variance of the sum.
    error = spread * np.sqrt(2 / (len(targets) * max(targets.shape[1] - 1, 1)))
    least = max(tuned.standard_errors * error, tuned.min_correlation * spread, 1e-9)
    return bool(products.sum() > least)


def _normalised(weights: Matrix) -> Matrix:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(1e-30))
