"""The fine-tunings of a verdict, as jobs of their own that any worker may take.

An arm is a job of the kind `arm`, whose parent is the verdict. It lives, is retried and is swept as
any other, but no caller sees it, and it is erased when its verdict ends.
"""

import hashlib
from pathlib import Path

from sqlalchemy import Connection, delete, exists, insert, select, update

from labelsieve.db.tables import datasets, jobs
from labelsieve.db.types import new_id
from labelsieve.services.access.records import ARM, Record
from labelsieve.services.jobs import dispatch, lifecycle
from labelsieve.services.jobs.lifecycle import Attempt
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend

TASK_KEY = "lesson"
"""Where an arm's stored request has the storage key of its training task."""


def enqueue(backend: Backend, verdict: Record, tasks: list[Path]) -> list[str]:
    """Gives each training task's arm. An earlier attempt's arms are kept if they still serve."""
    ids = [_arm_for(backend, verdict, task) for task in tasks]
    unwanted = update(jobs).where(jobs.c.parent_id == verdict.id, jobs.c.id.not_in(ids))
    with backend.db.write() as connection:
        _hold(connection, backend, verdict)
        connection.execute(unwanted.values(parent_id=None))
    erase_orphans(backend)
    return ids


def _arm_for(backend: Backend, verdict: Record, task: Path) -> str:
    with task.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with backend.db.read() as connection:
        query = select(jobs.c.id).filter_by(parent_id=verdict.id, request_digest=digest)
        earlier: str | None = connection.scalar(query.where(jobs.c.state != "failed"))
    if earlier:
        return earlier
    arm_id = new_id("job")
    key = storage.training_task_file(verdict.dataset_id, verdict.id, arm_id)
    backend.storage.put(task, key)
    statement = insert(jobs).values(
        id=arm_id,
        workspace=verdict.workspace,
        dataset_id=verdict.dataset_id,
        kind=ARM,
        parent_id=verdict.id,
        spec=verdict.spec,
        request={TASK_KEY: key},
        request_digest=digest,
        warnings=[],
    )
    with backend.db.write() as connection:
        _hold(connection, backend, verdict)
        arm = connection.execute(statement.returning(jobs)).one()
    dispatch.publish(backend, arm)
    return arm_id


def _hold(connection: Connection, backend: Backend, verdict: Record) -> None:
    """Locks as an erasure does, and raises `TakenAwayError` unless the verdict is still ours."""
    dataset = select(datasets.c.id).where(datasets.c.id == verdict.dataset_id)
    connection.execute(dataset.with_for_update(key_share=True))
    lifecycle.renew(connection, Attempt(verdict.id, verdict.attempt), backend.settings)


def states(connection: Connection, ids: list[str]) -> list[Record]:
    wanted = (jobs.c.id, jobs.c.state, jobs.c.progress, jobs.c.error)
    return list(connection.execute(select(*wanted).where(jobs.c.id.in_(ids)).order_by(jobs.c.id)))


def results(connection: Connection, ids: list[str]) -> list[list[float]]:
    found = dict(
        connection.execute(select(jobs.c.id, jobs.c.result).where(jobs.c.id.in_(ids))).all()
    )
    return [found[each] for each in ids]


def erase_orphans(backend: Backend) -> None:
    """Erases the arms of every verdict that has ended or is gone, which stops their workers."""
    verdict = jobs.alias()
    wanted = exists().where(verdict.c.id == jobs.c.parent_id, verdict.c.finished_at.is_(None))
    query = select(jobs.c.id, jobs.c.request).where(jobs.c.kind == ARM, ~wanted)
    with backend.db.read() as connection:
        orphans = connection.execute(query).all()
    for arm in orphans:
        # The record goes last: while it is there, a failed erasure is tried again.
        backend.storage.remove(arm.request[TASK_KEY])
        with backend.db.write() as connection:
            connection.execute(delete(jobs).where(jobs.c.id == arm.id))
