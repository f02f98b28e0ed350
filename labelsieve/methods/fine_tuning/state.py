"""What a run keeps track of: its state between epochs, which checkpoints hold, and its progress."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel

from labelsieve.arrays import Bools, Floats
from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.models.training.card import VERSION
from labelsieve.models.training.checkpoint import (
    Weights,
    read_checkpoint,
    read_note,
    write_checkpoint,
)
from labelsieve.models.training.model import Advance
from labelsieve.models.training.trainer import Trainer

_ARRAYS = ("best_predictions", "prediction_sum", "flagged")


class History(BaseModel):
    version: int = 1
    """That of the model's card. A checkpoint fits no other."""
    pretraining_epochs: int = 0
    epochs: int = 0
    best_epoch: int = 0
    best_metrics: dict[str, float] = {}
    predicted_shares: list[float] = []
    """Of each class, by the best model on the validation rows."""

    @classmethod
    def so_far(cls, runtime: Runtime) -> Self:
        file = runtime.resume_from
        return cls.model_validate_json(read_note(file)) if file else cls(version=VERSION)


@dataclass
class RunState:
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


class WorkMeter:
    """One progress bar over a run, in tokens predicted, and the time each kind of work took."""

    def __init__(self, report: Reporter, done: float, total: float) -> None:
        self._report, self._done, self._total = report, float(done), float(total)
        self.seconds: dict[str, float] = defaultdict(float)
        self.rows: dict[str, int] = defaultdict(int)

    @contextmanager
    def work(self, kind: str, rows: int, units: float = 0) -> Iterator[Advance]:
        started = time.perf_counter()
        yield lambda fraction: self._publish(self._done + fraction * units)
        self.seconds[kind] += time.perf_counter() - started
        self.rows[kind] += rows
        self.skip(units)

    def skip(self, units: float) -> None:
        self._done += units
        self._publish(self._done)

    def _publish(self, done: float) -> None:
        self._report.progress("training", float(done), self._total)
