"""Reads Parquet, with the class names that Hugging Face's `datasets` stores in it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Digits, quoted
from labelsieve.files.limits import past_limit
from labelsieve.files.readers.base import CheckedFile, FileLayout, Record, RowSample
from labelsieve.files.readers.nested import NestedReader
from labelsieve.files.readers.parquet_limits import check_pages, rows_per_batch
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits


class ParquetReader(NestedReader):
    def records(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from _records(batch)

    def batches(self) -> Iterator[Any]:
        with self.open() as file:
            yield from file.iter_batches(self.layout.batch_rows, use_threads=False)

    def open(self, **options: Any) -> Any:
        return pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False, **options)


def check_parquet(path: Path, limits: Limits) -> CheckedFile:
    reader = ParquetReader(path, Reading(format="parquet"), FileLayout())
    layout, sample = reader.layout, RowSample(limits)
    try:
        with reader.open() as file:
            schema, metadata = file.schema_arrow, file.metadata
        layout.paths = [path for field in schema for path in _paths(field, [], limits)]
        layout.headings = [".".join(path) for path in layout.paths]
        _check_names(layout)
        layout.class_names = _class_names(schema, layout)
        check_pages(path, limits)
        layout.batch_rows = rows_per_batch(reader.open, metadata, limits)
        for batch in reader.batches():
            batch.validate(full=True)
            size = batch.nbytes // max(batch.num_rows, 1) + 50 * len(layout.paths)
            for record in _records(batch):
                sample.add(record, size)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = quoted(str(error).partition("\n")[0])
        raise InputError(
            "damaged_file",
            f"The Parquet file is damaged, cut short or encrypted ({reason}). "
            "Save or copy it again.",
        ) from None
    return CheckedFile(reader, sample, [])


def _paths(field: Any, parents: list[str], limits: Limits) -> Iterator[list[str]]:
    path = [*parents, field.name]
    if len(path) > limits.max_json_depth:
        raise past_limit(limits, "max_json_depth")
    if pa.types.is_struct(field.type) and field.type.num_fields:
        for inner in field.type:
            yield from _paths(inner, path, limits)
    else:
        yield path


def _check_names(layout: FileLayout) -> None:
    seen = set()
    for path in map(tuple, layout.paths):
        if path in seen:
            raise InputError(
                "repeated_key", f"Two columns are called {quoted('.'.join(path))}. Rename one."
            )
        seen.add(path)


def _class_names(schema: Any, layout: FileLayout) -> dict[str, list[str]]:
    found = {}
    for path, heading in zip(layout.paths, layout.headings, strict=True):
        try:
            feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
            for key in path:
                feature = feature[key]
            if feature["_type"] == "ClassLabel":
                found[heading] = [str(name) for name in feature["names"]]
        except (LookupError, TypeError, ValueError, RecursionError):
            continue  # The metadata is optional, and other programs write other things there.
    return found


def _records(batch: Any) -> Iterator[Record]:
    names = batch.schema.names
    for cells in zip(*map(_cells, batch.columns), strict=True):
        yield dict(zip(names, cells, strict=True))


def _cells(array: Any) -> list[Cell]:
    kind = array.type
    if pa.types.is_float32(kind):
        # Widened as it is, 0.1 would read 0.10000000149011612.
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_decimal(kind):
        return [None if cell is None else Digits(f"{cell:f}") for cell in array.to_pylist()]
    elif pa.types.is_struct(kind) and kind.num_fields:
        inner = _records(pa.RecordBatch.from_arrays(array.flatten(), [f.name for f in kind]))
        filled = pc.is_valid(array).to_pylist()
        return [cell if valid else None for cell, valid in zip(inner, filled, strict=True)]
    try:
        if getattr(kind, "unit", None) == "ns":
            # Otherwise the cells' type would depend on whether pandas is installed.
            array = array.cast(_in_microseconds(kind))
        return list(array.to_pylist())
    except (ValueError, OverflowError):
        # Python has no nanoseconds, and no years past 9999.
        return list(array.cast(_times_as_text(kind)).to_pylist())


def _in_microseconds(kind: Any) -> Any:
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _times_as_text(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_times_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_times_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind
