"""Cleans Parquet into Parquet. Untouched cells never leave Arrow, so every type survives."""

import tempfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Digits, text_of
from labelsieve.files.export.edits import Editor
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS
from labelsieve.files.readers.parquet import ParquetReader
from labelsieve.files.writers.parquet import TypeInference, arrow_array
from labelsieve.files.writers.streams import BatchSpool, spooled

Change = tuple[int, Cell, tuple[Cell, ...]]
"""A row's number, its new label or None, and its added cells."""


def edited_parquet(editor: Editor) -> Iterator[bytes]:
    return spooled(lambda file: _write(file, editor))


def _write(file: IO[bytes], editor: Editor) -> None:
    reader = editor.table.reader
    assert isinstance(reader, ParquetReader)
    path = [] if editor.column is None else reader.layout.paths[editor.column]
    with reader.open() as source, tempfile.TemporaryFile() as scratch:
        spool = BatchSpool(scratch)
        build = _TableBuilder(path, *_spool_changes(editor, spool))
        schema = build.table(source.schema_arrow.empty_table(), []).schema
        with pq.ParquetWriter(file, schema) as writer:
            batches, end = reader.batches(), 0
            for changes in spool:
                while changes:
                    while changes[0][0] >= end:
                        batch = next(batches)
                        end += batch.num_rows
                    now = [change for change in changes if change[0] < end]
                    rows = _take(batch, [change[0] - end + batch.num_rows for change in now])
                    writer.write_table(build.table(rows, now))
                    changes = changes[len(now) :]


def _take(batch: Any, rows: list[int]) -> Any:
    """Slices work for every type, which Arrow's own `take` does not."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    return pa.Table.from_batches([batch.slice(run[0], len(run)) for run in runs]).combine_chunks()


def _spool_changes(editor: Editor, spool: BatchSpool) -> tuple[list[Any], int]:
    """The types of the added columns, and the most decimal places of any new score."""
    labels, places = TypeInference(), 0
    size = editor.table.reader.layout.batch_rows
    for _, edits in groupby(editor.edits(), key=lambda edit: edit.row // size):
        changes = [(edit.row, edit.label, edit.added) for edit in edits]
        for _, label, (given, suggested, *_) in changes:
            labels.add(given)
            labels.add(suggested)
            if isinstance(label, float | Digits):
                places = max(
                    places, len(f"{Decimal(text_of(label)):f}".partition(".")[2].rstrip("0"))
                )
        spool.add(changes)
    kind = labels.arrow_type()
    return [kind, kind, pa.float64(), pa.bool_(), pa.string()], places


class _TableBuilder:
    def __init__(self, label_path: list[str], added_types: list[Any], places: int) -> None:
        self._path = label_path
        self._added_types = added_types
        self._places = places

    def table(self, rows: Any, changes: Sequence[Change]) -> Any:
        rows = rows.drop_columns([name for name in rows.column_names if name in ADDED_COLUMNS])
        if self._path:
            at = rows.schema.get_field_index(self._path[0])
            labels = [label for _, label, _ in changes]
            column = self._relabelled(rows.column(at).combine_chunks(), self._path[1:], labels)
            rows = rows.set_column(at, rows.field(at).with_type(column.type), column)
        for at, (name, kind) in enumerate(zip(ADDED_COLUMNS, self._added_types, strict=True)):
            rows = rows.append_column(name, arrow_array([c[2][at] for c in changes], kind))
        return rows

    def _relabelled(self, array: Any, path: list[str], labels: list[Cell]) -> Any:
        changed = np.array([label is not None for label in labels], dtype=bool)
        if path:
            fields, inner = list(array.type), [array.field(f.name) for f in array.type]
            at = array.type.get_field_index(path[0])
            inner[at] = self._relabelled(inner[at], path[1:], labels)
            fields[at] = fields[at].with_type(inner[at].type)
            empty = pa.array(np.asarray(array.is_null()) & ~changed)
            return pa.StructArray.from_arrays(inner, fields=fields, mask=empty)
        if pa.types.is_null(array.type):
            array = array.cast(self._added_types[0])
        elif pa.types.is_string_view(array.type):
            array = array.cast(pa.string())
        elif _too_coarse(array.type, self._places):
            array = array.cast(pa.string()).cast(pa.float64())
        if not changed.any():
            return array
        new = _as_type([label for label in labels if label is not None], array.type)
        order = np.arange(len(array))
        order[changed] = len(array) + np.arange(len(new))
        return pa.concat_arrays([array, new]).take(order)


def _too_coarse(kind: Any, places: int) -> bool:
    if pa.types.is_decimal(kind):
        return bool(places > kind.scale)
    return places > 0 and pa.types.is_integer(kind)


def _as_type(labels: list[Cell], kind: Any) -> Any:
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    try:
        if pa.types.is_nested(plain):
            return pa.array(labels, plain)
        array = arrow_array(labels, pa.string()).cast(plain)
        return array.dictionary_encode().cast(kind) if plain != kind else array
    except pa.ArrowException:
        raise InputError(
            "format_cannot_hold",
            f"A new label does not fit the label column, whose type is {plain}. "
            "Ask for another format, such as csv.",
        ) from None
