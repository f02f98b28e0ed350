"""Findings: what a job thinks of each row."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator
from pydantic_core import PydanticCustomError

from labelsieve.schemas.common import Label, Paging, Schema, Strategy
from labelsieve.schemas.crowds import Consensus
from labelsieve.schemas.decisions import Decision
from labelsieve.schemas.issues import IssueKind
from labelsieve.schemas.opinions import Opinion
from labelsieve.schemas.summary import MAX_PATTERNS
from labelsieve.schemas.tables import Format

Level = Literal["likely_wrong", "worth_a_look"]
DropCause = Literal["person", "flagged", IssueKind]


def corners(region: str) -> tuple[float, float, float, float]:
    """The left, bottom, right and top of a region, whichever two corners it names."""
    try:
        x0, y0, x1, y1 = numbers = [float(part) for part in region.split(",")]
    except ValueError:
        numbers = []
    if not numbers or not all(0 <= number <= 1 for number in numbers):
        raise PydanticCustomError("region", "Give four numbers from 0 to 1, such as 0,0.2,0.4,1")
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _checked_region(region: str) -> str:
    corners(region)
    return region


Region = Annotated[str, AfterValidator(_checked_region)]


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
    position: tuple[float, float] | None = None
    """Its place on the dataset's map: x and y from 0 to 1."""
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
    missing: str | None = None
    """A class that the suggestion has, and the given label lacks."""
    extra: str | None = None
    """A class that the given label has, and the suggestion lacks."""
    issue: IssueKind | None = None
    held_out: bool | None = None
    region: Region | None = None
    """Two opposite corners of a part of the map, as `x0,y0,x1,y1`."""
    unsure: bool | None = None
    """`true` keeps a crowd's items that need another rating, and lists the least sure first."""
    undecided: bool | None = None
    q: str | None = Field(None, max_length=500)
    """Text that the row contains, in any letter case."""


class FindingQuery(FindingFilter, Paging):
    pass


class MapQuery(Schema):
    region: Region | None = None
    """Two opposite corners, as `x0,y0,x1,y1`. By default, the whole map."""
    limit: int = Field(5000, ge=1, le=50_000)


class MapPoint(Schema):
    row: int
    x: float
    y: float
    given: Label | None
    flagged: bool
    held_out: bool
    issues: list[IssueKind]


class DatasetMap(Schema):
    rows: int
    """How many rows lie in the region. Above the limit, `points` is a sample of them."""
    points: list[MapPoint]


class DropOptions(Schema):
    """What decides which rows an export leaves out."""

    strategy: Strategy | None = None
    """By default, the job's."""
    drop: list[IssueKind] = []
    """Leaves out the training rows with these issues. Of a set of copies one stays, and for a leak
    the training row goes. Repeat it, or join the kinds with commas."""

    @field_validator("drop", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if not isinstance(value, str | list | tuple):
            return value
        joined = value if isinstance(value, str) else ",".join(map(str, value))
        return joined.replace(",", " ").split()


class DropQuery(DropOptions, Paging):
    pass


class DroppedRow(Schema):
    row: int
    texts: list[str]
    given: Label | None
    cause: DropCause
    reason: str = Field(examples=["It is a copy of row 12, which stays."])


class ExportOptions(DropOptions):
    format: Format | None = None
    """By default, the upload's own format and dialect."""
    issues: bool = False
    """Adds the column `sieve_issues`: the kinds of each row's issues, joined by `|`."""
    gzip: bool | None = None
    escape_formulas: bool = False
    """Puts an apostrophe before CSV and TSV cells that a spreadsheet would run as formulas."""
