"""Decisions: what a person says of a row, which always beats what the model says."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from labelsieve.schemas.common import Label, Paging, Schema

Action = Literal["keep", "relabel", "drop"]


def _spell_booleans(value: object) -> object:
    """`true` is a class's name, and would otherwise be taken for the number 1."""
    return str(value).lower() if isinstance(value, bool) else value


TypedLabel = Annotated[Label | None, BeforeValidator(_spell_booleans)]


class RowDecision(NamedTuple):
    """A decision, without who made it and when."""

    row: int
    action: Action
    label: Label | None = None
    in_bulk: bool = False


Word = RowDecision
"""Its name in 0.1.0."""


class LabelColumn(Schema):
    column: str | None = None
    """The label column concerned. By default, that of the dataset's newest job."""


class Signed(Schema):
    by: str | None = Field(None, min_length=1, max_length=100)
    """Who decided. It is recorded beside the name of the key that was used."""


class DecisionRequest(LabelColumn, Signed):
    action: Action = Field(examples=["relabel"])
    label: TypedLabel = Field(None, examples=["billing"])
    """The right label, with `relabel` only."""


class BulkDecision(Signed):
    action: Action
    label: TypedLabel = None
    """For `relabel`. Without it, each flagged or unlabelled row gets its own suggestion."""


class CarryOver(LabelColumn):
    source_dataset_id: str
    """An earlier upload of the same texts."""


class Decision(Schema):
    row: int
    action: Action
    label: Label | None
    change_id: str = Field(examples=["chg_0k3x9d1f7b3n5s9e"])
    """Shared by the decisions of one request, which are undone together."""
    in_bulk: bool
    """Made by a filter, not by looking at this row. An audit does not take it as an answer."""
    by: str
    at: datetime


class DecisionRecord(Decision):
    stands: bool
    """False once it is undone, or replaced by a later decision."""
    undone_by: str | None
    undone_at: datetime | None


class DecisionQuery(LabelColumn, Paging):
    history: bool = False
    """Also list the decisions that no longer stand."""


class Change(Schema):
    id: str
    rows: int
