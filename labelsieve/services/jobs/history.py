"""Readings of a workspace's jobs and datasets that the pages need, and that the API lacks."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from labelsieve.db.tables import datasets
from labelsieve.db.tables import jobs as jobs_table
from labelsieve.db.types import moment
from labelsieve.schemas.jobs import Job, Kind, State
from labelsieve.services.access.records import find_job, visible_datasets, visible_jobs
from labelsieve.services.jobs import jobs
from labelsieve.services.platform.backend import Scope

CHECKS: tuple[Kind, ...] = ("clean", "refine")
"""The kinds of job that check labels."""


class DatasetEntry(NamedTuple):
    """What tells a dataset from others of its name."""

    id: str
    name: str
    rows: int
    sheet: str | None
    columns: list[str]
    created_at: datetime


def newest_jobs(
    scope: Scope,
    kinds: Sequence[Kind],
    limit: int,
    *,
    dataset_id: str | None = None,
    state: State | None = None,
) -> list[Job]:
    """Newest first. Jobs of other kinds do not count towards `limit`."""
    wanted = {"dataset_id": dataset_id, "state": state}
    query = visible_jobs(scope).filter_by(**{k: v for k, v in wanted.items() if v is not None})
    query = query.where(jobs_table.c.kind.in_(kinds)).order_by(jobs_table.c.id.desc())
    with scope.db.read() as connection:
        return [jobs.present(record) for record in connection.execute(query.limit(limit))]


def is_stopping(scope: Scope, job_id: str) -> bool:
    """Whether the job has been cancelled, and its worker has yet to stop it."""
    with scope.db.read() as connection:
        job = find_job(connection, scope, job_id)
    return bool(job.cancel_requested and job.state == "running")


def dataset_entries(scope: Scope, ids: Sequence[str] | None = None) -> dict[str, DatasetEntry]:
    """By id, newest first. Without `ids`, the newest hundred."""
    shown = ("id", "name", "rows", "reading", "columns", "created_at")
    query = visible_datasets(scope).with_only_columns(*(datasets.c[name] for name in shown))
    query = query.limit(100) if ids is None else query.where(datasets.c.id.in_(ids))
    with scope.db.read() as connection:
        return {
            id_: DatasetEntry(id_, name, rows, reading["sheet"], columns, moment(created_at))
            for id_, name, rows, reading, columns, created_at in connection.execute(
                query.order_by(datasets.c.id.desc())
            )
        }
