"""Parts of a job that any worker may take: a verdict's arms, and the shards of an embedding.

A part is a job whose parent is its owner. It is leased, retried and swept as any other, but no
caller sees it, and it is erased when its owner ends.
"""

from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from labelsieve.db.tables import datasets, jobs
from labelsieve.db.types import new_id
from labelsieve.services.access.records import PARTS, Record
from labelsieve.services.jobs import dispatch, lifecycle
from labelsieve.services.jobs.lifecycle import Attempt, TakenAwayError
from labelsieve.services.platform.backend import Backend

TASK_KEY = "lesson"
"""Where a part's stored request has the storage key of its task."""


def add(
    backend: Backend,
    owner: Record,
    kind: str,
    task: Path,
    folder: str,
    *,
    digest: str | None = None,
    **request: Any,
) -> str:
    """Stores `task` in `folder`, queues a part for it, and gives the part's id."""
    part_id = new_id("job")
    key = f"{folder}/{part_id}"
    backend.storage.put(task, key)
    statement = insert(jobs).values(
        id=part_id,
        workspace=owner.workspace,
        dataset_id=owner.dataset_id,
        kind=kind,
        parent_id=owner.id,
        spec=owner.spec,
        request={TASK_KEY: key, **request},
        request_digest=digest,
        warnings=[],
    )
    try:
        with backend.db.write() as connection:
            _hold(connection, backend, owner)
            part = connection.execute(statement.returning(jobs)).one()
    except TakenAwayError:
        backend.storage.remove(key)
        raise
    dispatch.publish(backend, part)
    return part_id


def keep_only(backend: Backend, owner: Record, kind: str, ids: list[str]) -> None:
    """Erases the owner's other parts of this kind, which stops their workers."""
    unwanted = update(jobs).filter_by(parent_id=owner.id, kind=kind).where(jobs.c.id.not_in(ids))
    with backend.db.write() as connection:
        _hold(connection, backend, owner)
        connection.execute(unwanted.values(parent_id=None))
    erase_orphans(backend)


def _hold(connection: Connection, backend: Backend, owner: Record) -> None:
    """Locks as an erasure does, and raises `TakenAwayError` unless the job is still ours."""
    dataset = select(datasets.c.id).where(datasets.c.id == owner.dataset_id)
    connection.execute(dataset.with_for_update(key_share=True))
    lifecycle.renew(connection, Attempt(owner.id, owner.attempt), backend.settings)


def states(connection: Connection, ids: list[str]) -> list[Record]:
    wanted = (jobs.c.id, jobs.c.state, jobs.c.progress, jobs.c.error)
    return list(connection.execute(select(*wanted).where(jobs.c.id.in_(ids)).order_by(jobs.c.id)))


def results(connection: Connection, ids: list[str]) -> dict[str, Any]:
    query = select(jobs.c.id, jobs.c.result).where(jobs.c.id.in_(ids))
    return dict(connection.execute(query).all())


def erase_orphans(backend: Backend) -> None:
    """Erases the parts of every job that has ended or is gone, which stops their workers."""
    owner = jobs.alias()
    wanted = exists().where(owner.c.id == jobs.c.parent_id, owner.c.finished_at.is_(None))
    query = select(jobs.c.id, jobs.c.request).where(jobs.c.kind.in_(PARTS), ~wanted)
    with backend.db.read() as connection:
        orphans = connection.execute(query).all()
    for part in orphans:
        # The record goes last: while it is there, a failed erasure is tried again.
        backend.storage.remove(part.request[TASK_KEY])
        with backend.db.write() as connection:
            connection.execute(delete(jobs).where(jobs.c.id == part.id))
