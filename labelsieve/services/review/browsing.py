"""Small readings that the pages need beside a list: names, counts and similar rows."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select

from labelsieve.db.tables import datasets, decisions
from labelsieve.schemas.findings import Finding, FindingFilter
from labelsieve.services.access.records import find_job_with_findings, visible_datasets
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope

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


def dataset_names(scope: Scope, ids: Iterable[str] | None = None) -> dict[str, str]:
    """By id, newest first. Without `ids`, those of the newest hundred datasets."""
    query = visible_datasets(scope).with_only_columns(datasets.c.id, datasets.c.name)
    query = query.limit(100) if ids is None else query.where(datasets.c.id.in_(set(ids)))
    with scope.db.read() as connection:
        return dict(connection.execute(query.order_by(datasets.c.id.desc())).all())
