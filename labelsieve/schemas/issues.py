"""What is wrong with a dataset besides its labels."""

from typing import Literal

from pydantic import Field

from labelsieve.labels.kind import Measure
from labelsieve.schemas.common import Schema

IssueKind = Literal["duplicate", "leak", "outlier", "junk"]


class Overlap(Schema):
    """Two classes that may really be one."""

    classes: list[str] = Field(min_length=2, max_length=2)
    score: float
    """From 0 to 1. At 1, the texts do not tell the two apart at all."""
    rows: list[int]
    """How many rows each of the two has."""


class HeldOut(Schema):
    """The rows that taught the model nothing, and that it never changes."""

    rows: int
    flagged: int
    leaks: int
    measure: Measure | None = None
    score: float | None = None
    """A simple model's score on these rows, against their given labels."""
    score_without_leaks: float | None = None
