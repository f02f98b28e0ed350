"""Erases a dataset or a job, and all that was made from it.

An erasure has two steps. One transaction takes the thing out of sight and leaves a record that it
is being erased. Then its files are removed, and that record goes last: while it is there, every
server and worker tries the second step again.
"""

import logging
from collections.abc import Callable
from functools import partial

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from labelsieve.db.tables import datasets, jobs
from labelsieve.db.types import Now, new_id
from labelsieve.errors import UnavailableError
from labelsieve.services.access.records import (
    ERASURE,
    Record,
    find_dataset,
    find_dataset_to_erase,
    find_job,
)
from labelsieve.services.platform import caches, storage, stored_embeddings
from labelsieve.services.platform.backend import Backend, Scope

log = logging.getLogger(__name__)

INCOMPLETE = "erasure_incomplete"
BEING_ERASED = 0.0
"""The `hidden_since` of a deleted dataset. It is so long ago that tidying takes it up at once."""
_ABANDONED_SECONDS = 3600


def erase(scope: Scope, dataset_id: str) -> None:
    """Erases its rows, file, jobs, findings, decisions, models and cached embeddings."""
    with scope.db.write() as connection:
        find_dataset_to_erase(connection, scope, dataset_id)
        begin_erasing(connection, dataset_id)
    _finish_now(partial(finish_erasing, scope.backend, dataset_id), f"Dataset {dataset_id}")


def begin_erasing(connection: Connection, dataset_id: str) -> None:
    """The first step, for a transaction that has locked the dataset."""
    _delete_jobs(connection, jobs.c.dataset_id == dataset_id)
    set_hidden(connection, dataset_id, BEING_ERASED)


def erase_job(scope: Scope, job_id: str) -> None:
    """Erases the job with its findings, model and verdicts. Its worker, if it has one, stops."""
    with scope.db.write() as connection:
        job = find_job(connection, scope, job_id)
        find_dataset(connection, scope, job.dataset_id, lock=True)
        find_job(connection, scope, job_id)  # It may have gone while the lock was awaited.
        verdicts = (jobs.c.parent_id == job_id) & (jobs.c.kind == "verdict")
        erased = _delete_jobs(connection, (jobs.c.id == job_id) | verdicts)
        statement = insert(jobs).values(
            id=new_id("job"),
            workspace=job.workspace,
            dataset_id=job.dataset_id,
            kind=ERASURE,
            state="cancelled",
            spec=job.spec,
            request={"job_ids": erased},
            warnings=[],
        )
        record = connection.execute(statement.returning(jobs)).one()
    _finish_now(partial(_finish_erasing_jobs, scope.backend, record), f"Job {job_id}")


def erase_abandoned(backend: Backend) -> None:
    """Finishes the erasures that failed, and erases the uploads that a crash cut short."""
    hidden = select(datasets.c.id).where(datasets.c.hidden_since < Now() - _ABANDONED_SECONDS)
    with backend.db.read() as connection:
        steps = [partial(finish_erasing, backend, each) for each in connection.scalars(hidden)]
        records = connection.execute(select(jobs).filter_by(state="cancelled", kind=ERASURE))
        steps += [partial(_finish_erasing_jobs, backend, record) for record in records]
    for step in steps:
        try:
            step()
        except UnavailableError as error:
            log.warning("erasure to be tried again", extra={"code": error.code})
    backend.db.forget_erased_rows(only_if_owed=True)


def set_hidden(connection: Connection, dataset_id: str, since: Now | float | None) -> None:
    statement = update(datasets).where(datasets.c.id == dataset_id).values(hidden_since=since)
    connection.execute(statement)


def finish_erasing(backend: Backend, dataset_id: str) -> None:
    caches.erase(backend.settings, dataset_id)
    for copy in storage.local_copies(backend.settings.scratch_dir).get(dataset_id, []):
        storage.remove_copy(copy)
    stored_embeddings.erase(backend, dataset_id)
    backend.storage.remove(storage.dataset_folder(dataset_id))
    with backend.db.write() as connection:
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
    backend.db.forget_erased_rows()


def _finish_erasing_jobs(backend: Backend, record: Record) -> None:
    for job_id in record.request["job_ids"]:
        backend.storage.remove(storage.job_folder(record.dataset_id, job_id))
    with backend.db.write() as connection:
        connection.execute(delete(jobs).where(jobs.c.id == record.id))
    backend.db.forget_erased_rows()


def _finish_now(step: Callable[[], None], what: str) -> None:
    try:
        step()
    except UnavailableError as error:
        raise UnavailableError(
            INCOMPLETE,
            f"{what} is deleted, but not all of its data is erased yet. The server keeps trying. "
            f"{error.message}",
        ) from error


def _delete_jobs(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """Their children change too, and may be another dataset's, so all are locked in one order."""
    doomed = list(connection.scalars(select(jobs.c.id).where(which)))
    touched = select(jobs.c.id).where(jobs.c.id.in_(doomed) | jobs.c.parent_id.in_(doomed))
    connection.execute(touched.order_by(jobs.c.id).with_for_update())
    connection.execute(delete(jobs).where(jobs.c.id.in_(doomed)))
    return doomed
