"""Finds the Arrow type that holds every cell of a column unchanged, or else falls back on text."""

import datetime
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa

from labelsieve.files.cells import Cell, Digits, text_of
from labelsieve.files.writers.streams import without_surrogates

_MOST_FIELDS = 1_000
_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([datetime.date]): pa.date32(),
    frozenset([datetime.datetime]): pa.timestamp("us"),
    frozenset([datetime.date, datetime.datetime]): pa.timestamp("us"),
    frozenset([datetime.time]): pa.time64("us"),
    frozenset([datetime.timedelta]): pa.duration("us"),
}


class Shape:
    """The kinds of cell seen so far in a column, or at one place inside its cells."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()
        self._inner: dict[str | None, Shape] = {}
        self._largest = 0

    def add(self, cell: Cell) -> None:
        if cell is None:
            return
        if isinstance(cell, Digits):
            self._kinds.add(float if _fits_a_float(cell) else str)
            return
        self._kinds.add(type(cell))
        if isinstance(cell, int):
            self._largest = max(self._largest, abs(cell))
        elif isinstance(cell, list):
            for item in cell:
                self._at(None).add(item)
        elif isinstance(cell, dict) and len(self._inner) <= _MOST_FIELDS:
            for key, value in cell.items():
                self._at(key).add(value)

    def _at(self, key: str | None) -> "Shape":
        if key not in self._inner:
            self._inner[key] = Shape()
        return self._inner[key]

    def arrow_type(self) -> Any:
        if self._kinds == {list}:
            return pa.list_(self._at(None).arrow_type())
        if self._kinds == {dict} and 0 < len(self._inner) <= _MOST_FIELDS:
            fields = self._inner.items()
            return pa.struct([(without_surrogates(str(key)), s.arrow_type()) for key, s in fields])
        if self._largest >= (2**53 if float in self._kinds else 2**63):
            return pa.string()
        return _TYPES.get(frozenset(self._kinds), pa.string())


def _fits_a_float(cell: Digits) -> bool:
    try:
        written, nearest = Decimal(cell.text), float(cell.text)
    except InvalidOperation:
        return False
    # Some programs write every float with 17 digits.
    return written in (Decimal(repr(nearest)), Decimal(f"{nearest:.17g}"))


def arrow_array(cells: Sequence[Cell], kind: Any) -> Any:
    return pa.array([_as_type(cell, kind) for cell in cells], kind)


def _as_type(cell: Cell, kind: Any) -> Cell:
    if cell is None:
        return None
    if pa.types.is_string(kind):
        return without_surrogates(text_of(cell))
    if isinstance(cell, list):
        return [_as_type(item, kind.value_type) for item in cell]
    if isinstance(cell, dict):
        fields = {without_surrogates(key): value for key, value in cell.items()}
        return {key: _as_type(value, kind.field(key).type) for key, value in fields.items()}
    if type(cell) is datetime.date and pa.types.is_timestamp(kind):
        return datetime.datetime.combine(cell, datetime.time())
    return float(cell.text) if isinstance(cell, Digits) else cell
