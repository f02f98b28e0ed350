"""A job's findings, most suspect first."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    Table,
    bindparam,
    func,
    select,
    true,
)

from labelsieve.db.bulk import insert_many
from labelsieve.db.engine import Database
from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import datasets, decisions, findings, issues, raters, test_rows
from labelsieve.errors import NotFoundError
from labelsieve.labels import LabelKind
from labelsieve.schemas.common import Page
from labelsieve.schemas.crowds import Consensus, Vote
from labelsieve.schemas.findings import Finding, FindingFilter, FindingQuery, Level, corners
from labelsieve.schemas.summary import Summary, likely_wrong_from
from labelsieve.services.access.records import Query, Record, find_job_with_findings
from labelsieve.services.jobs import lifecycle
from labelsieve.services.jobs.finding_records import (
    BRIEF_FIELDS,
    TEST_ROW_FIELDS,
    FindingRecord,
    label_of,
    read_findings,
)
from labelsieve.services.jobs.issue_records import BITS, IssueRecord, kinds_in, read_beside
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
    """Loads a file of findings and the files beside it, and ranks the records as they come."""
    ranked = (
        (job_id, rank, "\x1f".join(map(_searchable, finding.texts)), *finding)
        for rank, finding in enumerate(read_findings(file))
    )
    insert_many(connection, findings, ranked, ("job_id", "rank", "search", *FindingRecord._fields))

    def beside(table: Table) -> Iterator[tuple[Any, ...]]:
        return ((job_id, n, *record) for n, record in enumerate(read_beside(file, table.name)))

    insert_many(connection, issues, beside(issues), ("job_id", "number", *IssueRecord._fields))
    insert_many(connection, raters, beside(raters))
    # The test set may have been deleted while the job ran, and then its texts are not stored.
    if (first := next(read_beside(file, test_rows.name), None)) is not None:
        kept = select(datasets.c.id).filter_by(id=first[0], hidden_since=None)
        if connection.scalar(kept.with_for_update(read=True, key_share=True)):
            names = ("job_id", "rank", "dataset_id", *TEST_ROW_FIELDS)
            insert_many(connection, test_rows, beside(test_rows), names)


def page(scope: Scope, job_id: str, asked: FindingQuery) -> Page[Finding]:
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        present = _presenter(connection, job)
        key = findings.c.unsure_rank if asked.unsure else findings.c.rank
        return fetch_page(connection, matching(job, asked), key, asked, present)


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
    present = _presenter(connection, job)
    query = matching(job, FindingFilter()).where(among(findings, rows))
    found = {record.row: present(record) for record in connection.execute(query)}
    return [found[row] for row in rows if row in found]


def among(table: Table, rows: Collection[int]) -> ColumnElement[bool]:
    return _one_of(table.c.row, rows)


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
                labels = (found.given,) * 3
                yield FindingRecord(found.row, *labels, p_wrong=0.0, held_out=found.held_out)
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
    return query.where(*_by_labels(job, asked), *_by_checks(asked))


def in_region(region: str) -> ColumnElement[bool]:
    left, bottom, right, top = corners(region)
    x, y = findings.c.x, findings.c.y
    return x.is_not(None) & x.between(left, right) & y.between(bottom, top)


def _by_labels(job: Record, asked: FindingFilter) -> Iterator[ColumnElement[bool]]:
    given, suggested = findings.c.given, findings.c.suggested
    for label, has, lacks in (
        (asked.given, given, None),
        (asked.suggested, suggested, None),
        (asked.missing, suggested, given),
        (asked.extra, given, suggested),
    ):
        if label is not None:
            kind = _summary_of(job).kind
            yield _has_label(has, label, kind)
            if lacks is not None:
                yield ~_has_label(lacks, label, kind)


def _by_checks(asked: FindingFilter) -> Iterator[ColumnElement[bool]]:
    """Each condition is spelt as its partial index spells it."""
    if asked.issue is not None:
        yield findings.c.issues.is_not(None) & (findings.c.issues.op("&")(BITS[asked.issue]) > 0)
    if asked.held_out is not None:
        held_out = findings.c.held_out
        yield held_out == true() if asked.held_out else held_out.is_not(true())
    if asked.region is not None:
        yield in_region(asked.region)
    if asked.unsure is not None:
        place = findings.c.unsure_rank
        yield place.is_not(None) if asked.unsure else place.is_(None)


def _one_of(column: Column[Any], numbers: Collection[int]) -> ColumnElement[bool]:
    """There may be more of them than a statement can have parameters."""
    listed = bindparam(None, list(numbers), Integer, expanding=True, literal_execute=True)
    return column.in_(listed)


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
    if (numbers := kind.containing(label)) is not None:
        return _one_of(column, numbers)
    low, high = kind.parse_range(label)
    # Only an equality lets the index on the label give the rows in the order of their rank.
    return column == low if low == high else column.between(low, high)


def _summary_of(job: Record) -> Summary:
    return Summary.model_validate(job.summary)


def _presenter(connection: Connection, job: Record) -> Callable[[Record], Finding]:
    summary = _summary_of(job)
    return partial(_present, summary, summary.kind, job_decisions.withdrawn_rows(connection, job))


def _present(
    summary: Summary, kind: LabelKind, withdrawn: Collection[int], record: Record
) -> Finding:
    level: Level | None = None
    if record.flagged:
        likely = record.p_wrong >= likely_wrong_from(summary.skill)
        level = "likely_wrong" if likely else "worth_a_look"
    compared = record.given is not None and record.suggested is not None
    missing, extra = kind.differences(record.given, record.suggested) if compared else ([], [])
    finding = Finding(
        row=record.row,
        texts=record.texts,
        given=label_of(kind, record.given),
        suggested=label_of(kind, record.suggested),
        p_wrong=record.p_wrong,
        flagged=record.flagged,
        level=level,
        repairable=record.repairable,
        reason=record.reason,
        neighbours=record.neighbours or [],
        patterns=[p.number for p in summary.patterns if (record.patterns or 0) >> p.number & 1],
        held_out=bool(record.held_out),
        issues=kinds_in(record.issues),
        opinions=record.opinions or [],
        consensus=_consensus(kind, record),
        missing=missing,
        extra=extra,
        position=None if record.x is None else (record.x, record.y),
        decision=record.action and present_decision(record),
    )
    if record.row not in withdrawn:
        return finding
    no_opinion = {"suggested": finding.given, "repairable": False, "reason": _WITHDRAWN}
    return finding.model_copy(update={**no_opinion, "missing": [], "extra": [], "consensus": None})


def _consensus(kind: LabelKind, record: Record) -> Consensus | None:
    if record.consensus is None:
        return None
    votes = [Vote(rater=rater, label=kind.label(number)) for rater, number in record.votes or ()]
    return Consensus(label=kind.label(record.consensus), confidence=record.confidence, votes=votes)
