"""Decisions: what a person says of a row, which always beats what the model says."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from labelsieve.schemas.common import Label, Page, Paging, Schema

Action = Literal["keep", "relabel", "drop"]

UNDECIDED = "none"
"""As `expected`: the row has no decision."""

CHANGE_HEADER = "Change-Id"
"""Names the change that clears a row, in an answer that has no body."""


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


class RowChange(LabelColumn):
    expected: str | None = Field(None, examples=[None])
    """The `change_id` of the decision that you saw on the row, or `none` if you saw none. If the
    row has changed since, nothing is done and the error is `decision_changed`."""


class DecisionRequest(RowChange, Signed):
    action: Action = Field(examples=["relabel"])
    label: TypedLabel = Field(None, examples=["billing"])
    """The right label, with `relabel` only: a class, a score on the scale, or a list of classes."""
    beyond_scale: bool = False
    """Takes a score that lies outside those in the file."""


class BulkDecision(Signed):
    action: Action
    label: TypedLabel = None
    """For `relabel`. Without it, each flagged or unlabelled row gets its own suggestion."""
    beyond_scale: bool = False
    """Takes a score that lies outside those in the file."""
    overwrite: bool = False
    """Also replaces the decisions that people made by looking at a row."""
    max_replaced: int | None = Field(None, ge=0)
    """If more decisions would be replaced, nothing is done and the error is `too_many_replaced`."""
    dry_run: bool = False
    """Only counts."""


class CarryOver(LabelColumn):
    source_dataset_id: str
    """An earlier upload of the same texts."""
    column: str | None = None
    """Its label column. By default, every one that has decisions."""
    to_column: str | None = None
    """The label column of this dataset. By default, the one of the same name, or the guess."""
    renamed: dict[str, str] = {}
    """The new name of each class that was renamed."""
    dry_run: bool = False
    """Only counts."""


class MergeRequest(LabelColumn, Signed):
    merged: str = Field(examples=["top_up_failed_2"])
    """The class that goes."""
    into: str = Field(examples=["top_up_failed"])


class ClassMerge(Schema):
    """Every export writes `into` where it would have written `merged`."""

    change_id: str = Field(examples=["chg_0k3x9d1f7b3n5s9e"])
    """Undoing this change parts the classes again."""
    column: str
    merged: str
    into: str
    by: str
    at: datetime


class RefinePlan(Schema):
    """What a refinement takes besides its spec and the decisions on rows."""

    merged: dict[str, str] = {}
    """The class that each merged class had become when it was asked for."""


class PastDecision(Schema):
    row: int
    action: Action
    label: Label | None
    change_id: str = Field(examples=["chg_0k3x9d1f7b3n5s9e"])
    """Shared by the decisions of one request, which are undone together."""
    in_bulk: bool
    """Made by a filter, not by looking at this row. An audit does not take it as an answer."""
    by: str
    at: datetime

    def describe(self) -> str:
        """What was done, such as "kept row 7"."""
        if self.action == "relabel":
            return f"relabelled row {self.row} as {self.label!r}"
        return f"{'kept' if self.action == 'keep' else 'dropped'} row {self.row}"


class Decision(PastDecision):
    replaced: PastDecision | None = None
    """The decision that this one replaced. Only the answer to making it has this."""


class DecisionRecord(Decision):
    stands: bool
    """False once it is undone, cleared, or replaced by a later decision."""
    undone_by: str | None
    undone_at: datetime | None
    cleared_in: str | None = None
    """The change that cleared its row. Undoing that change brings it back."""
    column: str | None = None
    texts: list[str] = []
    change_rows: int = 1
    """How many decisions its change made."""
    carried_at: datetime | None = None
    """When it was carried over from an earlier upload."""


class DecisionQuery(LabelColumn, Paging):
    history: bool = False
    """Also list the decisions that no longer stand."""
    every_column: bool = False
    """With no `column`, list the decisions about all label columns."""
    change_id: str | None = Field(None, pattern=r"^[A-Za-z0-9_]+$")
    """Only the decisions of this change."""


class DecisionPage(Page[DecisionRecord]):
    columns: list[str] = Field(
        [],
        description="The dataset's label columns that have a record, the one last decided on "
        "first.",
    )


class LeftOut(Schema):
    """Rows that a change passed over, or decisions that it did not carry, for one reason."""

    code: str = Field(examples=["text_not_found"])
    rows: int
    message: str = Field(examples=["No row of this file has the same text."])


class Change(Schema):
    id: str
    rows: int
    """How many rows were decided."""
    replaced: int = 0
    """How many of those had a decision before. Undoing the change brings it back."""
    left: list[LeftOut] = []


class Advice(Schema):
    """Whether to go on reviewing, by the last single decisions in the order of the ranking."""

    answer: Literal["go_on", "stop", "too_early"]
    checked: int = Field(examples=[30])
    """The decisions that the answer rests on."""
    wrong: int = Field(examples=[9])
    """Those of them that found a wrong label."""
    next_rows: int = Field(examples=[30])
    expected: int | None = Field(examples=[9])
    """How many of the `next_rows` are wrong at that rate, within `low` and `high` at 90%."""
    low: int | None = Field(examples=[5])
    high: int | None = Field(examples=[13])
    sentence: str
