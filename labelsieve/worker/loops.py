"""The background loops of a server or a worker."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from labelsieve.db.types import new_id
from labelsieve.errors import UnavailableError
from labelsieve.models.hardware import job_threads
from labelsieve.services.jobs import dispatch, lifecycle, queueing, webhooks, workers
from labelsieve.services.platform import tidying
from labelsieve.services.platform.backend import Backend
from labelsieve.worker.repeating import repeating
from labelsieve.worker.runner import run_job

log = logging.getLogger(__name__)

_CLAIM_SECONDS = 0.1
_WEBHOOK_SECONDS = 0.5


class _Sweeper:
    """Requeues the jobs of dead workers, and publishes the queued jobs that need it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._swept_at = self._grace_until = 0.0

    def __call__(self) -> None:
        settings = self._backend.settings
        with self._backend.db.write() as connection:
            # A long gap since the last sweep means that the database was down or blocked, or this
            # machine asleep. No lease could be renewed then, so the living get time to do it.
            now = time.time()
            if now - self._swept_at > 0.8 * settings.lease_seconds:
                self._grace_until = now + settings.lease_seconds / 2
            if now >= self._grace_until:
                for job_id in lifecycle.expire(connection, settings):
                    log.warning("lease expired", extra={"job_id": job_id})
        self._swept_at = now
        dispatch.republish(self._backend)


@contextmanager
def housekeeping(backend: Backend) -> Iterator[None]:
    """Every server and worker does this, so that no single one of them is needed for it."""
    lease = backend.settings.lease_seconds
    with (
        repeating(_Sweeper(backend), min(lease / 6, 2)),
        repeating(lambda: tidying.tidy(backend), lease),
        # A command leaves as soon as its job has ended, and that job's webhook is still sent.
        repeating(lambda: webhooks.deliver_due(backend), _WEBHOOK_SECONDS, once_more=True),
    ):
        yield


@contextmanager
def on_duty(backend: Backend, device: Literal["cpu", "cuda"]) -> Iterator[str]:
    """Lists this process among the workers, and gives its id."""
    worker_id, host = new_id("wrk"), socket.gethostname()
    threads = job_threads(backend.settings)

    def report() -> None:
        workers.report(backend, worker_id, host=host, device=device, threads=threads)

    try:
        with repeating(report, backend.settings.lease_seconds / 6):
            yield worker_id
    finally:
        with suppress(UnavailableError):
            workers.leave(backend, worker_id)


@contextmanager
def claiming(backend: Backend) -> Iterator[None]:
    """The default deployment's queue: runs the job whose turn it is, then looks again."""
    stopping = threading.Event()

    def run_next() -> None:
        with backend.db.read() as connection:
            queued = queueing.in_turn(connection)
        if queued:
            run_job(backend, queued[0].id, stopping)

    with repeating(run_next, _CLAIM_SECONDS, stopping):
        yield
