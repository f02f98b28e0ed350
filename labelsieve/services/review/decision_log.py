"""The record of decisions. Nothing is overwritten, so any change can be undone.

Clearing a row is an entry too. A row's newest entry that is not undone stands, unless it is a
clear. Writers hold the dataset's lock, so that two reviewers at once are taken one after the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select, true, update

from labelsieve.db.bulk import batches, insert_many
from labelsieve.db.tables import decisions
from labelsieve.db.types import Now, moment, new_id
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import Decision, RowDecision
from labelsieve.services.access.records import Record
from labelsieve.services.platform.backend import Scope

CLEAR = "clear"
"""The `action` of an entry that leaves its row undecided. No caller sees one."""

RECORDED_AT = func.coalesce(decisions.c.carried_at, decisions.c.decided_at)
"""When an entry came into this dataset's record."""

_BATCH = 2000


class Origin(NamedTuple):
    """Who made a decision on an earlier upload, and when."""

    by: str
    at: float


def signature(scope: Scope, by: str | None = None) -> str:
    """A typed name is anyone's claim, so the key's name stands beside it."""
    if by and scope.key_name:
        return f"{by} ({scope.key_name})"
    return by or scope.key_name or "local"


def stored_label(record: Record) -> Label | None:
    """JSON gives the classes of a multi-label row back as a list."""
    return tuple(record.label) if isinstance(record.label, list) else record.label


def current_on_column(dataset_id: str, column: str | None) -> ColumnElement[bool]:
    """The decisions that are neither undone, cleared nor replaced."""
    return on_column(dataset_id, column) & (decisions.c.stands == true())


def on_column(dataset_id: str, column: str | None) -> ColumnElement[bool]:
    return (decisions.c.dataset_id == dataset_id) & (decisions.c.label_column == column)


def decisions_by_row(
    connection: Connection, dataset_id: str, column: str | None
) -> dict[int, RowDecision]:
    return newest_decisions(connection, current_on_column(dataset_id, column))


def newest_decisions(connection: Connection, among: ColumnElement[bool]) -> dict[int, RowDecision]:
    """What the newest of these entries says of each row."""
    query = select(decisions.c.row, decisions.c.action, decisions.c.label, decisions.c.in_bulk)
    records = connection.execute(query.where(among).order_by(decisions.c.row, decisions.c.number))
    newest = {record.row: record for record in records}
    return {
        row: RowDecision(row, record.action, stored_label(record), record.in_bulk)
        for row, record in newest.items()
        if record.action != CLEAR
    }


def decided_columns(connection: Connection, dataset_id: str) -> list[str]:
    """The label columns that have a record, the one last decided on first."""
    query = select(decisions.c.label_column).where(decisions.c.dataset_id == dataset_id)
    query = query.group_by(decisions.c.label_column)
    return list(connection.scalars(query.order_by(func.max(decisions.c.number).desc())))


@dataclass(frozen=True)
class DecisionWriter:
    """Makes one change, by one person, to the decisions about one label column."""

    connection: Connection
    dataset_id: str
    column: str
    by: str
    change_id: str = field(default_factory=lambda: new_id("chg"))

    def current(self, row: int) -> Decision | None:
        query = select(decisions).where(self._on_rows([row]), decisions.c.stands == true())
        record = self.connection.execute(query).first()
        return None if record is None else present_decision(record)

    def decided_rows(self) -> dict[int, bool]:
        """Whether the decision on each decided row was made in bulk."""
        query = select(decisions.c.row, decisions.c.in_bulk)
        standing = current_on_column(self.dataset_id, self.column)
        return dict(self.connection.execute(query.where(standing)).all())

    def add(self, made: Sequence[RowDecision], origins: Sequence[Origin] = ()) -> None:
        """Decisions that are carried over come with an origin each."""
        now = self._now()
        self._set_aside([decision.row for decision in made])
        shared = (self.dataset_id, self.column, self.change_id, True, now if origins else None)
        signed = zip(made, origins or [Origin(self.by, now)] * len(made), strict=True)
        names = ("dataset_id", "label_column", "change_id", "stands", "carried_at")
        insert_many(
            self.connection,
            decisions,
            ((*shared, *decision, *origin) for decision, origin in signed),
            (*names, *RowDecision._fields, "decided_by", "decided_at"),
        )

    def clear(self, row: int) -> None:
        self._set_aside([row])
        self.connection.execute(
            insert(decisions).values(
                dataset_id=self.dataset_id,
                label_column=self.column,
                row=row,
                action=CLEAR,
                change_id=self.change_id,
                in_bulk=False,
                decided_by=self.by,
                decided_at=self._now(),
                stands=False,
            )
        )

    def undo(self, change_id: str) -> None:
        """On each row concerned, the newest entry that is left holds again."""
        live = decisions.c.undone_at.is_(None)
        statement = update(decisions).where(
            on_column(self.dataset_id, self.column), decisions.c.change_id == change_id, live
        )
        statement = statement.values(stands=False, undone_by=self.by, undone_at=self._now())
        rows = self.connection.scalars(statement.returning(decisions.c.row)).all()
        for batch in batches(rows, _BATCH):
            newest = select(func.max(decisions.c.number)).where(self._on_rows(batch), live)
            restored = decisions.c.number.in_(newest.group_by(decisions.c.row).correlate(None))
            self.connection.execute(
                update(decisions).where(restored, decisions.c.action != CLEAR).values(stands=True)
            )

    def _set_aside(self, rows: list[int]) -> None:
        for batch in batches(rows, _BATCH):
            standing = self._on_rows(batch) & (decisions.c.stands == true())
            self.connection.execute(update(decisions).where(standing).values(stands=False))

    def _now(self) -> float:
        """By the clock that times jobs, since a job is given the decisions made before it."""
        return self.connection.execute(select(Now())).scalar_one()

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
