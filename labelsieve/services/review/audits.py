"""Audits: drawing the rows, and reading the estimate from the decisions on them."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, insert, select

from labelsieve.db.bulk import insert_many
from labelsieve.db.tables import audit_rows, audits, dataset_rows, decisions, findings, jobs
from labelsieve.errors import InputError, NotFoundError
from labelsieve.evaluation.audit import sampling
from labelsieve.evaluation.audit.estimation import SKIPPED_SHARE, Answers, Estimates, estimate
from labelsieve.evaluation.audit.intervals import Interval
from labelsieve.evaluation.audit.sampling import Stratum
from labelsieve.files import label_key
from labelsieve.files.cells import content_of
from labelsieve.labels import LabelKind, label_text
from labelsieve.schemas.audits import Audit, AuditRequest, AuditRow
from labelsieve.schemas.common import Estimate, Notice
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record, find_cleaning_job, find_dataset
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import job_decisions, merges
from labelsieve.services.review.decision_log import CLEAR, on_column, present_decision, stored_label
from labelsieve.services.review.decision_rules import renamed


@dataclass(frozen=True)
class _DrawnSample:
    design: dict[str, Any]
    rows: list[tuple[int, int, bool]]
    """In order: the row, its stratum, and whether the job knew its true label."""


def draw(scope: Scope, job_id: str, asked: AuditRequest) -> Audit:
    """Draws rows until the sample has `asked.size`, or has every labelled row."""
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        job = _audited_job(connection, job) or job
        sample = _draw_sample(connection, scope, job, max(asked.size, sampling.BLOCK))
    with scope.db.write() as connection:
        find_dataset(connection, scope, job.dataset_id, lock=True)
        _store_sample(connection, find_cleaning_job(connection, scope, job.id), sample)
    return get(scope, job_id)


def get(scope: Scope, job_id: str) -> Audit:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        if (audited := _audited_job(connection, job)) is None:
            raise NotFoundError("audit_not_found", f"Job {job_id} has no audit. Draw one first.")
        rows, found = _read(connection, audited)
    return Audit(
        job_id=audited.id,
        size=len(rows),
        answered=sum(row.decision is not None for row in rows),
        counted=found.counted,
        needed=found.needed,
        estimate=_present(found.noise) or job.summary["noise"],
        precision=_present(found.precision),
        recall=_present(found.recall),
        warnings=_warnings(rows, found, sum(n for n, _ in audited.design["strata"])),
        rows=rows,
    )


def noise(connection: Connection, job: Record) -> Estimate | None:
    """The share of wrong labels, once the job's audit has enough answers."""
    audited = _audited_job(connection, job)
    return None if audited is None else _present(_read(connection, audited)[1].noise)


def drawn_rows(connection: Connection, job: Record) -> set[int]:
    if (audited := _audited_job(connection, job)) is None:
        return set()
    return set(connection.scalars(select(audit_rows.c.row).filter_by(job_id=audited.id)))


def says_wrong(
    kind: LabelKind, tolerance: float, given: float, answer: Record, merged: dict[str, str]
) -> bool:
    """Whether a decision makes the label with the number `given` wrong."""
    if answer.action != "relabel":
        return bool(answer.action == "drop")
    label, right = renamed(kind.label(given), merged), renamed(stored_label(answer), merged)
    assert label is not None
    assert right is not None
    if type(right) is type(label):
        return not kind.agree(right, label, tolerance)
    # It was decided under a job that read the column as another kind of label.
    return label_key(label_text(right)) != label_key(label_text(label))


