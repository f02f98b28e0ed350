"""What a job's child process tells its parent, one JSON line at a time."""

from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.embeddings import EmbeddingNews
from labelsieve.schemas.jobs import Failure, Progress
from labelsieve.schemas.opinions import JudgeAnswer
from labelsieve.schemas.summary import Summary


class Point(Schema):
    axis: Literal["step", "epoch"]
    position: int
    measures: dict[str, int | float]


class Outcome(Schema):
    """What a job produced. The files lie in the attempt's scratch folder."""

    summary: Summary | None = None
    findings: Path | None = None
    """A file of `FindingRecord`s, most suspect first."""
    model: Path | None = None
    result: JsonValue = None
    embeddings: Path | None = None
    """A shard's cache file."""


class TrainingTasks(Schema):
    """A verdict's fine-tunings, for other workers to do. The child waits for their `answers`."""

    files: list[Path]
    answers: Path
    """Where a JSON list is to appear, with the result of each file."""


Lessons = TrainingTasks
"""Its name in 0.1.0."""


class Event(Schema):
    """Exactly one of the first nine fields is set."""

    progress: Progress | None = None
    point: Point | None = None
    warning: Notice | None = None
    checkpoint: Path | None = None
    judge_answer: JudgeAnswer | None = None
    training_tasks: TrainingTasks | None = None
    embedding: EmbeddingNews | None = None
    outcome: Outcome | None = None
    failure: Failure | None = None
    trace: str | None = None
    """Where an unforeseen failure came from, for the log."""
