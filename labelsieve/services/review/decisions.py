"""Deciding on rows, singly or in bulk, and taking it back.

Labels are checked, and rows are chosen, before the write begins: SQLite has one writer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, func, select, true

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import dataset_rows, decisions, jobs
from labelsieve.db.tables import findings as findings_table
from labelsieve.db.types import could_be_id, moment
from labelsieve.errors import ConflictError, InputError, NotFoundError
from labelsieve.files.cells import content_of, printable
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import (
    UNDECIDED,
    BulkDecision,
    Change,
    Decision,
    DecisionPage,
    DecisionQuery,
    DecisionRecord,
    DecisionRequest,
    LeftOut,
    PastDecision,
    RowDecision,
)
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import Record, find_cleaning_job, find_dataset
from labelsieve.services.jobs import findings
from labelsieve.services.jobs.finding_records import label_of
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import job_decisions, merges
from labelsieve.services.review.columns import ReviewedColumn, allowed_labels, reviewed_column
from labelsieve.services.review.decision_log import (
    CLEAR,
    DecisionWriter,
    decided_columns,
    on_column,
    present_decision,
    signature,
)

_PASSED_OVER = {
    "decided_singly": "A person has looked at the row and decided on it. `overwrite` replaces "
    "that too.",
    "held_out": "The row is held out, so the model does not change it. Decide on it by itself.",
    "majority_stands": "The consensus is the majority's label, and the item only needs another "
    "rating.",
}


def decide(scope: Scope, dataset_id: str, row: int, asked: DecisionRequest) -> Decision:
    dataset, column = _column_of_row(scope, dataset_id, row, asked.column)
    label = _checked_label(scope, dataset, column, asked, row)
    if column.mapping.is_crowd and column.job_id is not None:
        majority = _majority(scope, column, row)
        label = majority if asked.action == "keep" else label
    with _writing(scope, dataset_id, column.name, asked.by) as writer:
        earlier = writer.current(row)
        _check_expected(row, earlier, asked.expected)
        writer.add([RowDecision(row, asked.action, label)])
        made = writer.current(row)
    assert made is not None
    replaced = earlier and PastDecision.model_validate(dict(earlier), extra="ignore")
    return made.model_copy(update={"replaced": replaced})


def decide_all(scope: Scope, job_id: str, which: FindingFilter, asked: BulkDecision) -> Change:
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        dataset = find_dataset(connection, scope, job.dataset_id)
    column = ReviewedColumn.of_job(job)
    passed_over = Counter[str]()
    if asked.action == "relabel" and asked.label is None:
        wanted, passed_over = _suggestions(scope, job, which)
    else:
        label = _checked_label(scope, dataset, column, asked)
        wanted = _all_alike(scope, job, which, RowDecision(-1, asked.action, label, in_bulk=True))

    with _writing(scope, dataset.id, column.name, asked.by, dry_run=asked.dry_run) as writer:
        in_bulk = writer.decided_rows()
        if which.undecided:  # Someone may have decided on a row since it was chosen.
            wanted = [each for each in wanted if each.row not in in_bulk]
        made = [each for each in wanted if asked.overwrite or in_bulk.get(each.row, True)]
        replaced = sum(each.row in in_bulk for each in made)
        if asked.max_replaced is not None and replaced > asked.max_replaced:
            raise ConflictError(
                "too_many_replaced",
                f"This would replace the decisions on {replaced:,} of the rows, and at most "
                f"{asked.max_replaced:,} may be replaced. Nothing was changed. Narrow the filter, "
                "or raise `max_replaced`.",
            )
        if not asked.dry_run:
            writer.add(made)
    counts = {"decided_singly": len(wanted) - len(made), **passed_over}
    left = [
        LeftOut(code=c, rows=rows, message=_PASSED_OVER[c]) for c, rows in counts.items() if rows
    ]
    return Change(id=writer.change_id, rows=len(made), replaced=replaced, left=left)


def withdraw(
    scope: Scope, dataset_id: str, row: int, column: str | None, expected: str | None = None
) -> str | None:
    """Leaves the row undecided, and gives the id of that change if the row had a decision."""
    name = _column_of_row(scope, dataset_id, row, column)[1].name
    with _writing(scope, dataset_id, name) as writer:
        earlier = writer.current(row)
        _check_expected(row, earlier, expected)
        if earlier is None:
            return None
        writer.clear(row)
    return writer.change_id


def undo(scope: Scope, dataset_id: str, change_id: str) -> None:
    """Takes back one request's decisions, clear or merge. Later ones on the same rows stand."""
    query = select(decisions.c.label_column).distinct()
    query = query.where(decisions.c.change_id == change_id, decisions.c.dataset_id == dataset_id)
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        columns = connection.scalars(query).all() if could_be_id(change_id) else []
        merged = could_be_id(change_id) and merges.undo(connection, dataset_id, change_id)
        if not columns and not merged:
            raise NotFoundError("change_not_found", f"There is no change {change_id[:60]!r}.")
        for column in columns:
            DecisionWriter(connection, dataset_id, column, signature(scope)).undo(change_id)