def _warnings(rows: list[AuditRow], found: Estimates, labelled: int) -> list[Notice]:
    messages = {}
    if len(rows) < min(sampling.BLOCK, labelled):
        messages["audit_too_small"] = (
            f"An estimate takes {sampling.BLOCK} rows, and this audit has {len(rows)}. Extend it."
        )
    if waiting := sum(row.decision is not None for row in rows) - found.counted:
        messages["answers_waiting"] = (
            f"{'1 answer does' if waiting == 1 else f'{waiting:,} answers do'} not count yet, "
            f"because over {SKIPPED_SHARE:.0%} of the rows up to there have none, and rows that "
            "are picked out would bias the estimate. Answer the open rows from the start."
        )
    if found.skipped and not found.needed:
        messages["rows_skipped"] = (
            f"{'1 row was' if found.skipped == 1 else f'{found.skipped:,} rows were'} skipped. "
            "The intervals are wider for it, so that they hold whether skipped rows are right or "
            "wrong."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


def _audited_job(connection: Connection, job: Record) -> Record | None:
    """The job if it has an audit, else the nearest that has of those it was refined from."""
    query = select(jobs, audits.c.design).select_from(jobs.outerjoin(audits))
    job_id = job.id
    while job_id and (found := connection.execute(query.where(jobs.c.id == job_id)).first()):
        if found.design is not None:
            return found
        job_id = found.parent_id if found.kind == "refine" else None
    return None


def _read(connection: Connection, job: Record) -> tuple[list[AuditRow], Estimates]:
    kind, answers = Summary.model_validate(job.summary).kind, _answers(connection, job)
    same_row = (findings.c.job_id == job.id) & (findings.c.row == audit_rows.c.row)
    query = select(findings, audit_rows.c.stratum, audit_rows.c.verified)
    query = query.join_from(audit_rows, findings, same_row).where(audit_rows.c.job_id == job.id)
    drawn = connection.execute(query.order_by(audit_rows.c.position)).all()
    merged = merges.of_job(connection, job)
    rows = [_row(kind, job.design["tolerance"], row, answers.get(row.row), merged) for row in drawn]
    given = Answers(
        stratum=np.array([row.stratum for row in drawn]),
        wrong=np.array([math.nan if row.wrong is None else row.wrong for row in rows], float),
        verified=np.array([row.verified for row in drawn]),
    )
    return rows, estimate([Stratum(*stratum) for stratum in job.design["strata"]], given)


def _answers(connection: Connection, job: Record) -> dict[int, Record]:
    """A decision in bulk is no answer, and does not take away the answer that it replaces."""
    query = select(decisions).where(
        on_column(job.dataset_id, job.spec["mapping"]["label"]),
        decisions.c.row.in_(select(audit_rows.c.row).where(audit_rows.c.job_id == job.id)),
        decisions.c.undone_at.is_(None),
        ~decisions.c.in_bulk,
    )
    newest = {each.row: each for each in connection.execute(query.order_by(decisions.c.number))}
    return {row: entry for row, entry in newest.items() if entry.action != CLEAR}


def _row(
    kind: LabelKind,
    tolerance: float,
    finding: Record,
    answer: Record | None,
    merged: dict[str, str],
) -> AuditRow:
    given = kind.label(finding.given)
    shown = {"row": finding.row, "texts": finding.texts, "given": given}
    if answer is None:
        return AuditRow(
            **shown, decision=None, wrong=None, suggested=None, p_wrong=None, flagged=None
        )
    return AuditRow(
        **shown,
        decision=present_decision(answer),
        wrong=says_wrong(kind, tolerance, finding.given, answer, merged),
        suggested=None if finding.suggested is None else kind.label(finding.suggested),
        p_wrong=finding.p_wrong,
        flagged=finding.flagged,
    )


def _present(interval: Interval | None) -> Estimate | None:
    return None if interval is None else Estimate(**interval._asdict(), basis="audit")


def _draw_sample(connection: Connection, scope: Scope, job: Record, size: int) -> _DrawnSample:
    query = select(findings.c.row, findings.c.given, findings.c.p_wrong, findings.c.flagged).where(
        findings.c.job_id == job.id, findings.c.given.is_not(None)
    )
    found = connection.execute(
        query.order_by(findings.c.row), execution_options={"yield_per": 5000}
    )
    numbers, given, p_wrong, flagged = (
        np.fromiter(chain.from_iterable(found), float).reshape(-1, 4).T
    )
    summary = Summary.model_validate(job.summary)
    if summary.reference and len(given) < sampling.BLOCK:
        raise InputError(
            "too_few_rows",
            f"An audit is a sample, and under {sampling.BLOCK} labelled rows are too few to draw "
            "one from. Review them all.",
        )
    # A few new scores may span only a part of their scale.
    kind, scale = summary.kind, summary.reference and summary.reference.scale
    frame = sampling.Frame(p_wrong, flagged > 0, kind.strata(given))
    sample = sampling.draw(frame, size, job.spec["seed"])
    rows = numbers[sample.positions].astype(int).tolist()
    verified = _in_file(connection, scope, job, rows) | {*job_decisions.learnt_by(connection, job)}
    return _DrawnSample(
        {"strata": sample.strata, "tolerance": kind.tolerance(np.array(scale or given))},
        [(row, n, row in verified) for row, n in zip(rows, sample.stratum.tolist(), strict=True)],
    )


def _store_sample(connection: Connection, job: Record, drawn: _DrawnSample) -> None:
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
