"""Runs jobs in this process's care, for a caller that has no server."""

import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from labelsieve.schemas.jobs import Job, Progress
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import jobs
from labelsieve.services.platform.backend import Scope
from labelsieve.terminal.progress import Show
from labelsieve.worker.loops import housekeeping
from labelsieve.worker.repeating import repeating
from labelsieve.worker.runner import run_job

_POLL_SECONDS = 0.05


def clean_file(
    scope: Scope,
    file: Path,
    reading: Reading,
    spec: JobSpec,
    others: Mapping[str, Path],
    show: Show,
) -> Job:
    """Stores the files as datasets and runs `spec` on them. Unless it succeeds, nothing is kept.

    `others` are more files, by the key of the spec that takes each one's id.
    """
    with ExitStack() as undo:

        def store(path: Path, reading: Reading) -> str:
            dataset = datasets.create(scope, path, path.name, reading)
            undo.callback(datasets.erase, scope, dataset.id)
            return dataset.id

        show(Progress(stage="reading"))
        ids = {"dataset_id": store(file, reading)}
        ids |= {key: store(path, Reading()) for key, path in others.items()}
        job = run_here(scope, jobs.submit(scope, spec.model_copy(update=ids)).id, show)
        if job.state == "succeeded":
            undo.pop_all()
        return job


def run_here(scope: Scope, job_id: str, show: Show) -> Job:
    """Returns the ended job. If a server on the same database claims it first, that is as good."""
    stopping = threading.Event()
    with (
        housekeeping(scope.backend),
        repeating(lambda: run_job(scope.backend, job_id, stopping), 0.5, stopping),
    ):
        try:
            while not (job := jobs.get(scope, job_id)).ended:
                show(job.progress)
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            jobs.cancel(scope, job_id)
            raise
    return job
