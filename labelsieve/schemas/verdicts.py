"""The verdict: whether a model learns more from the cleaned rows than from the raw ones."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from labelsieve.labels.kind import Measure
from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.jobs import Failure, Progress, State
from labelsieve.schemas.tables import MAX_TEXT_COLUMNS

Answer = Literal["helped", "hurt", "no clear difference"]
ArmName = Literal["raw", "discarded", "repaired", "smoothed", "thinned"]


class VerdictRequest(Schema):
    test_dataset_id: str | None = None
    """Rows to compare the models on. Without them, rows of the job's own dataset are held out."""
    test_text: list[str] | None = Field(None, min_length=1, max_length=MAX_TEXT_COLUMNS)
    """The test set's text columns. By default those named as the job's are, or else a guess."""
    test_label: str | None = None
    """The test set's label column. By default the one named as the job's is, or else a guess."""
    fine_tune: bool = False
    """Fine-tune the encoder in every arm. By default it stays frozen, which is far quicker."""
    seeds: int | None = Field(None, ge=2, le=20)
    """How often each arm is trained. By default 5, or 3 when fine-tuning."""


class VerdictTestSet(Schema):
    """The rows that a verdict was asked to test on, and how it reads them."""

    name: str = Field(examples=["test.csv"])
    rows: int
    """All of its rows. The verdict's `test_rows` counts those that could be used."""
    text: list[str]
    label: str


class VerdictPlan(VerdictRequest):
    """A request as its worker gets it."""

    refined: bool
    """Whether the job's detector learnt from the decisions."""
    test_set: VerdictTestSet | None = None
    merged: dict[str, str] = {}
    """The class that each merged class had become when it was asked for."""


class Difference(Schema):
    """An arm's figure less another's, with a 95% interval."""

    value: float = Field(examples=[0.021])
    low: float = Field(examples=[0.012])
    high: float = Field(examples=[0.03])
    answer: Answer


class Arm(Schema):
    name: ArmName
    """`thinned` leaves out as many rows as `discarded` does, at random."""
    rows: int
    """Training rows, as a mean over the seeds."""
    relabelled: int
    """Training rows whose label is not the given one."""
    value: float = Field(examples=[0.71])
    low: float = Field(examples=[0.68])
    high: float = Field(examples=[0.74])
    against_raw: Difference | None


class Comparison(Schema):
    """What a verdict job gives."""

    answer: Answer | None = None
    sentence: str | None = None
    judged: ArmName | None = None
    """The arm that the answer is about: the one of the job's strategy."""
    measure: Measure | None = None
    test_rows: int | None = None
    decisions: int | None = None
    """How many decisions the cleaned rows took in. Null in a verdict of 0.1.0."""
    arms: list[Arm] = []
    caveats: list[Notice] = []


class Verdict(Comparison):
    """Until `state` is `succeeded`, the answer and all that goes with it are null or empty."""

    id: str = Field(examples=["job_0k3x9e2h6p1w5c7b"])
    """The job that works out the verdict. Wait for it, watch it or cancel it as any other."""
    job_id: str = Field(examples=["job_0k3x9c8d4r6v0y2a"])
    """The job that is judged."""
    request: VerdictRequest
    state: State
    progress: Progress
    waiting: Notice | None = None
    """Why it has not started, as for a job."""
    error: Failure | None
    test_set: VerdictTestSet | None = None
    """Null where rows were held out, and in a verdict of 0.1.0."""
    warnings: list[Notice] = []
    created_at: datetime | None = None
    finished_at: datetime | None = None
