"""Small readings that the pages need beside a list: names, counts and similar rows."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select, true

from labelsieve.db.tables import datasets, decisions
from labelsieve.schemas.common import Notice
from labelsieve.schemas.findings import Finding, FindingFilter
from labelsieve.services.access.records import (
    Record,
    find_job,
    find_job_with_findings,
    visible_datasets,
)
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import job_decisions
from labelsieve.services.review.decision_log import RECORDED_AT, current_on_column

MOST_COUNTED = 10_000
"""A count is taken after every decision, so it must cost no more in a million rows."""


class RowCounts(NamedTuple):
    rows: int
    decided: int
    complete: bool
    """False where more than `MOST_COUNTED` rows match, and only that many were counted."""


def count_decided(scope: Scope, job_id: str, which: FindingFilter) -> RowCounts:
    with scope.db.read() as connection:
        query = findings.matching(find_job_with_findings(connection, scope, job_id), which)
        first = query.with_only_columns(decisions.c.row).limit(MOST_COUNTED + 1).subquery()
        rows, decided = connection.execute(select(func.count(), func.count(first.c.row))).one()
    return RowCounts(min(rows, MOST_COUNTED), decided, rows <= MOST_COUNTED)


def findings_of(scope: Scope, job_id: str, rows: list[int]) -> list[Finding]:
    with scope.db.read() as connection:
        return findings.of_rows(connection, find_job_with_findings(connection, scope, job_id), rows)


def changed_warning(scope: Scope, job_id: str) -> Notice | None:
    with scope.db.read() as connection:
        return job_decisions.changed_warning(connection, find_job(connection, scope, job_id))


def count_learnt(scope: Scope, job_id: str) -> int:
    """The decisions that a refined job took as verified labels."""
    with scope.db.read() as connection:
        return len(job_decisions.learnt_by(connection, find_job(connection, scope, job_id)))


def count_looked_at(scope: Scope, job_id: str) -> tuple[int, int]:
    """The single decisions on a job's column, and how many of them it has not learnt from."""
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        since = job.started_at if job.kind == "refine" else 0
        query = select(func.count(), func.count().filter(since < RECORDED_AT)).where(
            current_on_column(job.dataset_id, job.spec["mapping"]["label"]), ~decisions.c.in_bulk
        )
        checked, unlearnt = connection.execute(query).one()
    return checked, unlearnt


def datasets_with_decisions(scope: Scope) -> list[Record]:
    """The newest hundred."""
    decided = select(decisions.c.row).where(decisions.c.dataset_id == datasets.c.id)
    query = visible_datasets(scope).where(decided.where(decisions.c.stands == true()).exists())
    columns = (datasets.c.id, datasets.c.name, datasets.c.rows, datasets.c.created_at)
    query = query.with_only_columns(*columns).order_by(datasets.c.id.desc())
    with scope.db.read() as connection:
        return list(connection.execute(query.limit(100)))


def dataset_names(scope: Scope, ids: Iterable[str] | None = None) -> dict[str, str]:
    """By id, newest first. Without `ids`, those of the newest hundred datasets."""
    query = visible_datasets(scope).with_only_columns(datasets.c.id, datasets.c.name)
    query = query.limit(100) if ids is None else query.where(datasets.c.id.in_(set(ids)))
    with scope.db.read() as connection:
        return dict(connection.execute(query.order_by(datasets.c.id.desc())).all())
