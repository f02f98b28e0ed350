"""Turns what a method reports into events for the parent process."""

import math
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from labelsieve.arrays import Bools
from labelsieve.methods.scoring import precision_and_recall
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.common import Notice
from labelsieve.schemas.events import Event, Point, TrainingTasks
from labelsieve.schemas.jobs import Progress
from labelsieve.schemas.opinions import JudgeAnswer

_PROGRESS_SECONDS = 0.2
_STEPS_PER_STRIDE = 500


class JobReporter(Reporter):
    def __init__(
        self,
        send: Callable[[Event], None],
        scratch: Path,
        receive: Callable[[], object] = lambda: None,
    ) -> None:
        self.truth: tuple[Bools, Bools] | None = None
        """Which examples have a true label, and which are wrong. It only scores the flags."""
        self.epochs = 0
        self.send, self._scratch, self._receive = send, scratch, receive
        self._stage, self._sent_at = "", 0.0
        self._began = (0.0, 0.0)
        self._steps = self._checkpoints = 0

    def progress(self, stage: str, done: float, total: float) -> None:
        now, fraction = time.monotonic(), min(done / total, 1.0) if total else 0.0
        if stage != self._stage or fraction < self._began[1]:
            self._stage, self._began = stage, (now, fraction)
        elif now - self._sent_at < _PROGRESS_SECONDS and fraction < 1:
            return
        elapsed, gained = now - self._began[0], fraction - self._began[1]
        left = round(elapsed / gained * (1 - fraction), 1) if gained and elapsed > 1 else None
        self._sent_at = now
        self.send(Event(progress=Progress(stage=stage, fraction=fraction, seconds_left=left)))

    def step(self, step: int, values: Mapping[str, float]) -> None:
        # A long run keeps ever fewer of its points, so that its curve stays small enough to draw.
        stride = 1 << (self._steps // _STEPS_PER_STRIDE).bit_length()
        if self._steps % stride == 0:
            self.send(Event(point=Point(axis="step", position=step, measures=_finite(values))))
        self._steps += 1

    def epoch(self, epoch: int, values: Mapping[str, float], flagged: Bools | None = None) -> None:
        measures = dict(values) if flagged is None else {**values, **self.measure(flagged)}
        self.epochs += 1
        self.send(Event(point=Point(axis="epoch", position=epoch, measures=_finite(measures))))

    def measure(self, flagged: Bools) -> dict[str, int | float]:
        measures: dict[str, float] = {"flagged": int(flagged.sum())}
        if self.truth is not None:
            known, wrong = self.truth
            measures["precision"], measures["recall"] = precision_and_recall(flagged & known, wrong)
        return _finite(measures)

    def warn(self, code: str, message: str) -> None:
        self.send(Event(warning=Notice(code=code, message=message)))

    def checkpoint(self, file: Path) -> None:
        # The method may overwrite its file while the parent is still storing it.
        self._checkpoints += 1
        copy = self._scratch / f"checkpoint-{self._checkpoints}{file.suffix}"
        shutil.copyfile(file, copy)
        self.send(Event(checkpoint=copy))

    def judge_answer(self, answer: JudgeAnswer) -> None:
        self.send(Event(judge_answer=answer))

    def ask(self, event: Event) -> object:
        """Waits for the parent's answer."""
        self.send(event)
        return self._receive()

    def hand_over(self, tasks: TrainingTasks) -> None:
        """Returns once the workers have written their answers."""
        self.send(Event(training_tasks=tasks))
        while not tasks.answers.exists():
            time.sleep(_PROGRESS_SECONDS)


def _finite(values: Mapping[str, float]) -> dict[str, int | float]:
    return {
        name: value if isinstance(value, int) else float(value)
        for name, value in values.items()
        if math.isfinite(value)
    }
