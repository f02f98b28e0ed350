"""Turns label cells into numbers: an index for each class, or the score itself."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import (
    Cell,
    content_of,
    is_nested,
    listed,
    printable,
    quoted,
    rows_have,
    text_of,
)
from labelsieve.files.limits import past_limit
from labelsieve.files.numbers import doubtful_mark, number_in
from labelsieve.files.profile import Column, means_no_value
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice
from labelsieve.settings import Limits

_MOST_STRAY_SCORES = 0.05
_LARGEST_NUMBER = 1e100


class Spellings:
    """Numbers the different cells of one column as they come, and keeps one of each."""

    def __init__(self, column: Column, limits: Limits) -> None:
        self.cells: list[Cell] = []
        self._column = column
        self._limits = limits
        self._numbers: dict[object, int] = {}
        self._keys: set[str] = set()

    def number(self, cell: Cell) -> int:
        spelling = cell if isinstance(cell, str) else (text_of(cell),)
        number = self._numbers.get(spelling)
        if number is None:
            self._check(cell)
            number = self._numbers[spelling] = len(self.cells)
            self.cells.append(cell)
        return number

    def _check(self, cell: Cell) -> None:
        where = f"The column {quoted(self._column.name)}"
        if is_nested(cell):
            raise InputError(
                "several_labels",
                f"{where} holds {quoted(text_of(cell))}, but a row can have only one label. "
                "Give each label a column of its own, and check one column at a time.",
            )
        if key := label_key(content_of(cell)):
            self._keys.add(key)
        if len(self._keys) > self._limits.max_classes:
            raise past_limit(self._limits, "max_classes", where)


def class_names(cells: Sequence[Cell], numbers: Ints) -> tuple[list[str], list[Notice]]:
    """One name per class, its commonest spelling, in an order that no spelling changes."""
    by_key: dict[str, Counter[str]] = {}
    for cell, count in zip(cells, np.bincount(numbers, minlength=len(cells)), strict=True):
        if count and (key := label_key(content_of(cell))):
            by_key.setdefault(key, Counter())[content_of(cell)] += int(count)
    names = [printable(by_key[key].most_common(1)[0][0]) for key in sorted(by_key, key=_in_order)]

    written: dict[str, list[str]] = {}
    for cell in cells:
        if key := label_key(content_of(cell)):
            written.setdefault(key, []).append(
                quoted(cell) if isinstance(cell, str) else text_of(cell)
            )
    merged = [" = ".join(spellings[:4]) for spellings in written.values() if len(spellings) > 1]
    if not merged:
        return names, []
    message = (
        "Labels that differ only in case, outer spaces or how a number is spelt were merged into "
        f"one class: {'; '.join(merged[:5])}. Their cells keep their spelling."
    )
    return names, [Notice(code="merged_classes", message=message)]


def _in_order(key: str) -> tuple[float, str]:
    number = number_in(key, ".")
    return math.inf if number is None else number, key


def class_indexes(cells: Sequence[Cell], numbers: Ints, classes: Sequence[str]) -> Floats:
    """NaN where a cell is empty or names none of `classes`."""
    index = {label_key(name): number for number, name in enumerate(classes)}
    by_cell = [index.get(label_key(content_of(cell)), math.nan) for cell in cells]
    return np.array(by_cell, dtype=np.float64)[numbers]


class NumberParser:
    """Parses one column's numbers, and remembers the cells it had doubts about."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._parsed = self._strays = 0
        self._first_strays: dict[str, int] = {}
        self._doubt: Notice | None = None
        self._percent = self._bare = ""

    def number(self, cell: Cell, row: int) -> float:
        number = number_in(cell, self._column.decimal)
        if number is not None and abs(number) < _LARGEST_NUMBER:
            self._parsed += 1
            if self._doubt is None and isinstance(cell, str):
                self._doubt = self._doubt_about(cell.strip(), number)
            if isinstance(cell, str) and "%" in cell:
                self._percent = cell
            elif number > 1 and not self._bare:
                self._bare = content_of(cell)
            return number
        if (text := content_of(cell)) and not means_no_value(text):
            self._strays += 1
            if len(self._first_strays) < 3:
                self._first_strays.setdefault(text, row)
        return math.nan

    def finish(self, advice: str) -> list[Notice]:
        """Refuses a column that is not numbers, with `advice`."""
        name, notices = quoted(self._column.name), []
        if self._strays:
            strays, first = list(self._first_strays), min(self._first_strays.values())
            found = (
                f"{rows_have(self._strays)} no number in {name}, but {listed(strays)} or the like, "
                f"first in row {first} (counting from 0)."
            )
            if self._strays > _MOST_STRAY_SCORES * (self._parsed + self._strays):
                raise InputError("not_numbers", f"{found} {advice}")
            message = f"{found} Those cells count as empty, and are kept as they are."
            notices.append(Notice(code="not_numbers", message=message))
        if self._percent and self._bare:
            message = (
                f"{name} holds both {quoted(self._percent)}, which is read as hundredths, and "
                f"{quoted(self._bare)}, which is not. If all are percentages, write them alike."
            )
            notices.append(Notice(code="mixed_percentages", message=message))
        return [*notices, self._doubt] if self._doubt else notices

    def _doubt_about(self, text: str, number: float) -> Notice | None:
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