def page(scope: Scope, dataset_id: str, asked: DecisionQuery) -> DecisionPage:
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        query = select(decisions).where(decisions.c.action != CLEAR)
        if asked.column is None and asked.every_column:
            query = query.where(decisions.c.dataset_id == dataset_id)
        else:
            name = reviewed_column(connection, dataset, asked.column).name
            query = query.where(on_column(dataset_id, name))
        if not asked.history:
            query = query.where(decisions.c.stands == true())
        if asked.change_id is not None:
            query = query.where(decisions.c.change_id == asked.change_id)
        found = fetch_page(
            connection, query, decisions.c.number, asked, lambda entry: entry, newest_first=True
        )
        return DecisionPage(
            data=_present(connection, dataset, found.data),
            has_more=found.has_more,
            next=found.next,
            columns=decided_columns(connection, dataset_id),
        )


@contextmanager
def _writing(
    scope: Scope, dataset_id: str, column: str, by: str | None = None, *, dry_run: bool = False
) -> Iterator[DecisionWriter]:
    with scope.db.read() if dry_run else scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=not dry_run)
        yield DecisionWriter(connection, dataset_id, column, signature(scope, by))


def _column_of_row(
    scope: Scope, dataset_id: str, row: int, column: str | None
) -> tuple[Record, ReviewedColumn]:
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        if not 0 <= row < dataset.rows:
            raise NotFoundError(
                "row_not_found", f"There is no row {row}. Rows run from 0 to {dataset.rows - 1}."
            )
        return dataset, reviewed_column(connection, dataset, column)


def _checked_label(
    scope: Scope,
    dataset: Record,
    column: ReviewedColumn,
    asked: DecisionRequest | BulkDecision,
    row: int | None = None,
) -> Label | None:
    if asked.action != "relabel":
        if asked.label is not None:
            raise InputError("unused_label", f"`{asked.action}` takes no label. Use `relabel`.")
        return None
    if asked.label is None or not str(asked.label).strip():
        raise InputError("missing_label", "`relabel` needs the right label, as `label`.")
    allowed = allowed_labels(scope, dataset, column)
    try:
        return allowed.kind.parse(asked.label, allowed.bounds)
    except InputError:
        label = allowed.kind.parse(asked.label)
        if asked.beyond_scale or _was_suggested(scope, dataset, row, allowed.kind.number(label)):
            return label
        raise


def _was_suggested(scope: Scope, dataset: Record, row: int | None, score: float) -> bool:
    """A fine-tuned model's score may lie just past the end of the scale, and is no typing slip."""
    query = select(findings_table.c.row).where(
        findings_table.c.job_id.in_(select(jobs.c.id).where(jobs.c.dataset_id == dataset.id)),
        findings_table.c.row == row,
        findings_table.c.suggested == score,
    )
    with scope.db.read() as connection:
        return connection.scalar(query.limit(1)) is not None


def _majority(scope: Scope, column: ReviewedColumn, row: int) -> Label | None:
    """`keep` is stored with it, so that it means the same to a job that reads the ratings apart."""
    try:
        return findings.get(scope, str(column.job_id), row).given
    except NotFoundError as error:
        if error.code != "finding_not_found":
            raise
        if column.mapping.item is None:
            return None
        raise InputError(
            "not_an_item",
            f"Row {row} is a later rating of its item, or has no text. A decision is about a whole "
            "item, and is made on its first row, which is the row of its finding.",
        ) from error


