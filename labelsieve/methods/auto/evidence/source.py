"""What a source of evidence is, and what it gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.context import Batch, Context

Form = Literal["prediction", "estimate", "similarity", "prototype"]


@dataclass(frozen=True)
class Evidence:
    scores: Matrix | Floats
    """Rows × classes, or a single column where the labels are scores. The unit does not matter."""
    form: Form = "similarity"
    """How a noise model should read the scores.

    `prediction`: a model's probability of each class, or its score.
    `estimate`: a regression on the targets, which may leave their range.
    `similarity`: any number that is higher for a likelier class, or for a higher score.
    `prototype`: a similarity too simple to learn a labelling rule. It gets a model of its own.
    """
    prior_weight: float = 1
    """Its weight beside the other evidence until the labels show its worth. At 0 it must earn all.
    """


class EvidenceSource(ABC):
    """Learns from the sample, and then scores any batch.

    A row's score must not depend on its own label, or the label would vouch for itself. So a source
    that learns from labels scores each row by the rows of the other folds (`Batch.folds`) alone.
    """

    reason: ClassVar[str] = "It reads like the rows labelled {suggested}, not {given}."
    """Shown for a flagged row when this source does the most to support the suggestion."""

    @classmethod
    def applies(cls, context: Context) -> bool:
        """Whether the source has anything to say about these rows."""
        return True

    @abstractmethod
    def __init__(self, context: Context, targets: Matrix) -> None:
        """`targets` has a row for each of `context.sample`: its one-hot class, or its score."""

    @abstractmethod
    def score(self, batch: Batch) -> list[Evidence]:
        """The same kinds of evidence, in the same order, for every batch. There may be none."""
