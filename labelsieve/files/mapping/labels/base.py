"""What reading and writing a file need from a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, quoted, rows_have
from labelsieve.files.mapping.columns import NumberColumn
from labelsieve.files.table import Table
from labelsieve.labels import LabelKind
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Label, Notice
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits


class CellStyle(ABC):
    @abstractmethod
    def cell(self, label: Label, exact: bool) -> Cell:
        """A new label, written as the file writes its others. An `exact` one is never rounded."""

    def rewrite(self, given: Cell, label: Label, exact: bool) -> Cell:
        """The same, in place of `given`. What the two have in common stays as it is written."""
        return self.cell(label, exact)


class LabelCollector(ABC):
    """Collects one column of labels as the rows stream by."""

    kind: ClassVar[type[LabelKind]]

    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        self.name = name
        self.index = table.index(name)
        markers = table.profile.columns[self.index].no_label
        self._marker = next((markers[task] for task in markers if task == self.kind.task), "")
        self._marker_key = label_key(self._marker)
        self._marked = 0

    def add(self, cell: Cell, row: int) -> None:
        marked = bool(self._marker_key) and label_key(content_of(cell)) == self._marker_key
        self._marked += marked
        self.collect(None if marked else cell, row)

    @abstractmethod
    def collect(self, cell: Cell, row: int) -> None:
        """Takes a label, or an empty cell for the mark that means "no label"."""

    def marker_warnings(self, rows: int, required: bool) -> list[Notice]:
        """Says how many of `rows` were marked as having no label."""
        if not self._marked:
            return []
        fact = f"{quoted(self._marker)} in {quoted(self.name)}, which is read as no label."
        advice = "If it is a label, set `no_label` to off."
        if required and self._marked == rows:
            raise InputError(
                "no_labels",
                f"Every row has {fact} There is nothing to check, as in a test split whose "
                f"labels are hidden. {advice}",
            )
        return [
            Notice(code="no_label_marker", message=f"{rows_have(self._marked)} {fact} {advice}")
        ]

    def classes(
        self, verified: Self | None, paired: bool, warnings: list[Notice]
    ) -> tuple[str, ...]:
        """The dataset's classes, when this column holds its given labels."""
        return ()

    @abstractmethod
    def numbered(self, kind: LabelKind, warnings: list[Notice], keep_unknown: bool) -> Floats:
        """NaN for an empty cell, and without `keep_unknown` for a label that `kind` lacks."""

    @staticmethod
    @abstractmethod
    def predictions(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
        """The user's predictions, with a column for each output of a model."""

    @staticmethod
    @abstractmethod
    def check(examples: Examples, mapping: Mapping) -> list[Notice]:
        """Refuses labels among which no wrong one could be found, and warns of odd ones."""

    @staticmethod
    @abstractmethod
    def style(table: Table, column: int, rounds: bool) -> CellStyle:
        """With `rounds`, a model's label gets the precision of the column's others."""


def filled_cells(table: Table, column: int) -> Iterator[Cell]:
    return (cells[column] for cells in table.cells() if content_of(cells[column]))


def prediction_values(columns: list[NumberColumn]) -> Floats:
    return np.column_stack([each.values([], "Predictions must be numbers.") for each in columns])


def refuse_cells(bad: Bools, wanted: str, columns: list[NumberColumn], rows: Ints) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise bad_predictions(
            f"Row {rows[row]} (counting from 0) has no {wanted} in {quoted(columns[column].name)}. "
            "Every row with text needs a prediction."
        )


def bad_predictions(message: str) -> InputError:
    return InputError("invalid_predictions", message)
