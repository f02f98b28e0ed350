"""One progress bar over a whole run, and the time that each kind of work took."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from labelsieve.models.runtime import Reporter
from labelsieve.models.training.model import Advance

TRAINING_COST = 4
"""Training on a token takes about as long as predicting this many."""


class Progress:
    """A unit is one token predicted."""

    def __init__(self, report: Reporter, done: float, total: float) -> None:
        self._report, self._done, self._total = report, float(done), float(total)
        self.seconds: dict[str, float] = defaultdict(float)
        self.rows: dict[str, int] = defaultdict(int)

    @contextmanager
    def work(self, kind: str, rows: int, units: float = 0) -> Iterator[Advance]:
        started = time.perf_counter()
        yield lambda fraction: self._tell(self._done + fraction * units)
        self.seconds[kind] += time.perf_counter() - started
        self.rows[kind] += rows
        self.skip(units)

    def skip(self, units: float) -> None:
        self._done += units
        self._tell(self._done)

    def _tell(self, done: float) -> None:
        self._report.progress("training", float(done), self._total)
