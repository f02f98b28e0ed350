"""What a job learns of a crowd: its raters, and each item's ratings."""

from typing import Literal

from pydantic import Field

from labelsieve.schemas.common import Label, Paging, Schema


class Vote(Schema):
    rater: str | None
    label: Label


class Consensus(Schema):
    """The best estimate of an item's label. The finding's `given` is the plain majority's."""

    label: Label
    confidence: float = Field(examples=[0.93])
    """The chance that it is right. The least sure items most need another rating."""
    votes: list[Vote]


class RaterConfusion(Schema):
    true: str
    given: str
    share: float
    """Of this rater's items of the true class."""


class Rater(Schema):
    rater: str
    ratings: int
    accuracy: float
    """The share of right ratings, within `low` and `high` at 95%."""
    low: float
    high: float
    standing: Literal["reliable", "weak", "random", "too_few"]
    """`random`: the ratings do not follow the items. `too_few`: they cannot show either."""
    confusions: list[RaterConfusion] = []
    """For classes: the commonest mistakes first."""
    leaning: float | None = None
    """For scores: how far above the consensus this rater's scores lie, on average."""
    description: str = Field(examples=["Often gives “neutral” to items that are “negative”."])


class RaterQuery(Paging):
    pass


class Crowd(Schema):
    items: int
    ratings: int
    raters: int
    alpha: float | None
    """Krippendorff's alpha: 1 is full agreement, and 0 is that of chance."""
    overruled: int
    """Items whose consensus is not their majority's label."""
    unsure: int
    """Items that need another rating."""
    random_raters: int
