"""The recipes that make a new dataset from one that exists."""

from typing import Annotated, Literal

from pydantic import Field

from labelsieve.schemas.common import Schema


class CorruptRecipe(Schema):
    """Makes a share of the labels wrong: a score is drawn uniformly, and a class is flipped."""

    name: Literal["corrupt"] = "corrupt"
    rate: float = Field(0.2, ge=0, le=1)
    """α: the share of labels to replace."""


class RatingsRecipe(Schema):
    """Turns two classes into ratings drawn at random from each one's half of a scale."""

    name: Literal["ratings"] = "ratings"
    positive: str | None = None
    """The class that gets the high ratings. By default it is told from the classes' names."""
    negative_ratings: list[float] = Field([1, 1.5, 2, 2.5], min_length=1)
    """What a negative row may get."""
    positive_ratings: list[float] = Field([3, 3.5, 4, 4.5], min_length=1)
    """What a positive row may get."""


class SyntheticPairsRecipe(Schema):
    """Makes pairs with similarity scores from 0 to 5 out of grouped texts. It needs no labels."""

    name: Literal["synthetic-pairs"] = "synthetic-pairs"
    rule: Literal["topic", "name"] = "topic"
    """What a group is: a topic, or the name of what a text is about (by default its first word)."""
    rows: int | None = Field(None, ge=1, le=1_000_000)
    """The most pairs to make. By default, as many as there are distinct texts."""


RecipeSpec = Annotated[
    CorruptRecipe | RatingsRecipe | SyntheticPairsRecipe, Field(discriminator="name")
]
