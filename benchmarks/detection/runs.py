"""The runs that make up the benchmark, and the file that keeps their results."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import data
from benchmarks.data import Dataset
from benchmarks.detection import sets
from benchmarks.detection.measures import Measures

VERIFIED_ROWS = 100
VERIFIED_DRAWS = 5
SAMPLE_ROWS = (400, 150)
SAMPLE_DRAWS = 3


@dataclass(frozen=True)
class Run:
    name: str
    noise: float = 0
    """The share of labels to replace."""

    def __str__(self) -> str:
        name = f"{self.name} {self.noise:.0%}" if self.noise else self.name
        return f"{name} †" if self.name in HELD_OUT else name

    def load(self, folder: Path) -> Dataset:
        return data.inject(sets.load(folder, self.name), self.noise)


INJECTED = (
    Run("stsb", 0.2),
    Run("stsb", 0.4),
    Run("sick", 0.2),
    Run("sick", 0.4),
    Run("trec", 0.2),
    Run("banking77", 0.1),
)
CLEAN = (Run("stsb"), Run("sick"), Run("trec"), Run("banking77"))
HARD = (Run("sst5"), Run("sst5-classes"))
"""Clean too, but far from learnable."""
REAL = (
    Run("trec-weak"),
    Run("noisyag-med"),
    Run("semeval-llm"),
    Run("rte-crowd"),
    Run("medical-cause-distant"),
    Run("politeness-1rater"),
    Run("vader-tweets-1rater"),
    Run("yoruba"),
    Run("vader-amazon-1rater"),
    Run("mlqe-roen-1rater"),
)
DERIVED = (Run("pandalm-ab"), Run("weather-1rater"), Run("medical-treat-1rater"))
MINED = (Run("opusparcus-en"), Run("parabank-scored"))
EVERY = REAL + DERIVED + MINED + INJECTED + CLEAN + HARD
VERIFIED = (*REAL[:2], Run("yoruba"), Run("opusparcus-en"), Run("vader-tweets-1rater"))
THOROUGH = (Run("stsb", 0.2), Run("vader-tweets-1rater"))

HELD_OUT = (
    "yoruba",
    "vader-amazon-1rater",
    "mlqe-roen-1rater",
    "weather-1rater",
    "medical-treat-1rater",
    "sick",
)
"""Look at no result of these sets while you choose a constant."""

Variants = dict[str, Measures]
"""One tool's measures on one run: per setting for cleanlab, per draw with verified rows."""


class Results:
    """A file per tool and run, so that a benchmark that was stopped goes on where it was."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, tool: str, run: Run) -> Variants:
        file = self._file(tool, run)
        return dict(json.loads(file.read_text())) if file.exists() else {}

    def ensure(self, tool: str, run: Run, compute: Callable[[], Variants]) -> None:
        file = self._file(tool, run)
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(".part")
            draft.write_text(json.dumps(compute(), indent=1))
            draft.replace(file)

    def _file(self, tool: str, run: Run) -> Path:
        return self._folder / tool / f"{run.name}-{round(100 * run.noise)}.json"
