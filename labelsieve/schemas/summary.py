"""What a finished job found, in figures."""

from pydantic import Field, JsonValue

from labelsieve.labels import LabelKind, kind_of
from labelsieve.schemas.common import Estimate, Label, Schema, Task


class Confusion(Schema):
    given: str
    suggested: str
    rows: int
    """Flagged rows with this given and this suggested class."""


class ScoreBand(Schema):
    """A stretch of the scale. Both ends are scores that occur in it."""

    low: float
    high: float
    rows: int
    flagged: int
    suggested: list[int]
    """How many of the flagged rows have their suggestion in each band."""


class RaterRecord(Schema):
    rater: str
    rows: int
    flagged: int
    noise: float
    """The mean `p_wrong` of this rater's labels."""


class Summary(Schema):
    rows: int
    usable: int
    """Rows with both a text and a label."""
    flagged: int
    repairable: int
    """Flagged rows whose suggestion the `repair` strategy takes."""
    task: Task
    classes: int | None
    class_names: list[str] = []
    noise: Estimate | None
    """The share of wrong labels. Null for a job that checks none: `baseline`, and predictions."""
    confusion: list[Confusion] = []
    """For classes: the commonest mix-ups first."""
    scale: list[ScoreBand] = []
    """For scores: where on the scale the flags lie."""
    raters: list[RaterRecord] = []
    """The noisiest first."""
    model: str | None
    device: str = Field(examples=["cpu"])
    rows_per_second: float
    details: dict[str, JsonValue] = {}
    """What only this method reports."""

    @property
    def kind(self) -> LabelKind:
        return kind_of(self.task, self.class_names)

    def label(self, number: float) -> Label:
        """Turns a stored label back into a class name or a score."""
        return self.kind.label(number)
