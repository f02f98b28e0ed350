"""Writes records as Parquet, with types that fit all of their cells."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from labelsieve.files.cells import Cell
from labelsieve.files.readers.base import Record
from labelsieve.files.writers.arrow_types import Shape, arrow_array
from labelsieve.files.writers.streams import Backlog, spooled, without_surrogates

_BATCH_BYTES = 32 << 20


def parquet_file(records: Iterable[Record], names: Sequence[str]) -> Iterator[bytes]:
    return spooled(lambda file: _write(file, records, names))


def _write(file: IO[bytes], records: Iterable[Record], names: Sequence[str]) -> None:
    shapes = [Shape() for _ in names]
    with tempfile.TemporaryFile() as scratch:
        backlog = Backlog(scratch)
        for columns in _batches(records, names):
            for shape, cells in zip(shapes, columns, strict=True):
                for cell in cells:
                    shape.add(cell)
            backlog.add(columns)
        kinds = [shape.arrow_type() for shape in shapes]
        schema = pa.schema(zip(map(without_surrogates, names), kinds, strict=True))
        with pq.ParquetWriter(file, schema) as writer:
            for columns in backlog:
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
