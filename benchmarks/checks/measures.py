"""What a tool marked, and how that compares with what was planted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Bools
from labelsieve.checks.results import CheckResult


@dataclass(frozen=True)
class Marks:
    duplicate: Bools
    leak: Bools
    outlier: Bools
    junk: Bools

    @classmethod
    def of(cls, result: CheckResult, count: int) -> Self:
        marks = cls(*np.zeros((4, count), bool))
        for issue in result.issues:
            getattr(marks, issue.kind)[issue.example] = True
        return marks


@dataclass(frozen=True)
class Shares:
    """The other rows are those that were neither planted nor copied."""

    copies: float
    other_copies: float
    outliers: float
    junk: float
    other_odd: float

    @classmethod
    def of(cls, marks: Marks, faults: NDArray[np.str_]) -> Self:
        copies = [marks.duplicate[faults == "duplicate"], marks.leak[faults == "leak"]]
        return cls(
            np.concatenate(copies).mean(),
            marks.duplicate[faults == ""].mean(),
            marks.outlier[faults == "outlier"].mean(),
            marks.junk[faults == "junk"].mean(),
            (marks.outlier | marks.junk)[faults == ""].mean(),
        )

    def cells(self) -> list[str]:
        return [
            f"{self.copies:.0%}; {self.other_copies:.1%}",
            f"{self.outliers:.0%}; {self.junk:.0%}; {self.other_odd:.1%}",
        ]
