"""The rows that have an issue, as the API lists them."""

from pydantic import Field

from labelsieve.schemas.common import Label, Paging, Schema
from labelsieve.schemas.decisions import Decision
from labelsieve.schemas.issues import IssueKind


class RelatedRow(Schema):
    dataset_id: str
    """The job's dataset, its separate test set, or one that it was checked against."""
    row: int
    texts: list[str]
    """Empty for a row of a test set that has been deleted since."""
    given: Label | None
    held_out: bool
    decision: Decision | None


class Issue(RelatedRow):
    """One kind of fault in one row."""

    kind: IssueKind
    score: float = Field(examples=[0.98])
    """From 0 to 1: the higher, the plainer the case."""
    reason: str
    group: int | None
    """Shared by a set of copies, by a leak and the training rows that it copies, and by the
    outliers of a new topic."""
    group_rows: int | None
    related: list[RelatedRow]
    """A few of the group's other rows."""


class IssueQuery(Paging):
    kind: IssueKind | None = None
    group: int | None = Field(None, ge=0, lt=2**31)
    grouped: bool = False
    """Lists only the first row of each set of copies, and the first leak from it."""


class DoubtedTestRow(Schema):
    """A flagged row of a separate test set, which has no findings of its own."""

    row: int
    texts: list[str]
    given: Label | None
    suggested: Label | None
    p_wrong: float
    reason: str | None
