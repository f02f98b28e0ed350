"""What a noise model is, and the belief that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.findings import Findings, Thresholds
from labelsieve.methods.interface import CrowdResult


@dataclass(frozen=True)
class Belief:
    """What a row's true label may be. Each array is rows × candidates."""

    probabilities: Matrix
    cautious: Matrix
    """The same, with only as much noise as the labels prove. A repair must hold under this too."""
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
            self.cautious[rows],
            self.candidates[rows],
            self.right[rows],
            [feature[rows] for feature in self.features],
            {reason: odds[rows] for reason, odds in self.support.items()},
        )

    def shifted(self, usual: Floats, cautious: Floats) -> Self:
        """Adds to each row's log odds of a wrong label."""
        both = np.stack([self.probabilities, self.cautious])
        both = both * np.where(self.right, 1, np.exp([usual, cautious])[:, :, None])
        first, second = (both / both.sum(axis=2, keepdims=True)).astype(np.float32)
        return replace(self, probabilities=first, cautious=second)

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
    thresholds: ClassVar[Thresholds]

    correlation: float
    """Between the labels and the best out-of-fold evidence. 0 if that is no better than chance."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def belief(self, batch: Batch) -> Belief: ...

    @abstractmethod
    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        """Writes the batch's suggestions: the likeliest truth in case a label is wrong.

        Returns, for each candidate, whether the suggestion counts as right if that is the truth.
        """

    @abstractmethod
    def decide(self, findings: Findings) -> None:
        """Flags and repairs by `Findings.decide`, with the safeguards of this kind of label."""

    @abstractmethod
    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats | Matrix:
        """What a model should learn of the sample, given the belief about it."""

    def crowd(self, findings: Findings) -> CrowdResult | None:
        """What the final beliefs, which `suggest` has seen, say of a crowd's items and raters."""
        return None


def sum_by_reason(reasons: Iterable[str], odds: Iterable[Matrix]) -> dict[str, Matrix]:
    support: dict[str, Matrix] = {}
    for reason, each in zip(reasons, odds, strict=True):
        support[reason] = support[reason] + each if reason in support else each
    return support


def _normalised(weights: Matrix) -> Matrix:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(1e-30))
