"""The production worker: Celery delivers a job's id, and `run_job` does the rest."""

import logging
import threading

from celery import signals

from labelsieve.errors import InputError, UnavailableError
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.broker import TASK
from labelsieve.worker.device import find_device
from labelsieve.worker.loops import housekeeping, on_duty
from labelsieve.worker.runner import run_job

log = logging.getLogger(__name__)


def work(backend: Backend) -> None:
    """Takes one job at a time until SIGTERM or Ctrl-C, and then hands that job back."""
    if backend.broker is None:
        raise InputError(
            "no_broker",
            "A worker needs LABELSIEVE_BROKER_URL, such as redis://localhost:6379/0. Without "
            "Redis, `labelsieve serve` runs the jobs itself.",
        )
    app, device, stopping = backend.broker.celery, find_device(backend.settings), threading.Event()

    def run(job_id: str) -> None:
        if stopping.is_set():
            return
        try:
            run_job(backend, job_id, stopping)
        except UnavailableError as error:  # A sweeper publishes the job again.
            log.warning("job left to the sweeper", extra={"job_id": job_id, "code": error.code})

    app.task(name=TASK)(run)
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # The logs are set up already.
    worker = app.Worker(
        pool="threads",
        concurrency=1,
        queues=["gpu", "jobs"] if device == "cuda" else ["jobs"],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    )
    log.info("worker started", extra={"device": device})
    with housekeeping(backend), on_duty(backend, device):
        worker.start()
