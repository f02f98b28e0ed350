"""What a computation is given besides its data: where things are, and whom to tell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self

from labelsieve.arrays import Bools
from labelsieve.models.hardware import job_threads

if TYPE_CHECKING:
    from labelsieve.schemas.embeddings import ShardTask
    from labelsieve.schemas.opinions import JudgeAnswer
    from labelsieve.settings import Settings


class Reporter:
    """Hears how the work is going. This one ignores it; a job's passes it on."""

    def progress(self, stage: str, done: float, total: float) -> None:
        """`done` of `total` even units of `stage` ("embedding", "training") are finished.

        Call it as often as is convenient: a job that stays silent for long counts as stalled.
        """

    def step(self, step: int, values: Mapping[str, float]) -> None:
        """Adds a point to each named per-step series."""

    def epoch(self, epoch: int, values: Mapping[str, float], flagged: Bools | None = None) -> None:
        """Adds a point to each named per-epoch series. Epochs count from 1.

        `flagged` has one entry per example. It becomes the `flagged` series, and also `precision`
        and `recall` where the listener knows the true labels.
        """

    def warn(self, code: str, message: str) -> None:
        """Adds a warning to the job."""

    def checkpoint(self, file: Path) -> None:
        """Keeps a copy of `file`. If the job is cut short, it comes back as `resume_from`."""

    def judge_answer(self, answer: "JudgeAnswer") -> None:
        """Keeps an answer that was paid for, however the job ends."""


class BackgroundReporter(Reporter):
    """For work in a second thread. Its progress is passed on only once that work is waited for, so
    that a job shows one stage at a time."""

    def __init__(self, report: Reporter) -> None:
        self._report, self.waited_for = report, False

    def progress(self, stage: str, done: float, total: float) -> None:
        if self.waited_for:
            self._report.progress(stage, done, total)


class Sharing(Protocol):
    """How embeddings, and the work of making them, pass between this worker and others."""

    def fetch(self, prefix: str) -> Sequence[Path]:
        """Brings in the cache files whose names so begin. Gives the cache folders to read."""

    def keep(self, file: Path) -> None:
        """Lets other workers have a new file of `cache_dir`."""

    def deal(self, tasks: Iterable["ShardTask"]) -> Iterator[tuple[int, int]]:
        """Yields the number of each task to do here, and the size of those done elsewhere so far.

        When it ends, the others' files are in `cache_dir`.
        """


@dataclass(frozen=True)
class Runtime:
    model_dir: Path
    """Downloaded models, shared by all jobs."""
    cache_dir: Path
    """This dataset's cached embeddings. It is erased with the dataset."""
    scratch_dir: Path
    """An empty folder that is removed when the work ends."""
    seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = 1
    resume_from: Path | None = None
    report: Reporter = field(default_factory=Reporter)
    plain_pooling: bool = False
    """Embeds with no prompt or further module, for a saved model that learnt from such vectors."""
    earlier_caches: tuple[Path, ...] = ()
    """Other jobs' `cache_dir`s, which are read for embeddings and never written."""
    sharing: Sharing | None = None
    """None where there can be no other worker."""

    @classmethod
    def of(cls, settings: "Settings", cache_dir: Path, scratch_dir: Path) -> Self:
        threads = job_threads(settings)
        return cls(
            settings.downloads_dir, cache_dir, scratch_dir, device=settings.device, threads=threads
        )
