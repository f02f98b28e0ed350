"""The workers that are taking jobs. Each reports in for as long as it runs."""

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from labelsieve.db.tables import jobs, workers
from labelsieve.db.types import Now, moment
from labelsieve.errors import UnavailableError
from labelsieve.schemas.common import Notice
from labelsieve.schemas.jobs import Worker
from labelsieve.services.platform.backend import Backend
from labelsieve.settings import Settings

_CONSUMING = workers.c.threads > 0
"""A worker that has stopped consuming offers no threads."""

_NO_WORKER = Notice(
    code="no_worker",
    message="No worker is taking jobs. This job starts by itself once one is. Ask whoever runs "
    "the server to start `labelsieve worker`.",
)
_BUSY = Notice(
    code="workers_busy",
    message="Other jobs are running. This one starts when a worker is free for it.",
)


def report(backend: Backend, worker_id: str, **facts: str | int) -> None:
    """`facts` are the worker's host, device and threads."""
    with backend.db.write() as connection:
        seen = update(workers).where(workers.c.id == worker_id).values(seen_at=Now())
        if not connection.execute(seen).rowcount:
            connection.execute(delete(workers).where(workers.c.seen_at < Now() - 24 * 3600))
            connection.execute(insert(workers).values(id=worker_id, seen_at=Now(), **facts))


def report_stuck(backend: Backend, worker_id: str) -> None:
    """The worker has stopped consuming, and fails every health check from now on."""
    with backend.db.write() as connection:
        connection.execute(update(workers).where(workers.c.id == worker_id).values(threads=0))


def leave(backend: Backend, worker_id: str) -> None:
    with backend.db.write() as connection:
        connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(backend: Backend) -> list[Worker]:
    query = select(workers).where(_seen_lately(backend.settings), _CONSUMING)
    with backend.db.read() as connection:
        return [
            Worker(
                id=worker.id,
                host=worker.host,
                device=worker.device,
                threads=worker.threads,
                started_at=moment(worker.started_at),
                seen_at=moment(worker.seen_at),
            )
            for worker in connection.execute(query.order_by(workers.c.id))
        ]


def any_gpu(backend: Backend) -> bool:
    return any(worker.device == "cuda" for worker in alive(backend))


def check_not_stuck(backend: Backend) -> None:
    """Having only stuck workers is a fault. Having none is not: they may be scaled to zero."""
    with backend.db.read() as connection:
        consuming = connection.scalars(select(_CONSUMING).where(_seen_lately(backend.settings)))
        if set(consuming) == {False}:
            raise UnavailableError("workers_stuck", "Every worker has stopped taking jobs.")


def why_jobs_wait(connection: Connection, settings: Settings) -> Notice | None:
    """None when nothing is running, so that a queued job is about to start."""
    listed = select(func.count()).where(_seen_lately(settings), _CONSUMING)
    if not connection.scalar(listed):
        return _NO_WORKER
    running = select(jobs.c.id).where(jobs.c.state == "running").limit(1)
    return _BUSY if connection.scalar(running) else None


def _seen_lately(settings: Settings) -> ColumnElement[bool]:
    return workers.c.seen_at > Now() - settings.lease_seconds
