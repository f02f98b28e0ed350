"""Finds the datasets and jobs that a caller may see. Another workspace's do not exist for it.

A transaction locks the workspace first, then a dataset's row, and then jobs' rows by rising id.
"""

from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from labelsieve.db.tables import datasets, jobs
from labelsieve.db.types import could_be_id
from labelsieve.errors import ConflictError, NotFoundError
from labelsieve.services.platform.backend import Scope

Record = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]

ARM, SHARD = PARTS = ("arm", "shard")
"""The kinds of job that are only a part of another. No caller sees one."""
ERASURE = "erasure"
"""The kind of row that stands in for deleted jobs until their files are gone. Nor is it seen."""
_POSTGRES_LOCK = 0x10B5


def lock_workspace(connection: Connection, scope: Scope) -> None:
    """Other transactions that count what the workspace has wait until this one ends."""
    if not scope.db.is_sqlite:  # There, writers already go one at a time.
        lock = func.pg_advisory_xact_lock(_POSTGRES_LOCK, func.hashtext(scope.workspace))
        connection.execute(select(lock))


def visible_datasets(scope: Scope) -> Query:
    return select(datasets).where(
        datasets.c.workspace == scope.workspace, datasets.c.hidden_since.is_(None)
    )


def visible_jobs(scope: Scope) -> Query:
    return select(jobs).where(
        jobs.c.workspace == scope.workspace, jobs.c.kind.not_in((*PARTS, ERASURE))
    )


def find_dataset(
    connection: Connection, scope: Scope, dataset_id: str, *, lock: bool = False
) -> Record:
    """With `lock`, other transactions that lock or erase the dataset wait for this one."""
    query = visible_datasets(scope).where(datasets.c.id == dataset_id)
    query = query.with_for_update(key_share=True) if lock else query
    return _one(connection, query, "dataset", dataset_id)


def find_dataset_to_erase(connection: Connection, scope: Scope, dataset_id: str) -> Record:
    """Locks it. Finds a hidden one too, so that an erasure that failed can be asked for again."""
    query = select(datasets).filter_by(workspace=scope.workspace, id=dataset_id)
    return _one(connection, query.with_for_update(key_share=True), "dataset", dataset_id)


def find_job(connection: Connection, scope: Scope, job_id: str, *, keep: bool = False) -> Record:
    """With `keep`, a transaction that deletes the job waits for this one."""
    query = visible_jobs(scope).where(jobs.c.id == job_id)
    query = query.with_for_update(read=True, key_share=True) if keep else query
    return _one(connection, query, "job", job_id)


def find_succeeded_job(connection: Connection, scope: Scope, job_id: str) -> Record:
    job = find_job(connection, scope, job_id)
    if job.state != "succeeded":
        advice = "Wait until it succeeds." if job.finished_at is None else "Submit a new job."
        raise ConflictError(
            "job_not_succeeded", f"Job {job_id} has no results: its state is {job.state}. {advice}"
        )
    return job


def find_job_with_findings(connection: Connection, scope: Scope, job_id: str) -> Record:
    job = find_succeeded_job(connection, scope, job_id)
    if job.summary is None:
        raise ConflictError(
            "no_findings", f"Job {job_id} is a {job.kind} and has no findings. Use its parent job."
        )
    return job


def find_cleaning_job(connection: Connection, scope: Scope, job_id: str) -> Record:
    """A job that has checked labels, as an audit, a verdict and a refinement need."""
    job = find_job_with_findings(connection, scope, job_id)
    if job.kind == "predictions":
        raise ConflictError(
            "not_a_cleaning_job", f"Job {job_id} holds predictions and has checked no labels."
        )
    return job


def _one(connection: Connection, query: Query, noun: str, wanted: str) -> Record:
    record = connection.execute(query).first() if could_be_id(wanted) else None
    if record is None:
        raise NotFoundError(f"{noun}_not_found", f"There is no {noun} {wanted[:60]!r}.")
    return record