def _all_alike(
    scope: Scope, job: Record, which: FindingFilter, each: RowDecision
) -> list[RowDecision]:
    query = findings.matching(job, which)
    query = query.with_only_columns(findings_table.c.row, findings_table.c.given)
    with scope.db.read() as connection:
        rows = connection.execute(query).all()
    if each.action == "keep" and ReviewedColumn.of_job(job).mapping.is_crowd:
        kind = Summary.model_validate(job.summary).kind
        return [each._replace(row=row, label=label_of(kind, given)) for row, given in rows]
    return [RowDecision(row, *each[1:]) for row, _ in rows]


def _suggestions(
    scope: Scope, job: Record, which: FindingFilter
) -> tuple[list[RowDecision], Counter[str]]:
    """Also counts the rows that are passed over, by the reason."""
    # Every row has a best guess, but it is a suggestion only where the label is in doubt.
    doubted = findings_table.c.flagged | findings_table.c.given.is_(None)
    query = findings.matching(job, which).where(doubted, findings_table.c.suggested.is_not(None))
    query = query.with_only_columns(
        *findings_table.c["row", "suggested", "given", "held_out", "repairable"]
    )
    kind = Summary.model_validate(job.summary).kind
    with scope.db.read() as connection:
        withdrawn = job_decisions.withdrawn_rows(connection, job)
        found = [each for each in connection.execute(query) if each.row not in withdrawn]
    is_crowd = ReviewedColumn.of_job(job).mapping.is_crowd
    taken, passed_over = [], Counter[str]()
    for each in found:
        if each.held_out:
            passed_over["held_out"] += 1
        elif is_crowd and each.given is not None and not each.repairable:
            passed_over["majority_stands"] += 1  # Its suggestion is only the runner-up.
        else:
            taken.append(RowDecision(each.row, "relabel", kind.label(each.suggested), in_bulk=True))
    return taken, passed_over


def _check_expected(row: int, current: Decision | None, expected: str | None) -> None:
    if expected is None or expected == (current.change_id if current else UNDECIDED):
        return
    state = f"Row {row} is undecided again"
    if current is not None:
        state = f"{current.by} has already {current.describe()}"
    raise ConflictError("decision_changed", f"{state}, so nothing was changed.")


def _present(connection: Connection, dataset: Record, listed: list[Record]) -> list[DecisionRecord]:
    rows = {record.row for record in listed}
    query = select(dataset_rows.c.row, dataset_rows.c.cells)
    query = query.where(dataset_rows.c.dataset_id == dataset.id, dataset_rows.c.row.in_(rows))
    cells = dict(connection.execute(query).all())
    text_columns = {
        name: reviewed_column(connection, dataset, name).mapping.text or []
        for name in {record.label_column for record in listed}
    }
    sizes = select(decisions.c.change_id, func.count()).group_by(decisions.c.change_id)
    sizes = sizes.where(decisions.c.change_id.in_({record.change_id for record in listed}))
    change_rows = dict(connection.execute(sizes).all())
    clears = defaultdict(list)
    for clear in connection.execute(
        select(decisions)
        .where(decisions.c.dataset_id == dataset.id, decisions.c.label_column.in_(text_columns))
        .where(decisions.c.row.in_(rows), decisions.c.action == CLEAR)
        .where(decisions.c.undone_at.is_(None))
        .order_by(decisions.c.number)
    ):
        clears[clear.label_column, clear.row].append(clear)

    def present(record: Record) -> DecisionRecord:
        later = (c for c in clears[record.label_column, record.row] if c.number > record.number)
        clear = None if record.undone_at else next(later, None)
        undone_at = clear.decided_at if clear else record.undone_at
        own = dict(zip(dataset.columns, cells[record.row], strict=True))
        return DecisionRecord(
            **dict(present_decision(record)),
            column=record.label_column,
            texts=[printable(content_of(own[name])) for name in text_columns[record.label_column]],
            change_rows=change_rows[record.change_id],
            carried_at=record.carried_at and moment(record.carried_at),
            stands=record.stands,
            undone_by=clear.decided_by if clear else record.undone_by,
            undone_at=undone_at and moment(undone_at),
            cleared_in=clear.change_id if clear else None,
        )

    return list(map(present, listed))
