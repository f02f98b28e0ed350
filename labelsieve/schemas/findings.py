"""Findings: what a job thinks of each row."""

from typing import Literal

from pydantic import Field

from labelsieve.schemas.common import Label, Paging, Schema, Strategy
from labelsieve.schemas.crowds import Consensus
from labelsieve.schemas.decisions import Decision
from labelsieve.schemas.issues import IssueKind
from labelsieve.schemas.opinions import Opinion
from labelsieve.schemas.summary import MAX_PATTERNS
from labelsieve.schemas.tables import Format

Level = Literal["likely_wrong", "worth_a_look"]


class Finding(Schema):
    row: int = Field(examples=[17])
    texts: list[str] = Field(examples=[["I was charged twice this month."]])
    given: Label | None = Field(examples=["delivery"])
    suggested: Label | None = Field(examples=["billing"])
    p_wrong: float | None = Field(examples=[0.97])
    """The chance that the given label is wrong. Null only among predictions."""
    flagged: bool
    level: Level | None = None
    """How strong the doubt about a flagged row is. Null for the other rows."""
    repairable: bool
    """Whether the `repair` strategy takes the suggestion."""
    reason: str | None
    neighbours: list[int]
    """The rows most like this one, nearest first."""
    patterns: list[int] = []
    """The `number` of each of the summary's patterns that the row belongs to."""
    held_out: bool = False
    """A test row: only a person changes it."""
    issues: list[IssueKind] = []
    opinions: list[Opinion] = []
    consensus: Consensus | None = None
    """For an item of a crowd."""
    missing: list[str] = []
    """For a multi-label row: the suggested classes that it lacks."""
    extra: list[str] = []
    """For a multi-label row: the classes that it has, and the suggestion lacks."""
    decision: Decision | None


class FindingFilter(Schema):
    flagged: bool | None = None
    level: Level | None = None
    pattern: int | None = Field(None, ge=0, lt=MAX_PATTERNS)
    """The `number` of one of the summary's patterns."""
    repairable: bool | None = None
    """`false` keeps the rows that `repair` leaves as they are, where checks count most."""
    given: str | None = None
    """A class, a score, or a range of scores such as `1..2.5`."""
    suggested: str | None = None
    """Written as `given` is."""
    undecided: bool | None = None
    q: str | None = Field(None, max_length=500)
    """Text that the row contains, in any letter case."""


class FindingQuery(FindingFilter, Paging):
    pass


class ExportOptions(Schema):
    format: Format | None = None
    """By default, the upload's own format and dialect."""
    strategy: Strategy | None = None
    """By default, the job's."""
    gzip: bool | None = None
    escape_formulas: bool = False
    """Puts an apostrophe before CSV and TSV cells that a spreadsheet would run as formulas."""
