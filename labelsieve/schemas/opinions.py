"""Second opinions: fallible labels from a column of the file, or from a language model."""

from pydantic import Field

from labelsieve.schemas.common import Label, Schema

JUDGE = "judge"
"""The judge's name among the sources of opinions."""


class JudgeOptions(Schema):
    budget: int = Field(ge=1, le=10_000_000, examples=[300])
    """Ask the operator's language model about at most this many rows."""


class JudgeOffer(Schema):
    """Where a dataset's rows would go, and what that would take."""

    host: str = Field(examples=["localhost:11434"])
    model: str
    max_rows: int
    """The largest budget that is allowed, or the dataset's rows if they are fewer."""
    tokens_per_row: int
    """A rough guess at the request and its answer together."""

    def tokens(self, budget: int) -> int:
        """To two digits, since the model's tokeniser is not known."""
        return int(float(f"{self.tokens_per_row * min(budget, self.max_rows):.2g}"))


class JudgeAnswer(Schema):
    """What the judge said of one row, as it is stored."""

    prompt: str
    """A digest of the model's name and its instructions."""
    question: str
    """A digest of the row's texts."""
    label: Label | None
    """Null where it could not tell, or gave no valid label."""
    reason: str | None


class Opinion(Schema):
    source: str = Field(examples=["judge"])
    """`judge`, or the name of a column."""
    label: Label | None
    """Null where the judge could not tell."""
    reason: str | None = None


class OpinionSource(Schema):
    """How good one source of opinions seems to be. These are estimates, and no audit."""

    source: str
    votes: int
    accuracy: float | None
    noise: float | None
    """The share of wrong labels in the file that follows from these opinions."""
    used: bool
    """False if it is no better than chance, and so was ignored."""


class JudgeUsage(Schema):
    model: str
    rows: int
    """Rows that have an answer, new or stored."""
    calls: int
    """Requests that this job paid for."""
    reused: int
    """Answers that an earlier job or attempt had stored."""
    failed: int
    prompt_tokens: int
    completion_tokens: int
