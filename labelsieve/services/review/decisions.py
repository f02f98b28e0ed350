"""Deciding on rows, singly or in bulk, and taking it back."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from labelsieve import files
from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import decisions, jobs
from labelsieve.db.tables import findings as findings_table
from labelsieve.db.types import could_be_id, moment
from labelsieve.errors import InputError, NotFoundError
from labelsieve.labels import kind_of
from labelsieve.schemas.common import Label, Page
from labelsieve.schemas.decisions import (
    Action,
    BulkDecision,
    Change,
    Decision,
    DecisionQuery,
    DecisionRecord,
    DecisionRequest,
    RowDecision,
)
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.summary import Summary
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import Record, find_cleaning_job, find_dataset
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.decision_log import (
    DecisionWriter,
    current_on_column,
    on_column,
    present_decision,
)


@dataclass(frozen=True)
class ReviewedColumn:
    """The label column that decisions are about, as the newest job on it read it."""

    mapping: Mapping
    class_names: list[str]
    """Empty for scores, and until a job has read the classes."""

    @property
    def column(self) -> str:
        return str(self.mapping.label)

    def checked(self, action: Action, label: Label | None) -> Label | None:
        if action != "relabel":
            if label is not None:
                raise InputError("unused_label", f"`{action}` takes no label. Use `relabel`.")
            return None
        if label is None or not str(label).strip():
            raise InputError("missing_label", "`relabel` needs the right label, as `label`.")
        return kind_of(self.mapping.task, self.class_names).parse(label)


def reviewed_column(connection: Connection, dataset: Record, column: str | None) -> ReviewedColumn:
    query = select(jobs.c.spec, jobs.c.summary).where(
        jobs.c.dataset_id == dataset.id,
        jobs.c.kind.in_(("clean", "refine")),
        jobs.c.state.not_in(("failed", "cancelled")),
    )
    candidates = [
        _column_of_job(job) for job in connection.execute(query.order_by(jobs.c.id.desc()))
    ]
    if candidates := [
        each for each in candidates if each.column == (column or candidates[0].column)
    ]:
        # A job that has not ended has no class names yet, but an earlier one may.
        task = candidates[0].mapping.task
        return next(
            (s for s in candidates if s.class_names and s.mapping.task == task), candidates[0]
        )
    return ReviewedColumn(files.resolve_mapping(profile_of(dataset), Mapping(label=column))[0], [])


def signature(scope: Scope, by: str | None = None) -> str:
    """A typed name is anyone's claim, so the key's name stands beside it."""
    if by and scope.key_name:
        return f"{by} ({scope.key_name})"
    return by or scope.key_name or "local"


def decide(scope: Scope, dataset_id: str, row: int, asked: DecisionRequest) -> Decision:
    with scope.db.write() as connection:
        dataset = find_dataset(connection, scope, dataset_id, lock=True)
        _check_row(dataset, row)
        reviewed = reviewed_column(connection, dataset, asked.column)
        decision = RowDecision(row, asked.action, reviewed.checked(asked.action, asked.label))
        writer = DecisionWriter(connection, dataset_id, reviewed.column, signature(scope, asked.by))
        made = decisions.c.change_id == writer.add([decision]).id
        return present_decision(connection.execute(select(decisions).where(made)).one())


def decide_all(scope: Scope, job_id: str, which: FindingFilter, asked: BulkDecision) -> Change:
    with scope.db.write() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        find_dataset(connection, scope, job.dataset_id, lock=True)
        reviewed, kind = _column_of_job(job), Summary.model_validate(job.summary).kind
        query = findings.matching(job, which)
        query = query.with_only_columns(findings_table.c.row, findings_table.c.suggested)
        if asked.action == "relabel" and asked.label is None:
            # Every row has a best guess, but it is a suggestion only where the label is in doubt.
            doubted = findings_table.c.flagged | findings_table.c.given.is_(None)
            matches = connection.execute(query.where(doubted))
            made = [
                RowDecision(row, "relabel", kind.label(n)) for row, n in matches if n is not None
            ]
        else:
            label = reviewed.checked(asked.action, asked.label)
            made = [RowDecision(row, asked.action, label) for row, _ in connection.execute(query)]
        writer = DecisionWriter(
            connection, job.dataset_id, reviewed.column, signature(scope, asked.by)
        )
        return writer.add(decision._replace(in_bulk=True) for decision in made)


def withdraw(scope: Scope, dataset_id: str, row: int, column: str | None) -> None:
    """Leaves the row undecided, whatever was said of it before."""
    with scope.db.write() as connection:
        dataset = find_dataset(connection, scope, dataset_id, lock=True)
        _check_row(dataset, row)
        column = reviewed_column(connection, dataset, column).column
        DecisionWriter(connection, dataset_id, column, signature(scope)).undo(
            decisions.c.row == row
        )


def undo(scope: Scope, dataset_id: str, change_id: str) -> None:
    """Takes back one request's decisions. Later ones on the same rows still stand."""
    made = decisions.c.change_id == change_id
    query = select(decisions.c.label_column).where(made, decisions.c.dataset_id == dataset_id)
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        column = connection.scalar(query.limit(1)) if could_be_id(change_id) else None
        if column is None:
            raise NotFoundError("change_not_found", f"There is no change {change_id[:60]!r}.")
        DecisionWriter(connection, dataset_id, column, signature(scope)).undo(made)


def page(scope: Scope, dataset_id: str, asked: DecisionQuery) -> Page[DecisionRecord]:
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        column = reviewed_column(connection, dataset, asked.column).column
        query = select(decisions).where(
            (on_column if asked.history else current_on_column)(dataset_id, column)
        )
        return fetch_page(connection, query, decisions.c.number, asked, _present, newest_first=True)


def _column_of_job(job: Record) -> ReviewedColumn:
    names = job.summary["class_names"] if job.summary else []
    return ReviewedColumn(Mapping.model_validate(job.spec["mapping"]), names)


def _check_row(dataset: Record, row: int) -> None:
    if not 0 <= row < dataset.rows:
        raise NotFoundError(
            "row_not_found", f"There is no row {row}. Rows run from 0 to {dataset.rows - 1}."
        )


def _present(record: Record) -> DecisionRecord:
    return DecisionRecord(
        **dict(present_decision(record)),
        stands=record.stands,
        undone_by=record.undone_by,
        undone_at=record.undone_at and moment(record.undone_at),
    )
