"""What is wrong with a dataset besides its labels."""

from typing import Literal

from pydantic import Field

from labelsieve.labels.kind import Measure
from labelsieve.schemas.common import Label, Paging, Schema

IssueKind = Literal["duplicate", "leak", "outlier", "junk"]


class RelatedRow(Schema):
    dataset_id: str
    row: int
    texts: list[str]
    given: Label | None


class Issue(RelatedRow):
    """One kind of fault in one row. A row of a separate test set has that set's `dataset_id`."""

    kind: IssueKind
    score: float = Field(examples=[0.98])
    """From 0 to 1: the higher, the plainer the case."""
    reason: str = Field(examples=["It is a near copy of row 12."])
    group: int | None = None
    """Shared by a set of copies, and by a leak and the training rows that it copies."""
    group_rows: int | None = None
    related: list[RelatedRow] = []
    """A few of the group's other rows."""


class IssueQuery(Paging):
    kind: IssueKind | None = None
    group: int | None = Field(None, ge=0, lt=2**31)


class Overlap(Schema):
    """Two classes that may really be one."""

    classes: list[str] = Field(min_length=2, max_length=2)
    score: float
    """From 0 to 1. At 1, the texts do not tell the two apart at all."""
    rows: list[int]
    """How many rows each of the two has."""


class DoubtedTestRow(Schema):
    row: int
    texts: list[str]
    given: Label | None
    suggested: Label | None
    p_wrong: float


class HeldOut(Schema):
    """The rows that taught the model nothing, and that it never changes."""

    rows: int
    flagged: int
    leaks: int
    measure: Measure | None = None
    score: float | None = None
    """A simple model's score on these rows, against their given labels."""
    score_without_leaks: float | None = None
    doubted: list[DoubtedTestRow] = []
    """The most suspect rows of a separate test set, which has no findings of its own."""
