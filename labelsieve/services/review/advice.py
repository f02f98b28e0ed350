"""Whether to go on reviewing, from the answers that people have given down a job's ranking."""

import numpy as np
from sqlalchemy import Connection, select

from labelsieve.db.tables import decisions
from labelsieve.db.tables import findings as findings_table
from labelsieve.evaluation.audit import stopping
from labelsieve.schemas.decisions import Advice
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record, find_cleaning_job, find_dataset
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import audits, job_decisions, merges
from labelsieve.services.review.columns import ReviewedColumn, allowed_labels
from labelsieve.services.review.decision_log import current_on_column

_NEXT_ROWS = 30
_LABELLED = findings_table.c.given.is_not(None)


def get(scope: Scope, job_id: str) -> Advice:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        dataset = find_dataset(connection, scope, job.dataset_id)
        answers = _answers(connection, job)
        merged = merges.of_job(connection, job)
        # Rows that `repair` changes anyway may be passed over, as they are after a refinement.
        most = int(stopping.most_skipped(np.array(len(answers)))) + _NEXT_ROWS
        skipped = _open_ranks(connection, job, FindingFilter(repairable=False), most)
        repairs = _open_ranks(connection, job, FindingFilter(repairable=True), _NEXT_ROWS)
    wrong = []
    if answers:
        allowed = allowed_labels(scope, dataset, ReviewedColumn.of_job(job))
        kind, tolerance = Summary.model_validate(job.summary).kind, allowed.tolerance
        wrong = [audits.says_wrong(kind, tolerance, each.given, each, merged) for each in answers]
    found = stopping.recent_yield(
        np.array([each.rank for each in answers], int),
        np.array(wrong, bool),
        np.array(skipped, int),
    )
    next_rows = min(len(skipped) + len(repairs), _NEXT_ROWS)
    expected = low = high = None
    if found.share is not None:
        expected, low, high = (round(end * next_rows) for end in found.share)
    advice = Advice(
        answer=found.answer if next_rows else "stop",
        checked=found.checked,
        wrong=found.wrong,
        next_rows=next_rows,
        expected=expected,
        low=low,
        high=high,
        sentence="",
    )
    return advice.model_copy(update={"sentence": _sentence(advice, repairs_left=bool(repairs))})


def _answers(connection: Connection, job: Record) -> list[Record]:
    """The single decisions in the order of the ranking, less those that it had no say in."""
    same_row = (findings_table.c.job_id == job.id) & (findings_table.c.row == decisions.c.row)
    query = select(decisions.c.row, decisions.c.action, decisions.c.label)
    query = query.add_columns(findings_table.c.rank, findings_table.c.given)
    query = query.join_from(decisions, findings_table, same_row).where(
        current_on_column(job.dataset_id, job.spec["mapping"]["label"]),
        ~decisions.c.in_bulk,
        _LABELLED,
    )
    others = audits.drawn_rows(connection, job) | job_decisions.learnt_by(connection, job).keys()
    answers = [each for each in connection.execute(query) if each.row not in others]
    return sorted(answers, key=lambda each: each.rank)


def _open_ranks(connection: Connection, job: Record, which: FindingFilter, most: int) -> list[int]:
    query = findings.matching(job, which.model_copy(update={"undecided": True})).where(_LABELLED)
    query = query.with_only_columns(findings_table.c.rank).order_by(findings_table.c.rank)
    return list(connection.scalars(query.limit(most)))


def _sentence(advice: Advice, *, repairs_left: bool) -> str:
    if not advice.next_rows:
        return "You can stop: every labelled row is decided."
    if not advice.checked:
        return (
            "It is too early to tell whether reviewing pays. Decide on the most suspect rows in "
            f"turn: about {stopping.FEWEST_TO_STOP} answers will show."
        )
    checks = "check" if advice.checked == 1 else f"{advice.checked} checks"
    rows = "row" if advice.next_rows == 1 else f"{advice.next_rows} rows"
    figures = (
        f"{advice.wrong or 'none'} of the last {checks} found a wrong label. At that rate the "
        f"next {rows} would have {advice.low} to {advice.high}"
    )
    if advice.answer == "go_on":
        return f"Go on: {figures}, but expect fewer, as each is less suspect than the last."
    if advice.answer == "too_early":
        return f"Check a few more to be sure: {figures}."
    # The same answers speak against the model's repairs further down.
    caution = (
        " The `repair` strategy would still change some undecided rows, so look at those, or "
        "export with `mark`."
    )
    return f"You can stop: {figures}.{caution * repairs_left}"
