"""Collects a column's cells in a compact array, as the rows stream by."""

import math
from array import array
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, printable, quoted, rows_have
from labelsieve.files.numbers import doubtful_mark, number_in
from labelsieve.files.profile import Column, means_no_value
from labelsieve.files.table import Table
from labelsieve.schemas.common import Notice

_MOST_INVALID_SHARE = 0.05
_LARGEST_NUMBER = 1e100


def text_in(cells: Sequence[Cell], columns: Sequence[int]) -> tuple[str, ...] | None:
    """None for a row with no text. A pair needs both of its texts, and more need only one."""
    texts = tuple([_text(cells[column]) for column in columns])
    return texts if (any if len(texts) > 2 else all)(texts) else None


def _text(cell: Cell) -> str:
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        cell = " ".join(cell)
    text = printable(content_of(cell))
    # The program that saved a file must not change what a model sees.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


class NumberParser:
    """Parses one column's numbers, and remembers the cells that deserve a warning."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._parsed = self._invalid = 0
        self._first_invalid: dict[str, int] = {}
        self._ambiguous: Notice | None = None
        self._percent = self._bare = ""

    def number(self, cell: Cell, row: int) -> float:
        number = number_in(cell, self._column.decimal)
        if number is not None and abs(number) < _LARGEST_NUMBER:
            self._parsed += 1
            if self._ambiguous is None and isinstance(cell, str):
                self._ambiguous = self._ambiguity(cell.strip(), number)
            if isinstance(cell, str) and "%" in cell:
                self._percent = cell
            elif number > 1 and not self._bare:
                self._bare = content_of(cell)
            return number
        if (text := content_of(cell)) and not means_no_value(text):
            self._invalid += 1
            if len(self._first_invalid) < 3:
                self._first_invalid.setdefault(text, row)
        return math.nan

    def finish(self, advice: str) -> list[Notice]:
        """Refuses a column that is not numbers, with `advice`."""
        name, notices = quoted(self._column.name), []
        if self._invalid:
            invalid, first = list(self._first_invalid), min(self._first_invalid.values())
            found = (
                f"{rows_have(self._invalid)} no number in {name}, but {listed(invalid)} or the "
                f"like, first in row {first} (counting from 0)."
            )
            if self._invalid > _MOST_INVALID_SHARE * (self._parsed + self._invalid):
                raise InputError("not_numbers", f"{found} {advice}")
            message = f"{found} Those cells count as empty, and are kept as they are."
            notices.append(Notice(code="not_numbers", message=message))
        if self._percent and self._bare:
            message = (
                f"{name} holds both {quoted(self._percent)}, which is read as hundredths, and "
                f"{quoted(self._bare)}, which is not. If all are percentages, write them alike."
            )
            notices.append(Notice(code="mixed_percentages", message=message))
        return [*notices, self._ambiguous] if self._ambiguous else notices

    def _ambiguity(self, text: str, number: float) -> Notice | None:
        column, mark = self._column, doubtful_mark(text)
        if mark is None or (mark == column.decimal and not column.decimal_doubtful):
            return None
        other = "." if column.decimal == "," else ","
        reading = "a fraction" if mark == column.decimal else f"the whole number {number:.0f}"
        message = (
            f"In {quoted(column.name)}, {text} was read as {reading}. "
            f'If that is wrong, set `decimal` to "{other}".'
        )
        return Notice(code="decimal_guessed", message=message)


class NumberColumn:
    def __init__(self, table: Table, name: str) -> None:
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
    """Groups, raters or splits. Case is kept, since these are often ids."""

    def __init__(self, table: Table, name: str) -> None:
        self.name = name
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
