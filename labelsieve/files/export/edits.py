"""Joins a file's records with what became of each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, quoted
from labelsieve.files.conventions.base import Changes
from labelsieve.files.export.twins import Twins
from labelsieve.files.mapping.crowds import sample_of_labels
from labelsieve.files.mapping.earlier_cleaning import rows_decided_earlier
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.mapping.labels.base import CellStyle
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS, ISSUES_COLUMN, OWN_COLUMNS
from labelsieve.files.mapping.votes import Items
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
    issues: tuple[str, ...] = ()
    majority: Label | None = None
    """For a crowd's item: the label that its votes give."""


@dataclass(frozen=True)
class EditOptions:
    round_scores: bool
    consensus: bool
    issues: bool


class Edit(NamedTuple):
    """One row of the cleaned file."""

    row: int
    record: Record
    changes: Changes
    """The cells that were put into the record: the label, and what goes with it."""
    added: tuple[Cell, ...]
    """The cells of `Editor.added`."""


class Editor:
    def __init__(
        self, table: Table, mapping: Mapping, outcomes: Iterable[RowOutcome], options: EditOptions
    ) -> None:
        self.table = table
        self.mapping = mapping
        gains = bool(mapping.votes) and mapping.label not in table.columns
        self.gained = mapping.label if gains else None
        """The name of the label column that a file of votes gains."""
        self.column = None if mapping.label is None or gains else table.index(mapping.label)
        self.kept = [n for n, name in enumerate(table.own_columns) if name not in OWN_COLUMNS]
        """The columns of the upload that stay: all but those of an earlier cleaning."""
        self.added = [*filter(None, [self.gained]), *ADDED_COLUMNS]
        """The columns that follow them."""
        self.added += [ISSUES_COLUMN] * options.issues
        self._outcomes = outcomes
        self._options = options
        self._adds_answers = mapping.votes == [mapping.label]
        self._style: CellStyle | None = None
        self._class_ids: dict[str, int] = {}
        self._derived = {each.column: each for each in table.derived}
        self._twins: Twins | None = None
        self.may_refuse = False
        """Whether there may be no place in a record for a new label."""
        self.like = self.column
        """The column whose cells a new label is written like."""
        if mapping.votes and not (
            self.like is not None and table.profile.columns[self.like].filled
        ):
            self.like = table.index(sample_of_labels(table.profile, mapping).name)
        if self.like is not None:
            self._style = column_type(mapping.task).style(table, self.like, options.round_scores)
        if self.column is not None:
            self._twins = Twins(table, mapping, self.column)
            layout = table.reader.layout
            heading = "".join(layout.headings[self.column : self.column + 1])
            names = layout.class_names.get(heading, [])
            self._class_ids = {label_key(name): number for number, name in enumerate(names)}
            self.may_refuse = "." in heading or bool(
                names or table.derived or table.reading.format in ("fasttext", "rasa")
            )

    def edits(self) -> Iterator[Edit]:
        outcomes = self._by_row()
        if self.mapping.item:
            outcomes = self._by_rating(outcomes)
        decided = rows_decided_earlier(self.table, self.mapping.label)
        for record, outcome in zip(self.table.reader.records(), outcomes, strict=True):
            if outcome.row in decided and outcome.source != "person":
                outcome = self._as_decided_earlier(record, outcome)
            if outcome.copies:
                yield from [self._edit(record, outcome)] * outcome.copies

    def _as_decided_earlier(self, record: Record, outcome: RowOutcome) -> RowOutcome:
        """Only a verified label still flags such a row, and it wins if it is another one."""
        if outcome.flagged and self.column is not None:
            cell = self.table.cells_of(record)[self.column]
            if label_key(content_of(cell)) != label_key(str(outcome.suggested)):
                return outcome
        return outcome._replace(label=None, suggested=None, flagged=False, source="person")

    def _by_row(self) -> Iterator[RowOutcome]:
        outcomes = iter(self._outcomes)
        upcoming = next(outcomes, None)
        for row in range(self.table.row_count):
            if upcoming is not None and upcoming.row == row:
                yield upcoming
                upcoming = next(outcomes, None)
            else:
                yield RowOutcome(row, None, None, None, False, "given", 1)
        if upcoming is not None:
            raise ValueError(f"The outcome of row {upcoming.row} is out of order or of range.")

    def _by_rating(self, outcomes: Iterator[RowOutcome]) -> Iterator[RowOutcome]:
        """An item's outcome is that of its first row, and goes for its other rows too."""
        first_rows = Items(self.table, self.mapping).first_rows
        left = np.bincount(first_rows, minlength=len(first_rows))
        open_items: dict[int, RowOutcome] = {}
        for outcome, first in zip(outcomes, first_rows.tolist(), strict=True):
            row = outcome.row
            if self._options.consensus:
                yield outcome if row == first else outcome._replace(copies=0)
                continue
            if row == first:
                open_items[first] = outcome
            elif outcome.source != "person":  # A decision on this one rating stands.
                outcome = open_items.get(first, outcome)._replace(row=row)
            left[first] -= 1
            if not left[first]:
                open_items.pop(first, None)
            if outcome.source != "person" and outcome.label is not None and not self.mapping.votes:
                outcome = outcome._replace(label=None, suggested=outcome.label, source="given")
            yield outcome

    def _edit(self, record: Record, outcome: RowOutcome) -> Edit:
        by_person, source = outcome.source == "person", outcome.source
        given = label = None
        changes: Changes = {}
        if self.column is not None:
            given = self.table.cells_of(record)[self.column]
        if (self.gained or self._adds_answers) and outcome.majority is not None:
            given = self._cell(outcome.majority, exact=True)
        if outcome.label is not None:
            label = self._cell(outcome.label, exact=by_person, given=given)
            same = label_key(content_of(label)) == label_key(content_of(given))
            same &= given is not None  # No label is not the same as a label with no class.
            if self._options.consensus and not same and not by_person:
                source = "model"
            if self.column is not None and self._adds_answers:
                record, changes = self._with_answer(record, self.column, label, by_person)
            elif self.column is not None:
                record, changes = self._with_label(record, self.column, label, same, by_person)
        suggested = outcome.suggested
        added: tuple[Cell, ...] = (
            given,
            None if suggested is None else self._cell(suggested, exact=False, given=given),
            None if outcome.p_wrong is None else round(float(outcome.p_wrong), 6),
            bool(outcome.flagged),
            source,
        )
        if self.mapping.label is None:  # The rows were only labelled: none was checked.
            added = (None, added[1], None, None, None if suggested is None else source)
        if self.gained:
            added = (given if label is None else label, *added)
        if self._options.issues:
            added = (*added, "|".join(outcome.issues))
        return Edit(outcome.row, record, changes, added)

    def _with_label(
        self, record: Record, column: int, label: Cell, same: bool, by_person: bool
    ) -> tuple[Record, Changes]:
        if same and self._options.consensus:  # Every row has one, and most need no new spelling.
            return record, {}
        changes = self._changes(record, column, label, same)
        record = self._put(record, changes)
        if not same and self.table.reader.layout.version:
            self.table.reader.disown(record, column, not by_person)
        return record, changes

    def _with_answer(
        self, record: Record, column: int, label: Cell, by_person: bool
    ) -> tuple[Record, Changes]:
        if derived := self._derived.get(column):
            changes = derived.add_answer(self.table.reader.cells(record), label)
            return self._put(record, changes), changes
        self.table.reader.add_answer(record, column, label, not by_person)
        return record, {}

    def _put(self, record: Record, changes: Changes) -> Record:
        for column, cell in changes.items():
            record = self.table.reader.put(record, column, cell)
        return record

    def _changes(self, record: Record, column: int, label: Cell, same: bool) -> Changes:
        reader, changes = self.table.reader, {column: self._stored(label)}
        if derived := self._derived.get(column):
            changes = {} if same else derived.write(reader.cells(record), changes[column])
        for twin, cell in self._twins.changes(label).items() if self._twins else ():
            derived = self._derived.get(twin)
            changes |= derived.write(reader.cells(record), cell) if derived else {twin: cell}
        return changes

    def _cell(self, label: Label, exact: bool, given: Cell = None) -> Cell:
        label = label if isinstance(label, str | tuple | list) else float(label)
        return self._style.rewrite(given, label, exact) if self._style else label

    def _stored(self, cell: Cell) -> Cell:
        if not self._class_ids:
            return cell
        if isinstance(cell, list):
            return list(map(self._stored, cell))
        key = label_key(content_of(cell))
        if key not in self._class_ids and isinstance(cell, str) and parse_number(key) is not None:
            raise InputError(
                "format_cannot_hold",
                f"The label column holds the ids of {listed(list(self._class_ids))}, so the new "
                f"label {quoted(cell)} would be mistaken for an id. Use one of those labels.",
            )
        return self._class_ids.get(key, cell)
