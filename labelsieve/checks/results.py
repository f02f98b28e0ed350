"""What the checks find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from labelsieve.arrays import Floats
from labelsieve.schemas.issues import HeldOut, IssueKind, Overlap


@dataclass(frozen=True)
class FoundIssue:
    example: int
    kind: IssueKind
    score: float
    reason: str
    """It names no row, because examples are not numbered as rows are."""
    group: int | None = None
    """Shared by a set of copies, by a leak and the training rows that it copies, and by the
    outliers of a new topic."""


@dataclass(frozen=True)
class CheckResult:
    issues: Sequence[FoundIssue]
    """In the order of the examples. An example has each kind at most once."""
    overlaps: Sequence[Overlap] = ()
    held_out: HeldOut | None = None
    positions: Floats | None = None
    """Each example's place on the map: two numbers from 0 to 1."""
    earlier_copies: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For new rows: by a group of copies, its members among the history's examples."""
