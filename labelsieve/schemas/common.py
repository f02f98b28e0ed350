"""Pieces that many schemas share."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Task = Literal["class", "score", "multilabel"]
Strategy = Literal["mark", "repair", "discard", "resample", "smooth", "consensus"]
Label = str | float | tuple[str, ...]
"""A class by its name, a score, or the classes of a multi-label row, which may be none."""

T = TypeVar("T")


class Schema(BaseModel):
    """Refuses unknown keys, so that a misspelt option is never silently ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Notice(Schema):
    """A warning or an error: a stable code for programs, and a message for people."""

    code: str = Field(examples=["empty_labels"])
    message: str = Field(examples=["4 rows have no label. They are kept and get a suggestion."])


class Paging(Schema):
    after: str | None = None
    """The `next` of the page before."""
    limit: int = Field(100, ge=1, le=10_000)


class Page(Schema, Generic[T]):
    # Each `Page[X]` would search all modules for its source, which slows every command's start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    data: list[T]
    has_more: bool
    next: str | None = Field(description="Pass this as `after` to get the next page.")


class Estimate(Schema):
    """A share of rows. Only an audit gives a 95% interval; the model's own is a rough guess."""

    value: float
    low: float | None = None
    high: float | None = None
    basis: Literal["model", "audit"]
