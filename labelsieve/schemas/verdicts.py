"""The verdict: whether a model learns more from the cleaned rows than from the raw ones."""

from typing import Literal

from pydantic import Field

from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.jobs import Failure, Progress, State

Answer = Literal["helped", "hurt", "no clear difference"]
ArmName = Literal["raw", "discarded", "repaired", "smoothed", "thinned"]
Measure = Literal["accuracy", "pearson"]


class VerdictRequest(Schema):
    test_dataset_id: str | None = None
    """Rows to compare the models on. Without them, rows of the job's own dataset are held out."""
    fine_tune: bool = False
    """Fine-tune the encoder in every arm. By default it stays frozen, which is far quicker."""
    seeds: int | None = Field(None, ge=2, le=20)
    """How often each arm is trained. By default 5, or 3 when fine-tuning."""


class VerdictPlan(VerdictRequest):
    """A request as its worker gets it."""

    refined: bool
    """Whether the job's detector learnt from the decisions."""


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
    error: Failure | None
