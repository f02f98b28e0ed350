"""A job's findings, most suspect first."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, func, select, true

from labelsieve.db.bulk import insert_many
from labelsieve.db.engine import Database
from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import decisions, findings
from labelsieve.errors import NotFoundError
from labelsieve.labels import LabelKind
from labelsieve.schemas.common import Page
from labelsieve.schemas.findings import Finding, FindingFilter, FindingQuery, Level
from labelsieve.schemas.summary import Summary, likely_wrong_from
from labelsieve.services.access.records import Query, Record, find_job_with_findings
from labelsieve.services.jobs import lifecycle
from labelsieve.services.jobs.finding_records import BRIEF_FIELDS, FindingRecord, read_findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import job_decisions
from labelsieve.services.review.decision_log import current_on_column, present_decision

_BATCH = 10_000
_DECISION_COLUMNS = ("action", "label", "change_id", "in_bulk", "decided_by", "decided_at")
_WITHDRAWN = (
    "This job learnt the row's label from a decision that has since been withdrawn, so it has no "
    "opinion of its own. Refine again to get one."
)


def store(connection: Connection, job_id: str, file: Path) -> None:
    """Loads a file of findings, and ranks them as they come."""
    ranked = (
        (job_id, rank, "\x1f".join(map(_searchable, finding.texts)), *finding)
        for rank, finding in enumerate(read_findings(file))
    )
    insert_many(connection, findings, ranked, ("job_id", "rank", "search", *FindingRecord._fields))


def page(scope: Scope, job_id: str, asked: FindingQuery) -> Page[Finding]:
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        present = partial(_present, _summary_of(job), job_decisions.withdrawn_rows(connection, job))
        return fetch_page(connection, matching(job, asked), findings.c.rank, asked, present)


def get(scope: Scope, job_id: str, row: int) -> Finding:
    with scope.db.read() as connection:
        found = of_rows(connection, find_job_with_findings(connection, scope, job_id), [row])
    if not found:
        raise NotFoundError("finding_not_found", f"Row {row} is not there, or has no text.")
    return found[0]


def count(scope: Scope, job_id: str, asked: FindingFilter) -> int:
    with scope.db.read() as connection:
        query = matching(find_job_with_findings(connection, scope, job_id), asked)
        return connection.execute(query.with_only_columns(func.count())).scalar_one()


def of_rows(connection: Connection, job: Record, rows: list[int]) -> list[Finding]:
    """In the order of `rows`, less those that have no finding."""
    present = partial(_present, _summary_of(job), job_decisions.withdrawn_rows(connection, job))
    query = matching(job, FindingFilter()).where(findings.c.row.in_(rows))
    found = {record.row: present(record) for record in connection.execute(query)}
    return [found[row] for row in rows if row in found]


def in_row_order(
    db: Database, job_id: str, withdrawn: Collection[int] = ()
) -> Iterator[FindingRecord]:
    """Fills only `BRIEF_FIELDS`. Reads in batches, so that a slow download holds no connection.

    The `withdrawn` rows come as rows that the job has no doubt about.
    """
    wanted = [findings.c[name] for name in BRIEF_FIELDS]
    query = select(*wanted).where(findings.c.job_id == job_id).order_by(findings.c.row)
    after = -1
    while True:
        with db.read() as connection:
            batch = connection.execute(query.where(findings.c.row > after).limit(_BATCH)).all()
            # Asked after the batch, so that a job erased meanwhile is never taken to have ended.
            if len(batch) < _BATCH and not lifecycle.exists(connection, job_id):
                raise NotFoundError("job_not_found", f"Job {job_id} has been deleted.")
        for found in starmap(FindingRecord, batch):
            if found.row in withdrawn:
                yield FindingRecord(found.row, found.given, found.given, found.given, p_wrong=0.0)
            else:
                yield found
        if len(batch) < _BATCH:
            return
        after = batch[-1].row


def matching(job: Record, asked: FindingFilter) -> Query:
    """The job's findings that pass the filter, each with the decision that stands on its row."""
    decided = current_on_column(job.dataset_id, job.spec["mapping"]["label"])
    query = (
        select(findings, *(decisions.c[name] for name in _DECISION_COLUMNS))
        .select_from(findings.outerjoin(decisions, decided & (decisions.c.row == findings.c.row)))
        .where(findings.c.job_id == job.id)
    )
    for name, wanted in (("flagged", asked.flagged), ("repairable", asked.repairable)):
        if wanted is not None:
            query = query.where(findings.c[name] == wanted)
        if wanted is False:
            query = query.where(findings.c.rank >= _first_rank_without(name, job.id))
    is_flagged = findings.c.flagged == true()  # As the partial indexes spell it.
    if asked.level is not None:
        likely = findings.c.p_wrong >= likely_wrong_from(_summary_of(job).skill)
        query = query.where(is_flagged, likely if asked.level == "likely_wrong" else ~likely)
    if asked.pattern is not None:
        query = query.where(is_flagged, findings.c.patterns.op("&")(1 << asked.pattern) > 0)
    if asked.undecided is not None:
        # Written so that the planner sees that it may start from the few decisions.
        row = decisions.c.row
        query = query.where(row.is_(None) if asked.undecided else row.is_not(None))
    if asked.q:
        query = query.where(findings.c.search.contains(_searchable(asked.q), autoescape=True))
    for column, label in ((findings.c.given, asked.given), (findings.c.suggested, asked.suggested)):
        if label is not None:
            query = query.where(_has_label(column, label, _summary_of(job).kind))
    return query


def _first_rank_without(flag: str, job_id: str) -> ColumnElement[int]:
    """Postgres expects such rows everywhere, and would walk past every flag to the first."""
    own = findings.alias()
    query = select(own.c.rank).where(own.c.job_id == job_id).order_by(own.c[flag], own.c.rank)
    return query.limit(1).scalar_subquery()


def _searchable(text: str) -> str:
    return (
        text.casefold()
        .encode(errors="surrogatepass")
        .decode(errors="replace")
        .replace("\0", "\ufffd")
    )


def _has_label(column: Column[Any], label: str, kind: LabelKind) -> ColumnElement[bool]:
    low, high = kind.parse_range(label)
    # Only an equality lets the index on the label give the rows in the order of their rank.
    return column == low if low == high else column.between(low, high)


def _summary_of(job: Record) -> Summary:
    return Summary.model_validate(job.summary)


def _present(summary: Summary, withdrawn: Collection[int], record: Record) -> Finding:
    kind = summary.kind
    level: Level | None = None
    if record.flagged:
        likely = record.p_wrong >= likely_wrong_from(summary.skill)
        level = "likely_wrong" if likely else "worth_a_look"
    finding = Finding(
        row=record.row,
        texts=record.texts,
        given=None if record.given is None else kind.label(record.given),
        suggested=None if record.suggested is None else kind.label(record.suggested),
        p_wrong=record.p_wrong,
        flagged=record.flagged,
        level=level,
        repairable=record.repairable,
        reason=record.reason,
        neighbours=record.neighbours or [],
        patterns=[p.number for p in summary.patterns if (record.patterns or 0) >> p.number & 1],
        decision=record.action and present_decision(record),
    )
    if record.row not in withdrawn:
        return finding
    no_opinion = {"suggested": finding.given, "repairable": False, "reason": _WITHDRAWN}
    return finding.model_copy(update=no_opinion)
