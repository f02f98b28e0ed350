"""Datasets and their rows, as the API shows them."""

from datetime import datetime

from pydantic import Field, JsonValue

from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.recipes import RecipeSpec
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping, Reading


class DatasetRow(Schema):
    row: int
    """The 0-based index of a data row."""
    cells: dict[str, JsonValue] = Field(examples=[{"text": "Where is my parcel?", "label": "post"}])


class Inspection(Schema):
    """How a file was read, and what its columns were taken for."""

    name: str = Field(examples=["tickets.csv"])
    rows: int = Field(examples=[400])
    columns: list[str] = Field(examples=[["id", "text", "label"]])
    reading: Reading
    mapping: Mapping
    preview: list[DatasetRow]
    warnings: list[Notice]


class ChosenSpec(JobSpec):
    """A job spec that is kept with its dataset, and so need not name it."""

    dataset_id: str = ""


class Choices(Schema):
    """What people have chosen for a dataset. The pages start from it; a job's spec does not."""

    reading: Reading = Reading()
    """The parts of the reading that were asked for, and not guessed."""
    spec: ChosenSpec | None = None
    """The columns and options of its newest job, or those that were saved since."""


class Work(Schema):
    """What would be erased with a dataset."""

    decisions: int = 0
    """Those that stand, on any label column."""
    jobs: int = 0
    """Verdicts aside."""
    audits: int = 0
    verdicts: int = 0
    needed_by: list[str] = []
    """Unfinished jobs on other datasets that read this one, and would fail without it."""


class Dataset(Inspection):
    id: str = Field(examples=["ds_0k3x9c7t2m5q8w1z"])
    bytes: int
    sha256: str
    created_at: datetime
    sheets: list[str] = []
    """The sheets of a workbook."""
    choices: Choices = Choices()
    work: Work | None = None
    """Null from a server of 0.1.0."""


class ImportRequest(Reading):
    """Only `url` is needed. The other fields override a guess about how to read the file."""

    url: str = Field(max_length=8000, examples=["s3://exports/tickets/week-52.csv"])
    """`s3://`, `hf://datasets/` or `https://`, under one of the server's allowed sources."""

    @property
    def reading(self) -> Reading:
        return Reading(**self.model_dump(exclude={"url"}, exclude_unset=True))


class DatasetUsage(Schema):
    id: str
    name: str
    rows: int
    file_bytes: int
    model_bytes: int
    """Of all the dataset's jobs."""


class Usage(Schema):
    """What a workspace stores."""

    workspace: str
    bytes: int
    """What counts towards the quota: the datasets' files and the jobs' models."""
    file_bytes: int
    model_bytes: int
    embedding_bytes: int = 0
    """What Celery workers share through the storage. It does not count towards the quota."""
    max_bytes: int | None
    """The quota, if there is one."""
    keep_days: float | None
    """A dataset that nobody has worked on for this long is erased. Null if all are kept."""
    datasets: int
    rows: int
    jobs: int
    largest: list[DatasetUsage]
    """The ten datasets that take the most, largest first."""


class RecipeRequest(Schema):
    recipe: RecipeSpec = Field(examples=[{"name": "corrupt", "rate": 0.2}])
    mapping: Mapping = Mapping()
    seed: int = Field(0, ge=0, lt=2**32)
