"""Joins a file's records with what became of each row."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, quoted
from labelsieve.files.conventions.base import Changes
from labelsieve.files.export.twins import Twins
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.mapping.labels.base import CellStyle
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS
from labelsieve.files.numbers import parse_number
from labelsieve.files.readers.base import Record
from labelsieve.files.table import Table
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Label
from labelsieve.schemas.tables import Mapping


class RowOutcome(NamedTuple):
    row: int
    label: Label | None
    """None leaves the label cell exactly as it is."""
    suggested: Label | None
    p_wrong: float | None
    flagged: bool
    source: Literal["given", "model", "person"]
    copies: int
    """0 leaves the row out."""


class Edit(NamedTuple):
    """One row of the cleaned file."""

    row: int
    record: Record
    changes: Changes
    """The cells that were put into the record: the label, and what goes with it."""
    added: tuple[Cell, ...]
    """The cells of `ADDED_COLUMNS`."""


class Editor:
    def __init__(
        self, table: Table, mapping: Mapping, outcomes: Iterable[RowOutcome], round_scores: bool
    ) -> None:
        self.table = table
        self.mapping = mapping
        self.column = None if mapping.label is None else table.index(mapping.label)
        self.kept = [n for n, name in enumerate(table.own_columns) if name not in ADDED_COLUMNS]
        """The columns of the upload that stay: all but those of an earlier cleaning."""
        self._outcomes = outcomes
        self._style: CellStyle | None = None
        self._class_ids: dict[str, int] = {}
        self._derived = {each.column: each for each in table.derived}
        self._twins: Twins | None = None
        self.may_refuse = False
        """Whether there may be no place in a record for a new label."""
        if self.column is not None:
            self._style = column_type(mapping.task).style(table, self.column, round_scores)
            self._twins = Twins(table, mapping, self.column)
            layout = table.reader.layout
            heading = "".join(layout.headings[self.column : self.column + 1])
            names = layout.class_names.get(heading, [])
            self._class_ids = {label_key(name): number for number, name in enumerate(names)}
            self.may_refuse = "." in heading or bool(
                names or table.derived or table.reading.format in ("fasttext", "rasa")
            )

    def edits(self) -> Iterator[Edit]:
        outcomes = iter(self._outcomes)
        upcoming = next(outcomes, None)
        for row, record in enumerate(self.table.reader.records()):
            if upcoming is not None and upcoming.row == row:
                outcome, upcoming = upcoming, next(outcomes, None)
            else:
                outcome = RowOutcome(row, None, None, None, False, "given", 1)
            if outcome.copies:
                yield from [self._edit(record, outcome)] * outcome.copies
        if upcoming is not None:
            raise ValueError(f"The outcome of row {upcoming.row} is out of order or of range.")

    def _edit(self, record: Record, outcome: RowOutcome) -> Edit:
        given, changes = None, {}
        if self.column is not None:
            given = self.table.cells_of(record)[self.column]
            if outcome.label is not None:
                label = self._cell(outcome.label, exact=outcome.source == "person")
                same = label_key(content_of(label)) == label_key(content_of(given))
                changes = self._changes(record, self.column, label, same)
                for column, cell in changes.items():
                    record = self.table.reader.put(record, column, cell)
                if not same and self.table.reader.layout.version:
                    self.table.reader.disown(record, self.column, outcome.source != "person")
        suggested = None if outcome.suggested is None else self._cell(outcome.suggested, False)
        p_wrong = None if outcome.p_wrong is None else round(float(outcome.p_wrong), 6)
        added: tuple[Cell, ...] = (given, suggested, p_wrong, bool(outcome.flagged), outcome.source)
        if self.column is None:  # The rows were only labelled: none was given, and none checked.
            added = (None, suggested, None, None, None if suggested is None else outcome.source)
        return Edit(outcome.row, record, changes, added)

    def _changes(self, record: Record, column: int, label: Cell, same: bool) -> Changes:
        reader, changes = self.table.reader, {column: self._stored(label)}
        if derived := self._derived.get(column):
            changes = {} if same else derived.write(reader.cells(record), changes[column])
        for twin, cell in self._twins.changes(label).items() if self._twins else ():
            derived = self._derived.get(twin)
            changes |= derived.write(reader.cells(record), cell) if derived else {twin: cell}
        return changes

    def _cell(self, label: Label, exact: bool) -> Cell:
        label = label if isinstance(label, str) else float(label)
        return self._style.cell(label, exact) if self._style else label

    def _stored(self, cell: Cell) -> Cell:
        if not self._class_ids:
            return cell
        key = label_key(content_of(cell))
        if key not in self._class_ids and isinstance(cell, str) and parse_number(key) is not None:
            raise InputError(
                "format_cannot_hold",
                f"The label column holds the ids of {listed(list(self._class_ids))}, so the new "
                f"label {quoted(cell)} would be mistaken for an id. Use one of those labels.",
            )
        return self._class_ids.get(key, cell)
