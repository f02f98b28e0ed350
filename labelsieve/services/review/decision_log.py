"""The record of decisions. Nothing is overwritten, so any change can be undone.

Writers hold the dataset's lock, so that two reviewers at once are taken one after the other.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, insert, select, true, update

from labelsieve.db.bulk import batches
from labelsieve.db.tables import decisions
from labelsieve.db.types import moment, new_id
from labelsieve.schemas.decisions import Change, Decision, RowDecision
from labelsieve.services.access.records import Record


def current_on_column(dataset_id: str, column: str | None) -> ColumnElement[bool]:
    """The decisions that are neither undone nor replaced."""
    return on_column(dataset_id, column) & (decisions.c.stands == true())


def on_column(dataset_id: str, column: str | None) -> ColumnElement[bool]:
    return (decisions.c.dataset_id == dataset_id) & (decisions.c.label_column == column)


def decisions_by_row(
    connection: Connection, dataset_id: str, column: str | None
) -> dict[int, RowDecision]:
    query = select(decisions.c.row, decisions.c.action, decisions.c.label, decisions.c.in_bulk)
    records = connection.execute(query.where(current_on_column(dataset_id, column)))
    return {record.row: RowDecision(*record) for record in records}


@dataclass(frozen=True)
class DecisionWriter:
    """Adds and undoes one person's decisions about one label column."""

    connection: Connection
    dataset_id: str
    column: str
    by: str

    def add(self, made: Iterable[RowDecision]) -> Change:
        change_id, count = new_id("chg"), 0
        statement = insert(decisions).values(
            dataset_id=self.dataset_id,
            label_column=self.column,
            change_id=change_id,
            decided_by=self.by,
            decided_at=time.time(),
            stands=True,
        )
        for batch in batches(made, 2000):
            replaced = self._on_rows([decision.row for decision in batch])
            self.connection.execute(update(decisions).where(replaced).values(stands=False))
            self.connection.execute(statement, [decision._asdict() for decision in batch])
            count += len(batch)
        return Change(id=change_id, rows=count)

    def undo(self, which: ColumnElement[bool]) -> None:
        """On each row concerned, the newest decision that is left stands again."""
        live = decisions.c.undone_at.is_(None)
        statement = update(decisions).where(on_column(self.dataset_id, self.column), which, live)
        statement = statement.values(stands=False, undone_by=self.by, undone_at=time.time())
        rows = self.connection.scalars(statement.returning(decisions.c.row)).all()
        for batch in batches(rows, 2000):
            newest = select(func.max(decisions.c.number)).where(self._on_rows(batch), live)
            restored = decisions.c.number.in_(newest.group_by(decisions.c.row).correlate(None))
            self.connection.execute(update(decisions).where(restored).values(stands=True))

    def _on_rows(self, rows: list[int]) -> ColumnElement[bool]:
        return on_column(self.dataset_id, self.column) & decisions.c.row.in_(rows)


def present_decision(record: Record) -> Decision:
    return Decision(
        row=record.row,
        action=record.action,
        label=record.label,
        change_id=record.change_id,
        in_bulk=record.in_bulk,
        by=record.decided_by,
        at=moment(record.decided_at),
    )
