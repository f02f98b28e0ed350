"""Collects a column's cells in a compact array, as the rows stream by."""

from array import array
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, printable, quoted, rows_have
from labelsieve.files.mapping.labels import (
    NumberParser,
    Spellings,
    class_indexes,
    class_names,
)
from labelsieve.files.table import Table
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice
from labelsieve.settings import Limits


class ClassColumn:
    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        self.name = name
        self.index = table.index(name)
        self._spellings = Spellings(table.profile.columns[self.index], limits)
        self._numbers = array("q")

    def add(self, cell: Cell, row: int) -> None:
        self._numbers.append(self._spellings.number(cell))

    def names(self, warnings: list[Notice]) -> list[str]:
        names, notices = class_names(self._spellings.cells, np.array(self._numbers, np.int64))
        warnings += notices
        return names

    def unknown(self, classes: Sequence[str]) -> list[str]:
        known = set(map(label_key, classes))
        return [name for name in self.names([]) if label_key(name) not in known]

    def indexes(self, classes: Sequence[str], warnings: list[Notice], keep_unknown: bool) -> Floats:
        unknown = self.unknown(classes)
        numbers = np.array(self._numbers, np.int64)
        indexes = class_indexes(self._spellings.cells, numbers, [*classes, *unknown])
        if unknown:
            strange = indexes >= len(classes)
            outcome = "Their labels count as wrong." if keep_unknown else "Those count as empty."
            message = (
                f"{rows_have(int(strange.sum()))} a class in {quoted(self.name)} that is not among "
                f"the dataset's labels: {listed(unknown, 5)}. {outcome}"
            )
            warnings.append(Notice(code="unknown_classes", message=message))
            if not keep_unknown:
                indexes[strange] = np.nan
        return indexes


class NumberColumn:
    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        self.name = name
        self.index = table.index(name)
        self._parser = NumberParser(table.profile.columns[self.index])
        self._values = array("d")

    def add(self, cell: Cell, row: int) -> None:
        self._values.append(self._parser.number(cell, row))

    def values(self, warnings: list[Notice], advice: str) -> Floats:
        warnings += self._parser.finish(advice)
        return np.array(self._values, np.float64)


class NameColumn:
    """Groups or raters. Case is kept, since these are often ids."""

    def __init__(self, table: Table, name: str) -> None:
        self.index = table.index(name)
        self._known: dict[str, int] = {}
        self._numbers = array("q")

    def add(self, cell: Cell, row: int) -> None:
        name = printable(content_of(cell))
        self._numbers.append(self._known.setdefault(name, len(self._known)) if name else -1)

    def names(self) -> tuple[str, ...]:
        return tuple(self._known)

    def numbers(self) -> Ints:
        return np.array(self._numbers, np.int64)

    def groups(self) -> Ints:
        groups = self.numbers()
        alone = groups < 0
        groups[alone] = len(self._known) + np.arange(alone.sum())
        return groups


def order_by_class(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
    """The user's predictions: one column of scores, or a column of probabilities per class."""
    if not classes and len(columns) != 1:
        raise _bad_predictions("For scores, `predictions` must name one column.")
    if classes:
        columns = _by_class(columns, classes)
    values = np.column_stack([each.values([], "Predictions must be numbers.") for each in columns])
    bad = np.isnan(values) | ((values < 0) | (values > 1 + 1e-6) if classes else False)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        wanted = "probability from 0 to 1" if classes else "number"
        raise _bad_predictions(
            f"Row {rows[row]} (counting from 0) has no {wanted} in {quoted(columns[column].name)}. "
            "Every row with text needs a prediction."
        )
    if not classes:
        return values
    totals = values.sum(axis=1, keepdims=True)
    if (totals == 0).any():
        row = rows[totals.argmin()]
        raise _bad_predictions(f"Every probability in row {row} (counting from 0) is zero.")
    values /= totals
    return values


def _by_class(columns: list[NumberColumn], classes: Sequence[str]) -> list[NumberColumn]:
    """A column is named after its class, with or without a prefix, as in `p_billing`."""
    keys = [label_key(name) for name in classes]
    found = {}
    for column in columns:
        name = column.name
        endings = [name[n:] for n in range(len(name)) if n == 0 or not name[n - 1].isalnum()]
        found[next((key for key in map(label_key, endings) if key in keys), None)] = column
    missing = [name for name, key in zip(classes, keys, strict=True) if key not in found]
    if missing or len(columns) != len(classes):
        fault = f"None is named after {listed(missing, 5)}." if missing else "There are more."
        raise _bad_predictions(
            f"`predictions` must name one column for each of the {len(classes)} classes, called "
            f"after it, such as {quoted('p_' + classes[0])}. {fault}"
        )
    return [found[key] for key in keys]


def _bad_predictions(message: str) -> InputError:
    return InputError("invalid_predictions", message)
