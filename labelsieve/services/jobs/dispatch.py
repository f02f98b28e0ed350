"""Wakes Celery workers for queued jobs. Waking one needlessly is harmless, as the claim decides."""

import logging
from collections.abc import Collection

from sqlalchemy import select, update

from labelsieve.db.tables import jobs
from labelsieve.db.types import Now
from labelsieve.errors import UnavailableError
from labelsieve.services.access.records import ARM, SHARD, Record
from labelsieve.services.jobs import queueing, workers
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.broker import Queue

log = logging.getLogger(__name__)


def publish(backend: Backend, job: Record) -> None:
    """Never fails: a job that cannot be published now stays queued for `republish`."""
    if backend.broker is None:
        return
    try:
        backend.broker.publish(job.id, _queue_for(job, workers.any_gpu(backend)))
        with backend.db.write() as connection:
            # If the job has been claimed and handed back meanwhile, it needs a new message.
            same = (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt)
            connection.execute(update(jobs).where(same).values(published_at=Now()))
    except UnavailableError as error:
        log.warning("job not published yet", extra={"job_id": job.id, "code": error.code})


def republish(backend: Backend) -> None:
    """Publishes the queued jobs that never were, and those whose message must have been lost.

    A message is lost when its job still waits and its queue is empty. Going by age alone would
    pile up copies for as long as all workers are busy.
    """
    if backend.broker is None:
        return
    overdue = jobs.c.published_at < Now() - backend.settings.lease_seconds / 2
    query = select(jobs).where(jobs.c.state == "queued", jobs.c.published_at.is_(None) | overdue)
    with backend.db.read() as connection:
        candidates = connection.execute(query.order_by(jobs.c.id)).all()
    if not candidates:
        return
    any_gpu = workers.any_gpu(backend)
    waiting = {queue: backend.broker.waiting(queue) for queue in ("jobs", "gpu")}
    for job in candidates:
        if job.published_at is None or not waiting[_queue_for(job, any_gpu)]:
            publish(backend, job)


def next_job(
    backend: Backend, queues: Collection[Queue], seconds: float = 0, avoided: Collection[str] = ()
) -> str | None:
    """The first job in turn for one of `queues`, if any of their jobs has waited `seconds`.

    It passes over the shards of the `avoided` jobs, and those that have been taken back.
    """
    query = select(jobs, (Now() - jobs.c.created_at).label("age")).where(jobs.c.state == "queued")
    with backend.db.read() as connection:
        queued = {job.id: job for job in connection.execute(query)}
        in_turn = [queued[job.id] for job in queueing.in_turn(connection)]
    any_gpu = bool(in_turn) and workers.any_gpu(backend)
    ours = [job for job in in_turn if _queue_for(job, any_gpu) in queues]
    ours = [job for job in ours if job.kind != SHARD or job.parent_id not in (None, *avoided)]
    return ours[0].id if any(not seconds or job.age >= seconds for job in ours) else None


def _queue_for(job: Record, any_gpu: bool) -> Queue:
    if job.kind == SHARD:
        return "jobs"
    # `auto` with no effort named is thorough where there is a GPU.
    asked = job.request if job.kind == "verdict" else job.spec["method"]
    fine_tunes = job.kind == ARM or asked.get("fine_tune", asked.get("effort") != "fast")
    return "gpu" if any_gpu and fine_tunes else "jobs"
