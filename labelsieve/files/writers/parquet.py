"""Writes records as Parquet, each column in a type that holds its cells unchanged, or as text."""

import datetime
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from labelsieve.files.cells import Cell, Digits, text_of
from labelsieve.files.readers.base import Record
from labelsieve.files.writers.streams import BatchSpool, spooled, without_surrogates

_BATCH_BYTES = 32 << 20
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


def parquet_file(records: Iterable[Record], names: Sequence[str]) -> Iterator[bytes]:
    return spooled(lambda file: _write(file, records, names))


def _write(file: IO[bytes], records: Iterable[Record], names: Sequence[str]) -> None:
    inferences = [TypeInference() for _ in names]
    with tempfile.TemporaryFile() as scratch:
        spool = BatchSpool(scratch)
        for columns in _batches(records, names):
            for inference, cells in zip(inferences, columns, strict=True):
                for cell in cells:
                    inference.add(cell)
            spool.add(columns)
        kinds = [inference.arrow_type() for inference in inferences]
        schema = pa.schema(zip(map(without_surrogates, names), kinds, strict=True))
        with pq.ParquetWriter(file, schema) as writer:
            for columns in spool:
                arrays = list(map(arrow_array, columns, kinds))
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _batches(records: Iterable[Record], names: Sequence[str]) -> Iterator[list[Sequence[Cell]]]:
    rows, size = [], 0
    for record in records:
        row = [record.get(name) for name in names]
        rows.append(row)
        size += sum([60 + len(cell if isinstance(cell, str) else repr(cell)) for cell in row])
        if size > _BATCH_BYTES:
            yield list(zip(*rows, strict=True))
            rows, size = [], 0
    if rows:
        yield list(zip(*rows, strict=True))


class TypeInference:
    """The kinds of cell seen so far in a column, or at one place inside its cells."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()
        self._inner: dict[str | None, TypeInference] = {}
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

    def _at(self, key: str | None) -> "TypeInference":
        if key not in self._inner:
            self._inner[key] = TypeInference()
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
