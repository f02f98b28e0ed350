"""What a job found besides wrong labels: copies, leaks, outliers, junk, and doubted test rows."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, true

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import issues, test_rows
from labelsieve.errors import ConflictError
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue, IssueQuery, RelatedRow
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record, find_cleaning_job, visible_jobs
from labelsieve.services.jobs import findings
from labelsieve.services.jobs.finding_records import label_of
from labelsieve.services.jobs.issue_records import MOST_RELATED
from labelsieve.services.platform.backend import Scope


class _RowPlace(NamedTuple):
    """Where a row is: in the job's own dataset, in its test set, or in an earlier job's."""

    in_test_set: bool
    earlier_job_id: str | None
    row: int


def page(scope: Scope, job_id: str, asked: IssueQuery) -> Page[Issue]:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        check_looked_for(job)
        wanted = asked.model_dump(include={"kind", "group"}, exclude_none=True)
        query = select(issues).filter_by(job_id=job.id, earlier_job_id=None, **wanted)
        if asked.grouped:
            query = query.where(issues.c.leads == true())
        found = fetch_page(connection, query, issues.c.number, asked, lambda record: record)
        listed = _present(connection, scope, job, found.data)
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


def _present(
    connection: Connection, scope: Scope, job: Record, listed: Sequence[Record]
) -> list[Issue]:
    copies = select(*issues.c[_RowPlace._fields]).order_by(issues.c.number)
    copies = copies.filter_by(job_id=job.id, group=bindparam("group"), kind="duplicate")
    copies = copies.limit(MOST_RELATED + 1)
    members = {
        group: [_RowPlace(*each) for each in connection.execute(copies, {"group": group})]
        for group in {record.group for record in listed} - {None}
    }
    places = {_RowPlace(record.in_test_set, None, record.row) for record in listed}
    places = places.union(*members.values())
    rows = _test_rows(connection, job, [each.row for each in places if each.in_test_set])
    for job_id in {each.earlier_job_id for each in places}:
        wanted = [each.row for each in places if each[:2] == (False, job_id)]
        # An earlier job's rows go with it.
        if owner := connection.execute(visible_jobs(scope).filter_by(id=job_id or job.id)).first():
            found = _rows(connection, owner, wanted)
            rows |= {_RowPlace(False, job_id, each.row): each for each in found}

    def present(record: Record) -> Issue:
        own = _RowPlace(record.in_test_set, None, record.row)
        others = [each for each in members.get(record.group, ()) if each != own and each in rows]
        return Issue(
            **dict(rows[own]),
            kind=record.kind,
            score=record.score,
            reason=record.reason,
            group=record.group,
            group_rows=record.group_rows,
            related=[rows[each] for each in others[:MOST_RELATED]],
        )

    return list(map(present, listed))


def _rows(connection: Connection, job: Record, wanted: list[int]) -> list[RelatedRow]:
    shown = RelatedRow.model_fields.keys() - {"dataset_id"}
    return [
        RelatedRow(dataset_id=job.dataset_id, **{name: getattr(each, name) for name in shown})
        for each in findings.of_rows(connection, job, wanted)
    ]


def _test_rows(
    connection: Connection, job: Record, wanted: list[int]
) -> dict[_RowPlace, RelatedRow]:
    kind = Summary.model_validate(job.summary).kind
    query = select(test_rows).where(test_rows.c.job_id == job.id, findings.among(test_rows, wanted))
    kept = {record.row: record for record in connection.execute(query)}
    return {
        _RowPlace(True, None, row): RelatedRow(
            dataset_id=job.spec["test_dataset_id"],
            row=row,
            texts=kept[row].texts if row in kept else [],
            given=label_of(kind, kept[row].given) if row in kept else None,
            held_out=True,
            decision=None,
        )
        for row in wanted
    }
