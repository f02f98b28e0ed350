"""The workers that are taking jobs. Each reports in for as long as it runs."""

from sqlalchemy import delete, insert, select, update

from labelsieve.db.tables import workers
from labelsieve.db.types import Now, moment
from labelsieve.schemas.jobs import Worker
from labelsieve.services.platform.backend import Backend


def report(backend: Backend, worker_id: str, **facts: str | int) -> None:
    """`facts` are the worker's host, device and threads."""
    with backend.db.write() as connection:
        seen = update(workers).where(workers.c.id == worker_id).values(seen_at=Now())
        if not connection.execute(seen).rowcount:
            connection.execute(delete(workers).where(workers.c.seen_at < Now() - 24 * 3600))
            connection.execute(insert(workers).values(id=worker_id, seen_at=Now(), **facts))


def leave(backend: Backend, worker_id: str) -> None:
    with backend.db.write() as connection:
        connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(backend: Backend) -> list[Worker]:
    query = select(workers).where(workers.c.seen_at > Now() - backend.settings.lease_seconds)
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
