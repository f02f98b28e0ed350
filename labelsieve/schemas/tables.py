"""How a file is read, and what its columns mean."""

from typing import Literal

from pydantic import Field, field_validator

from labelsieve.schemas.common import Schema, Task

Format = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
UploadFormat = Literal[Format, "fasttext", "rasa"]
"""A file is written in one of the last two only if it came in it."""

NO_LABEL_OFF = "off"
SPLIT_OFF = "off"
MAX_TEXT_COLUMNS = 8


class Reading(Schema):
    """How a file's bytes become a table. Whatever is left out is guessed and echoed back."""

    format: UploadFormat | None = None
    encoding: str | None = Field(None, examples=["utf-8"])
    delimiter: str | None = Field(None, examples=[","])
    quoting: Literal["standard", "none", "backslash"] | None = None
    """`none` takes double quotes as ordinary characters. `backslash` takes a backslash to escape
    a quote."""
    header: bool | None = None
    """Whether the first row names the columns."""
    skip_rows: int | None = Field(None, ge=0, le=10_000)
    """Rows to pass over at the top, such as a title."""
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    """The sheet of a workbook, or the key of the list of rows in a JSON object."""
    no_label: str | None = Field(None, max_length=200, exclude_if=lambda value: value is None)
    """The label that means "no label", such as -1, or `off` if none does."""
    conventions: bool | None = Field(None, exclude_if=lambda value: value is None)
    """False takes each column as it stands: no tool's export, one-hot label or twin column is
    recognised."""

    @field_validator("no_label", mode="before")
    @classmethod
    def _a_number_is_its_text(cls, value: object) -> object:
        return str(value) if type(value) in (int, float) else value


class Mapping(Schema):
    """Which columns hold what. `text`, `label`, `task` and `split` are guessed when left out,
    and so is a crowd, unless `label`, `rater` or `group` is set."""

    text: list[str] | None = Field(
        None, min_length=1, max_length=MAX_TEXT_COLUMNS, examples=[["text"]]
    )
    """One column, two for pairs, or more, such as a title, a body and a reply."""
    label: str | None = Field(None, examples=["label"])
    """With `votes`, the column that takes the consensus. A file that has none gains it."""
    task: Task | None = None
    verified: str | None = None
    """Trusted labels, empty where unknown."""
    confidence: str | None = None
    """How much each label is trusted: the higher, the more."""
    group: str | None = None
    """Rows that share a value are never split between training and scoring."""
    rater: str | None = None
    """Who or what gave each label."""
    item: str | None = None
    """For a crowd with a row for each rating: rows that share a value are ratings of one thing."""
    votes: list[str] | None = Field(None, min_length=1)
    """For a crowd with a row for each item: a column for each rating, or the one column of a
    tool's export that stands for several answers."""
    opinions: list[str] | None = Field(None, min_length=1)
    """Other fallible labels, such as a language model's, empty where there is none."""
    split: str | None = None
    """Which rows are training rows. The others teach the model nothing and are never changed.
    `off` holds no row out."""
    predictions: list[str] | None = Field(None, min_length=1)
    """Your own model's out-of-sample predictions: one column for scores, or one probability column
    per class, each named after its class. They replace the encoder unless `model` names one."""
    gold: str | None = None
    """The true labels. They only score the findings: no method sees them."""

    @property
    def is_crowd(self) -> bool:
        return bool(self.item or self.votes)

    @property
    def split_column(self) -> str | None:
        return None if self.split == SPLIT_OFF else self.split

    @field_validator("text", "votes", "opinions", "predictions", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value
