"""Draws an audit's rows from a job's findings, and stores them."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, insert, select

from labelsieve.db.bulk import insert_many
from labelsieve.db.tables import audit_rows, audits, dataset_rows, decisions, findings
from labelsieve.evaluation.audit import sampling
from labelsieve.files.cells import content_of
from labelsieve.labels.scale import Scale
from labelsieve.methods.scoring import WRONG_SHARE_OF_RANGE
from labelsieve.services.access.records import Record, find_dataset
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.decision_log import on_column


@dataclass(frozen=True)
class Drawn:
    design: dict[str, Any]
    rows: list[tuple[int, int, bool]]
    """In order: the row, its stratum, and whether the job knew its true label."""


def draw(connection: Connection, scope: Scope, job: Record, size: int) -> Drawn:
    query = select(findings.c.row, findings.c.given, findings.c.p_wrong, findings.c.flagged).where(
        findings.c.job_id == job.id, findings.c.given.is_not(None)
    )
    found = connection.execute(
        query.order_by(findings.c.row), execution_options={"yield_per": 5000}
    )
    numbers, given, p_wrong, flagged = (
        np.fromiter(chain.from_iterable(found), float).reshape(-1, 4).T
    )
    frame = sampling.Frame(p_wrong, flagged > 0, given if job.summary["task"] == "class" else None)
    sample = sampling.draw(frame, size, job.spec["seed"])
    rows = numbers[sample.positions].astype(int).tolist()
    verified = _in_file(connection, scope, job, rows) | _decided_before(connection, job, rows)
    return Drawn(
        {"strata": sample.strata, "tolerance": WRONG_SHARE_OF_RANGE * Scale.of(given).span},
        [(row, n, row in verified) for row, n in zip(rows, sample.stratum.tolist(), strict=True)],
    )


def store(connection: Connection, job: Record, drawn: Drawn) -> None:
    """Adds the rows that the audit lacks. A larger sample starts with the rows of a smaller."""
    size = connection.execute(
        select(func.count()).where(audit_rows.c.job_id == job.id)
    ).scalar_one()
    if not size:
        connection.execute(insert(audits).values(job_id=job.id, design=drawn.design))
    numbered = [(job.id, row, position, *rest) for position, (row, *rest) in enumerate(drawn.rows)]
    insert_many(connection, audit_rows, numbered[size:])


def _in_file(connection: Connection, scope: Scope, job: Record, rows: list[int]) -> set[int]:
    """Those of `rows` that have a label in the `verified` column."""
    if (name := job.spec["mapping"]["verified"]) is None:
        return set()
    column = find_dataset(connection, scope, job.dataset_id).columns.index(name)
    query = select(dataset_rows.c.row, dataset_rows.c.cells).where(
        dataset_rows.c.dataset_id == job.dataset_id, dataset_rows.c.row.in_(rows)
    )
    return {row for row, cells in connection.execute(query) if content_of(cells[column])}


def _decided_before(connection: Connection, job: Record, rows: list[int]) -> set[int]:
    """Those of `rows` whose decision a refined job learnt from."""
    if job.kind != "refine":
        return set()
    query = select(decisions.c.row).where(
        on_column(job.dataset_id, job.spec["mapping"]["label"]),
        decisions.c.row.in_(rows),
        decisions.c.decided_at <= job.started_at,
        decisions.c.undone_at.is_(None) | (decisions.c.undone_at > job.started_at),
    )
    return set(connection.scalars(query))
