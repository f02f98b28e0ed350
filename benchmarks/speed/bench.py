"""What every part of the benchmark is given, and what it gives."""

import csv
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from labelsieve.models.hub import fetch_model
from labelsieve.models.language import ENGLISH_MODEL
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.jobs import Job

LABELSIEVE = (sys.executable, "-m", "labelsieve")
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "RAYON")


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    against: float | None
    unit: str

    def __str__(self) -> str:
        if self.against is None:
            return f"{self.name}: {_shown(self.value)} {self.unit}"
        value, against, ratio = map(_shown, (self.value, self.against, self.value / self.against))
        return f"{self.name}: {value} / {against} {self.unit} = {ratio}"


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def job_seconds(job: Job) -> float:
    """From its submission to its end, which is what a server's client waits for."""
    assert job.finished_at is not None
    return (job.finished_at - job.created_at).total_seconds()


@dataclass(frozen=True)
class Bench:
    data: Path
    runtime: Runtime
    """Its `scratch_dir` is the part's own."""

    @property
    def encoder(self) -> Path:
        """Downloads it if need be, so that no timing includes that."""
        fetch_model(
            ENGLISH_MODEL, self.runtime, ["modules.json", "sentence_*.json", "*/config.json"]
        )
        return fetch_model(ENGLISH_MODEL, self.runtime)

    def environment(self, name: str) -> dict[str, str]:
        """For processes with a data directory of that name, which starts empty."""
        threads = str(self.runtime.threads)
        return {
            **os.environ,
            **{f"{pool}_NUM_THREADS": threads for pool in _THREAD_POOLS},
            "LABELSIEVE_THREADS": threads,
            "LABELSIEVE_DATA_DIR": str(self.runtime.scratch_dir / name),
            "LABELSIEVE_MODEL_DIR": str(self.runtime.model_dir),
        }

    def write(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
        path = self.runtime.scratch_dir / f"{name}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            writer.writerows(rows)
        return path
