"""What a finished job found, in figures."""

from typing import Literal

from pydantic import Field, JsonValue

from labelsieve.labels import LabelKind, LabelSets, kind_of
from labelsieve.schemas.common import Estimate, Label, Schema, Task
from labelsieve.schemas.crowds import Crowd
from labelsieve.schemas.issues import HeldOut, Overlap
from labelsieve.schemas.opinions import JudgeUsage, OpinionSource
from labelsieve.schemas.reference import Reference

Skill = Literal["good", "weak", "none"]

MAX_PATTERNS = 12


def likely_wrong_from(skill: Skill | None) -> float:
    """The `p_wrong` from which a flagged row is likely wrong, and not only worth a look.

    A model that cannot be relied on calls no row so, unless a verified label contradicts it.
    """
    return 1.0 if skill in ("weak", "none") else 0.5


class Pattern(Schema):
    """What many flagged rows have in common."""

    number: int
    """Pass it as the findings' filter `pattern` to get these rows."""
    kind: Literal["words", "rater", "classes"]
    description: str = Field(examples=["Rows with “refund” that are labelled “delivery”"])
    rows: int
    """Flagged rows that fit it."""


class Confusion(Schema):
    given: str
    suggested: str
    rows: int
    """Flagged rows with this given and this suggested class."""


class ClassErrors(Schema):
    """One class of multi-label rows."""

    name: str
    rows: int
    """The rows that are given it."""
    missing: int
    """Flagged rows that lack it, and should have it. The findings' filter `missing` has them."""
    extra: int
    """Flagged rows that have it, and should not. The filter `extra` has them."""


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
    likely_wrong: int | None = None
    """Flagged rows that are likely wrong. The others are worth a look. Null in a job of 0.1.0."""
    repairable: int
    """Flagged rows whose suggestion the `repair` strategy takes."""
    skill: Skill | None = None
    """How far the job's model can be relied on. `good`: the repairs are safe to take. `weak`: the
    ranking is of use, but the flags, repairs and `noise` are not to be trusted unseen. `none`:
    nothing could be checked. Null for a job that checks no labels, and in a job of 0.1.0."""
    task: Task
    classes: int | None
    class_names: list[str] = []
    label_sets: list[tuple[int, ...]] = []
    """For multi-label rows: each set that is given or suggested, as indexes into `class_names`."""
    noise: Estimate | None
    """The share of wrong labels. Null for a job that checks none: `baseline`, and predictions."""
    confusion: list[Confusion] = []
    """For classes: the commonest mix-ups first."""
    class_errors: list[ClassErrors] = []
    """For multi-label rows: the classes that are most often missing or extra first."""
    scale: list[ScoreBand] = []
    """For scores: where on the scale the flags lie."""
    raters: list[RaterRecord] = []
    """The noisiest first."""
    patterns: list[Pattern] = []
    crowd: Crowd | None = None
    opinions: list[OpinionSource] = []
    judge: JudgeUsage | None = None
    issues: dict[str, int] = {}
    """The rows that have each kind of issue. Empty for a job that did not look for them."""
    overlaps: list[Overlap] = []
    """Classes that may be one, likeliest first."""
    held_out: HeldOut | None = None
    reference: Reference | None = None
    """For a job with a `reference_job_id`: how its rows compare with the earlier ones."""
    model: str | None
    device: str = Field(examples=["cpu"])
    rows_per_second: float
    details: dict[str, JsonValue] = {}
    """What only this method reports."""

    @property
    def kind(self) -> LabelKind:
        return kind_of(self.task, self.class_names, LabelSets(self.label_sets))

    def label(self, number: float) -> Label:
        """Turns a stored label back into a class name or a score."""
        return self.kind.label(number)
