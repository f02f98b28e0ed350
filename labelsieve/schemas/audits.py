"""The audit: a random sample of rows that a person checks, and what their answers show."""

from pydantic import Field

from labelsieve.schemas.common import Estimate, Label, Notice, Schema
from labelsieve.schemas.decisions import Decision


class AuditRequest(Schema):
    size: int = Field(100, ge=1, le=10_000)
    """How many rows the sample should have in all. It never shrinks, and has the 20 rows that an
    estimate takes even if fewer are asked for."""


class AuditRow(Schema):
    """What the job thinks of the row stays hidden until a person has answered."""

    row: int = Field(examples=[17])
    texts: list[str] = Field(examples=[["I was charged twice this month."]])
    given: Label = Field(examples=["delivery"])
    decision: Decision | None
    """The answer: the newest decision on this row alone. One made in bulk is no answer."""
    wrong: bool | None
    """Whether the answer makes the given label wrong."""
    suggested: Label | None
    p_wrong: float | None
    flagged: bool | None


class Audit(Schema):
    job_id: str = Field(examples=["job_0k3x9c8d4r6v0y2a"])
    """The job whose flags are measured. A refined job shares the audit of the job it came from."""
    size: int = Field(examples=[100])
    answered: int = Field(examples=[42])
    counted: int = Field(examples=[40])
    """The answers that the estimate rests on. Those past a long gap wait until it is filled."""
    needed: int = Field(examples=[0])
    """How many more rows must be answered, in order, before there is an estimate."""
    estimate: Estimate | None
    """The share of wrong labels. Until `needed` is 0, the model's own figure, if it has one."""
    precision: Estimate | None
    """The share of flagged rows that are wrong."""
    recall: Estimate | None
    """The share of wrong rows that are flagged."""
    warnings: list[Notice] = []
    """What skipped rows do to the estimate."""
    rows: list[AuditRow]
    """In the order to answer them in."""
