"""How new rows compare with the earlier rows that they were checked against."""

from pydantic import Field

from labelsieve.schemas.common import Schema


class NewClass(Schema):
    """A class that the earlier rows lack. Its rows are neither flagged nor changed."""

    name: str
    rows: int
    resembles: str | None = None
    """The earlier class that most of its rows read like, if there is one."""


class NewTopic(Schema):
    """New rows that are like each other and unlike the earlier ones. None of them is flagged."""

    group: int
    """Pass it as the issues' filter `group` to get these rows."""
    rows: int
    words: list[str] = Field(examples=[["crypto", "wallet"]])
    """Words that these rows have far more often than the earlier ones."""


class ClassShift(Schema):
    """A class whose share of the rows has changed by more than chance explains."""

    name: str
    earlier_share: float
    share: float


class Reference(Schema):
    job_ids: list[str] = []
    """The job that was named, and then those that it was checked against."""
    rows: int
    decisions: int
    """The earlier rows that a person has decided on."""
    noise: float
    """The model's estimate of the share of wrong labels among the earlier rows."""
    scale: tuple[float, float] | None = None
    """For scores: the ends of the earlier rows' scale."""
    merged: dict[str, str] = {}
    """The class that each class has become, by the merges among the earlier rows."""
    twins: list[str] = []
    """Columns that spell the label another way in the earlier rows, and so change with it."""
    copies: int = 0
    """New rows that copy an earlier row."""
    new_classes: list[NewClass] = []
    new_topics: list[NewTopic] = []
    shifts: list[ClassShift] = []
