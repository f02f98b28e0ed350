"""All that a job's child process is given. It needs no database and no storage."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from labelsieve import files
from labelsieve.schemas.common import Schema
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.jobs import Kind
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Settings


class Source(Schema):
    """A dataset's file, on this machine."""

    dataset_id: str
    path: Path
    sha256: str
    profile: files.Profile
    mapping: Mapping

    def open(self) -> files.Table:
        return files.reopen_table(self.path, self.profile)


class EarlierRows(Schema):
    """The dataset of a job that new rows are checked against."""

    job_id: str
    source: Source
    decisions: list[RowDecision]
    merged: dict[str, str]


class PartInput(Schema):
    """One fine-tuning of a verdict, or one shard of an embedding."""

    kind: Literal["arm", "shard"]
    task: Path
    scratch: Path
    settings: Settings


class JobInput(Schema):
    kind: Kind
    workspace: str
    spec: JobSpec
    request: dict[str, Any] | None
    """What this kind of job takes besides its spec."""
    source: Source
    others: dict[str, Source]
    """By their part in the job: `validation`, `joint`, `pretraining` or a verdict's `test`."""
    decisions: list[RowDecision]
    """Only a refinement and a verdict are given them."""
    earlier: list[EarlierRows] = Field(default_factory=list)
    """For a spec with a `reference_job_id`: that job's rows, and then those behind it."""
    earlier_classes: list[str] = Field(default_factory=list)
    history_is_whole: bool = True
    """False if a job behind the reference has been deleted."""
    parent_findings: Path | None
    """For a verdict: its job's findings in row order, as `write_findings` writes them."""
    parent_label_sets: list[tuple[int, ...]] = Field(default_factory=list)
    """For a verdict on multi-label rows: what the numbers in those findings stand for."""
    shares_work: bool
    """Whether there may be other workers, to share embeddings and fine-tunings with."""
    model: Path | None
    """The archive of an earlier job's model, to start from or to predict with."""
    resume_from: Path | None
    judge_answers: Path | None = None
    """What the judge has said of this file before: a `JudgeAnswer` on each line."""
    scratch: Path
    settings: Settings

    @property
    def dataset_ids(self) -> list[str]:
        """Every dataset that the job reads, its own first."""
        sources = self.source, *self.others.values(), *(each.source for each in self.earlier)
        return [source.dataset_id for source in sources]
