"""Jobs, their metrics and the workers that run them, as the API shows them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from labelsieve.errors import InputError, LabelsieveError
from labelsieve.schemas.common import Estimate, Notice, Paging, Schema
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Skill, Summary
from labelsieve.schemas.tables import MAX_TEXT_COLUMNS

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind = Literal["clean", "refine", "verdict", "predictions"]


class Progress(Schema):
    stage: str = Field(examples=["embedding"])
    fraction: float = Field(0, examples=[0.4])
    """How much of this stage is done."""
    seconds_left: float | None = Field(None, examples=[12.5])
    """Of this stage, once its pace is known."""


class Failure(Notice):
    bad_input: bool = False
    """True when the dataset or the spec must change before the job can succeed."""


class WebhookDelivery(Schema):
    """How telling the job's `webhook_url` has gone so far."""

    state: Literal["pending", "delivered", "failed"]
    """`pending` until the job has ended and the receiver has answered 2xx, or is given up on."""
    attempts: int
    status: int | None
    """The receiver's answer to the last attempt, if it gave one."""
    error: str | None
    attempted_at: datetime | None
    next_attempt_at: datetime | None


class EndedJob(Schema):
    """The figures are those of the job's summary, and null unless it succeeded."""

    id: str
    dataset_id: str
    workspace: str
    state: State
    error_code: str | None
    rows: int | None
    flagged: int | None
    likely_wrong: int | None
    repairable: int | None
    skill: Skill | None
    noise: Estimate | None


class WebhookEvent(Schema):
    """The body of a webhook."""

    type: str = Field(examples=["job.succeeded", "job.failed", "job.cancelled"])
    timestamp: datetime
    """When the job ended."""
    data: EndedJob


class Job(Schema):
    id: str = Field(examples=["job_0k3x9c8d4r6v0y2a"])
    kind: Kind
    parent_id: str | None
    """The job that this one refines, judges or predicts with."""
    state: State
    spec: JobSpec
    progress: Progress
    waiting: Notice | None = None
    """Why a queued job has not started: `no_worker` or `workers_busy`."""
    place: int | None = None
    """A queued job's place among those of all workspaces, as the queue stands. 1 starts next."""
    webhook: WebhookDelivery | None = None
    warnings: list[Notice]
    error: Failure | None
    summary: Summary | None
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")

    def checked(self) -> Self:
        """This job if it succeeded. Otherwise raises what stopped it."""
        if self.error:
            kind = InputError if self.error.bad_input else LabelsieveError
            raise kind(self.error.code, self.error.message)
        if self.state != "succeeded":
            raise LabelsieveError("job_not_succeeded", f"Job {self.id} is {self.state}.")
        return self


class JobQuery(Paging):
    dataset_id: str | None = None
    state: State | None = None
    kind: Kind | None = None


class Metrics(Schema):
    """One entry per point in time. A measure that was undefined there is left out."""

    steps: list[dict[str, int | float]] = Field(examples=[[{"step": 20, "loss": 0.81}]])
    epochs: list[dict[str, int | float]] = Field(
        examples=[[{"epoch": 1, "loss": 0.7, "pearson": 0.62, "spearman": 0.6, "flagged": 911}]]
    )


class PredictionRequest(Schema):
    dataset_id: str = Field(examples=["ds_0k3x9c7t2m5q8w1z"])
    """The dataset to label."""
    text: list[str] | None = Field(None, min_length=1, max_length=MAX_TEXT_COLUMNS)
    """Its text columns. By default, those of the same names as the model was trained on."""


class Worker(Schema):
    id: str
    host: str
    device: Literal["cpu", "cuda"]
    threads: int
    started_at: datetime
    seen_at: datetime
