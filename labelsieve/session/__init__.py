"""One interface to datasets, jobs and review, wherever they are.

`session.local.LocalSession` works on this machine's data directory, and `labelsieve.Client` on a
server. `session.workflows` has the tasks of several steps, for either. Nothing here imports the
server's side.
"""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, SupportsIndex, TypeVar

from labelsieve.errors import InputError, UnavailableError
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.common import Label, Page, Strategy
from labelsieve.schemas.crowds import Rater
from labelsieve.schemas.datasets import Dataset, Usage
from labelsieve.schemas.decisions import (
    Action,
    Advice,
    BulkDecision,
    Change,
    ClassMerge,
    Decision,
    DecisionRecord,
)
from labelsieve.schemas.findings import DatasetMap, DroppedRow, Finding
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue
from labelsieve.schemas.jobs import Job, Progress
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.tables import Format
from labelsieve.schemas.verdicts import Verdict
from labelsieve.terminal.paths import PathLike, check_target, is_url, write_whole
from labelsieve.terminal.progress import Show, progress_bar

T = TypeVar("T")

JobFile = Literal["export", "model", "report"]
OpenFile = AbstractContextManager[tuple[str, Iterable[bytes]]]
"""Gives a file's name and its content."""


class Session(ABC):
    """Keyword arguments that are not spelt out here are the API's own fields and filters.

    Errors are `labelsieve.errors` classes, with the API's `code`.
    """

    _poll_seconds: float
    _page_size: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    # Datasets

    def upload(self, path: PathLike | Any, **reading: object) -> Dataset:
        """Stores a file, a pandas or Polars frame or a `datasets.Dataset`, or imports a URL."""
        if is_url(path):
            return self._import({"url": path, **reading})
        if isinstance(path, str | os.PathLike):
            return self._upload(Path(path), reading)
        from labelsieve.session.frames import write_frame

        with TemporaryDirectory(prefix="labelsieve-") as folder:
            write_frame(path, file := Path(folder, "frame.parquet"), "upload")
            return self._upload(file, reading)

    @abstractmethod
    def dataset(self, dataset_id: str) -> Dataset: ...

    @abstractmethod
    def delete_dataset(self, dataset_id: str) -> None: ...

    @abstractmethod
    def usage(self) -> Usage:
        """What the workspace stores, and its quota."""

    # Jobs

    @abstractmethod
    def judge_offer(self, dataset_id: str, **spec: object) -> JudgeOffer:
        """Where a job with this spec would send its rows, and at what cost. Nothing is sent."""

    @abstractmethod
    def submit(self, dataset_id: str, **spec: object) -> Job: ...

    @abstractmethod
    def job(self, job_id: str) -> Job: ...

    @abstractmethod
    def job_page(self, **query: object) -> Page[Job]: ...

    def jobs(self, **filters: object) -> Iterator[Job]:
        """Newest first."""
        return self._each(self.job_page, filters)

    def wait(self, job_id: str, *, timeout: float | None = None, progress: bool = True) -> Job:
        """Returns the job once it has succeeded, and raises its error if it ends otherwise."""
        with progress_bar(shown=progress) as show:
            return self.watch(job_id, show, timeout=timeout).checked()

    def watch(self, job_id: str, show: Show, *, timeout: float | None = None) -> Job:
        """Passes the job's progress to `show`, and returns the job however it ends."""
        started = time.monotonic()
        with self._running(job_id):
            # Not by its state, since a newer server may have more of those.
            while (job := self.job(job_id)).finished_at is None:
                if job.waiting:
                    show(job.waiting)
                behind = (job.place or 0) > 1
                show(Progress(stage=f"queued, number {job.place}") if behind else job.progress)
                if timeout is not None and time.monotonic() - started > timeout:
                    message = f"Job {job_id} is still {job.state} after {timeout:g} seconds."
                    raise UnavailableError("wait_timed_out", message)
                time.sleep(self._poll_seconds)
        return job

    @abstractmethod
    def cancel(self, job_id: str) -> Job: ...

    @abstractmethod
    def delete_job(self, job_id: str) -> None: ...

    # Results

    @abstractmethod
    def finding_page(self, job_id: str, **query: object) -> Page[Finding]: ...

    def findings(self, job_id: str, **filters: object) -> Iterator[Finding]:
        """Most suspect first."""
        return self._each(partial(self.finding_page, job_id), filters)

    @abstractmethod
    def issue_page(self, job_id: str, **query: object) -> Page[Issue]: ...

    def issues(self, job_id: str, **filters: object) -> Iterator[Issue]:
        """Copies, leaks, outliers and junk: the plainest of each `kind` first."""
        return self._each(partial(self.issue_page, job_id), filters)

    @abstractmethod
    def test_row_page(self, job_id: str, **query: object) -> Page[DoubtedTestRow]: ...

    def test_rows(self, job_id: str) -> Iterator[DoubtedTestRow]:
        """The flagged rows of the job's separate test set, most suspect first."""
        return self._each(partial(self.test_row_page, job_id), {})

    @abstractmethod
    def rater_page(self, job_id: str, **query: object) -> Page[Rater]: ...

    def raters(self, job_id: str) -> Iterator[Rater]:
        """A crowd's raters, those who most need looking at first."""
        return self._each(partial(self.rater_page, job_id), {})

    @abstractmethod
    def dropped_page(self, job_id: str, **query: object) -> Page[DroppedRow]: ...

    def dropped(self, job_id: str, **options: object) -> Iterator[DroppedRow]:
        """The rows that an export with this `strategy` and `drop` leaves out, and why."""
        return self._each(partial(self.dropped_page, job_id), options)

    @abstractmethod
    def map(self, job_id: str, **query: object) -> DatasetMap: ...

    def export(
        self,
        job_id: str,
        path: PathLike,
        *,
        format: Format | None = None,
        strategy: Strategy | None = None,
        inputs: Sequence[Path | str] = (),
        **options: object,
    ) -> Path:
        """Streams the cleaned file to `path`, whose extension picks the format unless it is given.

        Into a folder, the file goes in the upload's own format. It is whole or not there, and
        replaces none of `inputs`.
        """
        if format is None and not Path(path).is_dir():
            from labelsieve.files import output_for

            named = output_for(Path(path))
            format, options = named.format, {"gzip": named.gzip, **options}
        file = self._open(job_id, "export", format=format, strategy=strategy, **options)
        return save(file, Path(path), inputs)

    def download_model(self, job_id: str, path: PathLike) -> Path:
        return save(self._open(job_id, "model"), Path(path))

    def report(self, job_id: str, path: PathLike) -> Path:
        """Writes the job's results as one HTML file."""
        return save(self._open(job_id, "report"), Path(path))

    # Review

    def decide(
        self,
        dataset_id: str,
        row: SupportsIndex,
        action: Action,
        label: Label | None = None,
        **more: object,
    ) -> Decision:
        request = {"action": action, "label": _plain_label(label), **more}
        return self._decide(dataset_id, _row_number(row), request)

    def decide_all(
        self,
        job_id: str,
        action: Action,
        label: Label | None = None,
        *,
        by: str | None = None,
        **filters: object,
    ) -> Change:
        """Also takes `overwrite`, `max_replaced`, `dry_run` and `beyond_scale`."""
        options = {name: filters.pop(name) for name in BulkDecision.model_fields if name in filters}
        request = {"action": action, "label": _plain_label(label), "by": by, **options}
        return self._decide_all(job_id, filters, request)

    @abstractmethod
    def decision_page(self, dataset_id: str, **query: object) -> Page[DecisionRecord]: ...

    def decisions(self, dataset_id: str, **filters: object) -> Iterator[DecisionRecord]:
        """Newest first."""
        return self._each(partial(self.decision_page, dataset_id), filters)

    @abstractmethod
    def withdraw(
        self, dataset_id: str, row: int, *, column: str | None = None, expected: str | None = None
    ) -> str | None:
        """Leaves the row undecided. If it had a decision, gives the id that `undo` takes."""

    @abstractmethod
    def undo(self, dataset_id: str, change_id: str) -> None: ...

    @abstractmethod
    def merge(self, dataset_id: str, merged: str, into: str, **more: object) -> ClassMerge:
        """Makes two classes one, until its `change_id` is given to `undo`."""

    @abstractmethod
    def merges(self, dataset_id: str, *, column: str | None = None) -> list[ClassMerge]: ...

    def carry_over(
        self,
        dataset_id: str,
        source_dataset_id: str,
        *,
        column: str | None = None,
        to_column: str | None = None,
        renamed: dict[str, str] | None = None,
        dry_run: bool = False,
    ) -> Change:
        options = {"to_column": to_column, "renamed": renamed, "dry_run": dry_run}
        request: dict[str, object] = {"source_dataset_id": source_dataset_id, "column": column}
        return self._carry_over(dataset_id, request | {k: v for k, v in options.items() if v})

    @abstractmethod
    def advice(self, job_id: str) -> Advice:
        """Whether reviewing more rows still pays, by the decisions so far."""

    @abstractmethod
    def refine(self, job_id: str) -> Job: ...

    @abstractmethod
    def draw_audit(self, job_id: str, size: int = 100) -> Audit:
        """Draws the sample, or extends it to `size` rows. Answer them in order with `decide`."""

    @abstractmethod
    def audit(self, job_id: str) -> Audit: ...

    @abstractmethod
    def request_verdict(self, job_id: str, **request: object) -> Verdict:
        """Pass the verdict's `id` to `wait`, and then to `verdict`."""

    @abstractmethod
    def verdict(self, job_id: str) -> Verdict:
        """A job's newest verdict, or the one whose own `id` is given."""

    # What the methods above are made of

    @abstractmethod
    def _upload(self, path: Path, reading: dict[str, object]) -> Dataset: ...

    @abstractmethod
    def _import(self, request: dict[str, object]) -> Dataset: ...

    @abstractmethod
    def _decide(self, dataset_id: str, row: int, request: dict[str, object]) -> Decision: ...

    @abstractmethod
    def _decide_all(
        self, job_id: str, filters: dict[str, object], request: dict[str, object]
    ) -> Change: ...

    @abstractmethod
    def _carry_over(self, dataset_id: str, request: dict[str, object]) -> Change: ...

    @abstractmethod
    def _open(self, job_id: str, file: JobFile, **options: object) -> OpenFile: ...

    def _running(self, job_id: str) -> AbstractContextManager[None]:
        """Sees to it that the job runs during the block. A server has workers for that."""
        return nullcontext()

    def _each(self, read: Callable[..., Page[T]], filters: dict[str, object]) -> Iterator[T]:
        query = {**filters, "limit": self._page_size}
        while True:
            page = read(**query)
            yield from page.data
            if not page.has_more:
                return
            query["after"] = page.next


def save(file: OpenFile, target: Path, inputs: Sequence[Path | str] = ()) -> Path:
    """Into a folder, the file goes under its own name."""
    with file as (name, chunks):
        if target.is_dir():
            target /= name
        if inputs:
            check_target(target, *inputs)
        write_whole(target, chunks)
    return target


def _row_number(row: Any) -> int:
    """Takes a whole number of any type, such as numpy's or a CSV file's digits, but no boolean."""
    if not re.fullmatch(r"-?[0-9]+(\.0)?", text := str(row)):
        raise InputError(
            "invalid_request", f"`row` must be one row's position, from 0, and not {row!r:.60}."
        )
    return int(text.removesuffix(".0"))


def _plain_label(label: Any) -> object:
    """A frame's cells are numpy scalars, which neither JSON nor the schemas take."""
    if isinstance(label, list | tuple | set | frozenset) or getattr(label, "ndim", None) == 1:
        return [str(name) for name in label]
    if isinstance(label, Real) and not isinstance(label, Integral):
        # By its digits: as a float, a float32 of 0.1 is 0.10000000149.
        return float(str(label))
    return label.item() if getattr(label, "ndim", None) == 0 else label
