"""What a job found besides wrong labels: copies, leaks, outliers, junk, and doubted test rows."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select, true

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import issues, test_rows
from labelsieve.errors import ConflictError
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue, IssueQuery, RelatedRow
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record, find_cleaning_job
from labelsieve.services.jobs import findings
from labelsieve.services.jobs.finding_records import label_of
from labelsieve.services.platform.backend import Scope

_MOST_RELATED = 5


def page(scope: Scope, job_id: str, asked: IssueQuery) -> Page[Issue]:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        check_looked_for(job)
        wanted = asked.model_dump(include={"kind", "group"}, exclude_none=True)
        query = select(issues).filter_by(job_id=job.id, **wanted)
        if asked.grouped:
            query = query.where(issues.c.leads == true())
        found = fetch_page(connection, query, issues.c.number, asked, lambda record: record)
        listed = _present(connection, job, found.data)
    return Page(data=listed, has_more=found.has_more, next=found.next)


def doubted_test_rows(scope: Scope, job_id: str, paging: Paging) -> Page[DoubtedTestRow]:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        kind = Summary.model_validate(job.summary).kind

        def present(record: Record) -> DoubtedTestRow:
            return DoubtedTestRow(
                row=record.row,
                texts=record.texts,
                given=label_of(kind, record.given),
                suggested=label_of(kind, record.suggested),
                p_wrong=record.p_wrong,
                reason=record.reason,
            )

        query = select(test_rows).filter_by(job_id=job.id, flagged=True)
        return fetch_page(connection, query, test_rows.c.rank, paging, present)


def check_looked_for(job: Record) -> None:
    """An empty list would say that the dataset has no issues."""
    if not job.summary.get("issues"):
        raise ConflictError(
            "issues_not_checked",
            f"Job {job.id} did not look for copies, leaks, outliers or junk. Run a new job with "
            "the method `auto`.",
        )


def _present(connection: Connection, job: Record, listed: Sequence[Record]) -> list[Issue]:
    copies = select(issues.c.in_test_set, issues.c.row).order_by(issues.c.number)
    copies = copies.filter_by(job_id=job.id, group=bindparam("group"), kind="duplicate")
    copies = copies.limit(_MOST_RELATED + 1)
    members = {
        group: [tuple(each) for each in connection.execute(copies, {"group": group})]
        for group in {record.group for record in listed} - {None}
    }
    places = {(record.in_test_set, record.row) for record in listed}.union(*members.values())
    rows = _rows(connection, job, places)

    def present(record: Record) -> Issue:
        own = record.in_test_set, record.row
        others = [rows[each] for each in members.get(record.group, ()) if each != own]
        return Issue(
            **dict(rows[own]),
            kind=record.kind,
            score=record.score,
            reason=record.reason,
            group=record.group,
            group_rows=record.group_rows,
            related=others[:_MOST_RELATED],
        )

    return list(map(present, listed))


def _rows(
    connection: Connection, job: Record, places: set[tuple[bool, int]]
) -> dict[tuple[bool, int], RelatedRow]:
    """A place says whether a row is the separate test set's, and gives its number there."""
    shown = RelatedRow.model_fields.keys() - {"dataset_id"}
    own = findings.of_rows(connection, job, [row for tested, row in places if not tested])
    rows = {
        (False, each.row): RelatedRow(
            dataset_id=job.dataset_id, **{name: getattr(each, name) for name in shown}
        )
        for each in own
    }
    kind, wanted = Summary.model_validate(job.summary).kind, [r for tested, r in places if tested]
    query = select(test_rows).where(test_rows.c.job_id == job.id, findings.among(test_rows, wanted))
    kept = {record.row: record for record in connection.execute(query)}
    for row in wanted:
        record = kept.get(row)
        rows[True, row] = RelatedRow(
            dataset_id=job.spec["test_dataset_id"],
            row=row,
            texts=record.texts if record else [],
            given=label_of(kind, record.given) if record else None,
            held_out=True,
            decision=None,
        )
    return rows
