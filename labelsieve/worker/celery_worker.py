"""The production worker: Celery wakes it, and it runs the jobs whose turn it is.

Celery only makes it prompt. A worker that hears nothing looks in the database itself, and one that
hears nothing while messages wait for it starts afresh.
"""

import logging
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from celery import signals

from labelsieve.errors import InputError, UnavailableError
from labelsieve.services.jobs import dispatch, workers
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.broker import TASK, Broker, Queue
from labelsieve.worker.device import find_device
from labelsieve.worker.launch import start_early
from labelsieve.worker.loops import housekeeping, on_duty
from labelsieve.worker.repeating import repeating
from labelsieve.worker.runner import run_job
from labelsieve.worker.shard_process import ShardProcess

log = logging.getLogger(__name__)

_WAKE_SECONDS = 0.1
_LOOK_SECONDS = 1
_QUIET_SECONDS = 5
"""Celery gets this long to deliver a job, before the worker takes it from the database."""
_STUCK_SECONDS = 15


def work(backend: Backend) -> None:
    """Takes one job at a time until SIGTERM or Ctrl-C, and then hands that job back."""
    if backend.broker is None:
        raise InputError(
            "no_broker",
            "A worker needs LABELSIEVE_BROKER_URL, such as redis://localhost:6379/0. Without "
            "Redis, `labelsieve serve` runs the jobs itself.",
        )
    app, device, stopping = backend.broker.celery, find_device(backend.settings), threading.Event()
    queues: list[Queue] = ["gpu", "jobs"] if device == "cuda" else ["jobs"]
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # The logs are set up already.
    signals.worker_ready.connect(_keep_awake, weak=False)
    log.info("worker started", extra={"device": device})
    with housekeeping(backend), on_duty(backend, device) as worker_id:
        intake = Intake(backend, backend.broker, worker_id, queues, stopping)

        def run(_job_id: str) -> None:  # Celery takes only a plain function.
            intake.deliver()

        app.task(name=TASK)(run)
        worker = app.Worker(
            pool="threads",
            concurrency=1,
            queues=queues,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        )
        with repeating(intake.look, _LOOK_SECONDS, stopping):
            worker.start()
            # If Celery has given up by itself, `look` carries on without it.
            stopping.wait()


def _keep_awake(sender: Any, **_: object) -> None:
    """After a task, Celery asks Redis for the next only when its loop wakes, which can take 2 s."""
    sender.timer.call_repeatedly(_WAKE_SECONDS, lambda: None)


class Intake:
    """The two ways by which a job reaches this worker. Only one job runs at a time."""

    def __init__(
        self,
        backend: Backend,
        broker: Broker,
        worker_id: str,
        queues: list[Queue],
        stopping: threading.Event,
    ) -> None:
        self._backend, self._broker, self._worker_id = backend, broker, worker_id
        self._queues, self._stopping = queues, stopping
        self._running = threading.Lock()
        self._shard_process = ShardProcess()
        self._delivering = False
        self._heard_at = self._consuming_at = time.monotonic()
        """When a delivery last ended, and when the consumer last gave no cause for doubt."""

    def deliver(self) -> None:
        """Celery's task. It is given no other message until this returns.

        Messages come in the order in which jobs were made, so the job that one names is passed
        over for the one whose turn it is. None is left behind, since this goes on while any waits.
        """
        self._delivering = True
        try:
            while self._run_next():
                pass
        except UnavailableError as error:  # A sweeper publishes the jobs again.
            log.warning("jobs left to the sweeper", extra={"code": error.code})
        finally:
            self._heard_at = self._consuming_at = time.monotonic()
            self._delivering = False

    def look(self) -> None:
        """Takes a job that no message has brought, and notices a consumer that has stopped."""
        self._get_ready()
        if self._delivering or time.monotonic() - self._heard_at < _QUIET_SECONDS:
            return
        if not self._messages_wait():
            self._consuming_at = time.monotonic()
        elif time.monotonic() - self._consuming_at > _STUCK_SECONDS and not self._delivering:
            self._restart()
        started = time.monotonic()
        try:
            self._run_next(overlooked=True)
        finally:
            # The queue was not watched meanwhile, so that time is not held against the consumer.
            self._consuming_at += time.monotonic() - started

    def _get_ready(self) -> None:
        """An idle worker has the next job's process started, so that the job need not wait."""
        if self._running.acquire(blocking=False):
            try:
                if self._shard_process.is_idle():
                    self._shard_process.stop()
                    start_early(self._backend.settings, "auto")
            finally:
                self._running.release()

    def _run_next(self, *, overlooked: bool = False) -> bool:
        """False if there is nothing to run."""
        with self._running:
            waited, avoided = _QUIET_SECONDS * overlooked, self._shard_process.avoided()
            job_id = dispatch.next_job(self._backend, self._queues, waited, avoided)
            if job_id is None or self._stopping.is_set():
                return False
            if overlooked:
                log.warning("job taken without a message", extra={"job_id": job_id})
            run_job(self._backend, job_id, self._stopping, self._shard_process)
            return True

    def _messages_wait(self) -> bool:
        with suppress(UnavailableError):
            return any(self._broker.waiting(queue) for queue in self._queues)
        return False

    def _restart(self) -> None:
        """Replaces the whole process, since a stuck Celery cannot be trusted to stop either."""
        with self._running:
            if not self._stopping.is_set():
                workers.report_stuck(self._backend, self._worker_id)
                log.error("worker has stopped consuming, and restarts")
                os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
