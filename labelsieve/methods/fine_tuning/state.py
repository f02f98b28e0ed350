"""What a run remembers between epochs, and so what its checkpoints hold besides the trainer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel

from labelsieve.arrays import Bools, Floats
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.checkpoint import (
    Weights,
    read_checkpoint,
    read_note,
    write_checkpoint,
)
from labelsieve.models.training.trainer import Trainer

_ARRAYS = ("best_predictions", "prediction_sum", "flagged")


class History(BaseModel):
    pretraining_epochs: int = 0
    epochs: int = 0
    best_epoch: int = 0
    best_metrics: dict[str, float] = {}
    predicted_shares: list[float] = []
    """Of each class, by the best model on the validation rows."""

    @classmethod
    def so_far(cls, runtime: Runtime) -> Self:
        file = runtime.resume_from
        return cls.model_validate_json(read_note(file)) if file else cls()


@dataclass
class State:
    """The arrays have one entry for each row of the pool."""

    history: History
    best_predictions: Floats
    prediction_sum: Floats
    flagged: Bools
    best_weights: Weights = field(default_factory=dict)

    @classmethod
    def blank(cls, history: History, rows: int, outputs: int) -> Self:
        zeros = np.zeros((rows, outputs))
        return cls(history, zeros, zeros.copy(), np.zeros(rows, dtype=bool))

    def save(self, trainer: Trainer, runtime: Runtime) -> None:
        file = runtime.scratch_dir / "checkpoint.safetensors"
        arrays = {name: torch.tensor(getattr(self, name)) for name in _ARRAYS}
        extra = {"arrays": arrays, "best": self.best_weights}
        write_checkpoint(file, trainer, extra, self.history.model_dump_json())
        runtime.report.checkpoint(file)
        file.unlink(missing_ok=True)

    def restore(self, file: Path, trainer: Trainer) -> None:
        extra = read_checkpoint(file, trainer)
        self.best_weights = extra.get("best", {})
        for name in _ARRAYS:
            setattr(self, name, extra["arrays"][name].numpy())
