"""The job spec: all that a user can ask of a job."""

from numbers import Integral

from pydantic import ConfigDict, Field, field_validator

from labelsieve.schemas.common import Schema, Strategy
from labelsieve.schemas.methods import AutoOptions, MethodOptions
from labelsieve.schemas.opinions import JudgeOptions
from labelsieve.schemas.tables import Mapping

UNNAMED_COLUMN = "#"
"""Starts the names of an array's columns, which stand for the classes in sorted order."""


class JobSpec(Schema):
    """Only `dataset_id` is needed. The rest is guessed and echoed back."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"dataset_id": "ds_0k3x9c7t2m5q8w1z"},
                {
                    "dataset_id": "ds_0k3x9c7t2m5q8w1z",
                    "mapping": {"text": ["text_a", "text_b"], "label": "label", "task": "score"},
                    "method": {"name": "two-step", "tolerance": 0.75},
                    "strategy": "discard",
                    "seed": 0,
                },
            ]
        }
    )

    dataset_id: str
    mapping: Mapping = Mapping()
    method: MethodOptions = AutoOptions()
    strategy: Strategy | None = None
    """What becomes of flagged rows: `discard` for `two-step`, else `repair`, unless given.
    A crowd's default is `consensus`. Where the crowd was only guessed, this stays null."""
    seed: int = Field(0, ge=0, lt=2**32)
    validation_dataset_id: str | None = None
    """Rows to choose the best epoch on. Without them a seeded share is held out."""
    joint_dataset_id: str | None = None
    """More rows to train on, together with the dataset's own."""
    pretrain_dataset_id: str | None = None
    """A dataset to fine-tune on first."""
    pretrain_job_id: str | None = None
    """An earlier job whose model this one starts from."""
    test_dataset_id: str | None = None
    """A test set in another file. Its rows are checked for leaks, and teach the model nothing."""
    predictions_dataset_id: str | None = None
    """In place of `mapping.predictions`: a dataset of those columns alone, row for row."""
    embeddings_dataset_id: str | None = None
    """In place of the encoder: your own vectors, row for row. Each text has a column of lists."""
    reference_job_id: str | None = None
    """An earlier job. These rows are checked by what its rows, and the decisions on them, teach."""
    judge: JudgeOptions | None = None
    """Without it, no row is sent to a language model."""
    guidelines: str | None = Field(None, max_length=20_000)
    """What the labels mean, in free text, for the judge."""
    class_descriptions: dict[str, str] | None = None
    """A sentence for each class. It helps without a judge too."""
    webhook_url: str | None = Field(None, max_length=2000)
    """Told when the job ends. It must lie under one of the server's allowed webhooks."""

    @property
    def export_strategy(self) -> Strategy:
        """The strategy of an export that names none."""
        if self.strategy is not None:
            return self.strategy
        return "consensus" if self.mapping.is_crowd else self.method.default_strategy

    @property
    def has_predictions(self) -> bool:
        """Whether the user brings their own model's predictions."""
        return bool(self.mapping.predictions or self.predictions_dataset_id)

    @property
    def saves_model(self) -> bool:
        """Whether the job surely has an encoder, which a model needs to read other texts."""
        return not (self.has_predictions or self.embeddings_dataset_id)

    @property
    def other_datasets(self) -> dict[str, str]:
        """The ids of the datasets that the spec names besides its own, by their part in it."""
        named = {
            "validation": self.validation_dataset_id,
            "joint": self.joint_dataset_id,
            "pretraining": self.pretrain_dataset_id,
            "held_out": self.test_dataset_id,
            "predictions": self.predictions_dataset_id,
            "embeddings": self.embeddings_dataset_id,
        }
        return {part: dataset_id for part, dataset_id in named.items() if dataset_id is not None}

    @field_validator("judge", mode="before")
    @classmethod
    def _a_number_is_the_budget(cls, value: object) -> object:
        is_number = isinstance(value, Integral) and not isinstance(value, bool)
        return {"budget": value} if is_number else value

    @field_validator("method", mode="before")
    @classmethod
    def _name_the_method(cls, value: object) -> object:
        if isinstance(value, str):
            return {"name": value}
        return {"name": "auto"} | value if isinstance(value, dict) else value
