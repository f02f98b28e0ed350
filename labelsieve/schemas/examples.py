"""The rows of a dataset as a method sees them: texts and arrays, with no file behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.labels import LabelKind, kind_of

if TYPE_CHECKING:
    from labelsieve.schemas.common import Label, Task

Texts = Sequence[tuple[str, ...]]

MIN_USABLE_ROWS = 20
MIN_CLASS_ROWS = 3
"""A class with fewer rows cannot be learnt, so its rows are never flagged."""


@dataclass(frozen=True)
class Examples:
    """Every row that has text. A label is a score, or an index into `classes`; NaN is empty."""

    task: "Task"
    texts: Texts
    """One text or a pair per row, free of NUL and lone surrogates."""
    labels: Floats
    classes: tuple[str, ...] = ()
    verified: Floats | None = None
    confidence: Floats | None = None
    groups: Ints | None = None
    """A row with no group has a number of its own."""
    raters: Ints | None = None
    """An index into `rater_names`, or -1 where unknown."""
    rater_names: tuple[str, ...] = ()
    predictions: Floats | None = None
    """The user's out-of-sample predictions: a column per class, or one column of scores."""

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def kind(self) -> LabelKind:
        return kind_of(self.task, self.classes)

    @property
    def paired(self) -> bool:
        return len(self.texts[0]) == 2

    @property
    def labelled(self) -> Bools:
        return ~np.isnan(self.labels)

    def label(self, value: float) -> "Label | None":
        """Turns a number from `labels` back into a class name or a score."""
        return None if np.isnan(value) else self.kind.label(value)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            texts=[self.texts[row] for row in rows],
            labels=self.labels[rows],
            verified=None if self.verified is None else self.verified[rows],
            confidence=None if self.confidence is None else self.confidence[rows],
            groups=None if self.groups is None else self.groups[rows],
            raters=None if self.raters is None else self.raters[rows],
            predictions=None if self.predictions is None else self.predictions[rows],
        )
