"""Cleans Parquet into Parquet. Untouched cells never leave Arrow, so every type survives."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Digits, text_of
from labelsieve.files.conventions.base import Changes
from labelsieve.files.export.edits import Editor
from labelsieve.files.mapping.vocabulary import OWN_COLUMNS
from labelsieve.files.readers.parquet import ParquetReader
from labelsieve.files.writers.parquet import TypeInference, arrow_array
from labelsieve.files.writers.streams import BatchSpool, spooled

_TYPES = {
    "sieve_p_wrong": pa.float64(),
    "sieve_flagged": pa.bool_(),
    "sieve_source": pa.string(),
    "sieve_issues": pa.string(),
}
"""The other added columns hold labels."""

Change = tuple[int, Changes, tuple[Cell, ...]]
"""A row's number, its new cells, and its added cells."""


@dataclass
class _Target:
    """A column that gets new cells."""

    column: int
    path: list[str]
    types: TypeInference
    """Settles the type of a column that is empty so far."""
    places: int = 0
    """The most decimal places of any new score."""

    def add(self, cell: Cell, inferred: bool) -> None:
        if inferred:
            self.types.add(cell)
        if isinstance(cell, float | Digits):
            fraction = f"{Decimal(text_of(cell)):f}".partition(".")[2]
            self.places = max(self.places, len(fraction.rstrip("0")))


def edited_parquet(editor: Editor) -> Iterator[bytes]:
    return spooled(lambda file: _write(file, editor))


def _write(file: IO[bytes], editor: Editor) -> None:
    reader = editor.table.reader
    assert isinstance(reader, ParquetReader)
    with reader.open() as source, tempfile.TemporaryFile() as scratch:
        spool = BatchSpool(scratch)
        build = _TableBuilder(*_spool_changes(editor, spool))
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


def _spool_changes(editor: Editor, spool: BatchSpool) -> tuple[list[_Target], dict[str, Any]]:
    """The columns that may change, and the types of the added ones."""
    paths, labels = editor.table.reader.layout.paths, TypeInference()
    own_label = [n for n in range(len(paths)) if n == editor.column]
    targets = {n: _Target(n, paths[n], labels) for n in own_label}
    holding_labels = [at for at, name in enumerate(editor.added) if name not in _TYPES]
    size = editor.table.reader.layout.batch_rows
    for _, edits in groupby(editor.edits(), key=lambda edit: edit.row // size):
        changes = [(edit.row, edit.changes, edit.added) for edit in edits]
        for _, cells, added in changes:
            for at in holding_labels:
                labels.add(added[at])
            for n, cell in cells.items():
                if n not in targets:
                    targets[n] = _Target(n, paths[n], TypeInference())
                targets[n].add(cell, inferred=n not in own_label)
        spool.add(changes)
    kind = labels.arrow_type()
    return list(targets.values()), {name: _TYPES.get(name, kind) for name in editor.added}


class _TableBuilder:
    def __init__(self, targets: list[_Target], added_types: dict[str, Any]) -> None:
        self._targets = targets
        self._added_types = added_types

    def table(self, rows: Any, changes: Sequence[Change]) -> Any:
        rows = rows.drop_columns([name for name in rows.column_names if name in OWN_COLUMNS])
        for target in self._targets:
            at = rows.schema.get_field_index(target.path[0])
            new = {n: c[1][target.column] for n, c in enumerate(changes) if target.column in c[1]}
            array = rows.column(at).combine_chunks()
            column = self._relabelled(array, target.path[1:], target, new)
            rows = rows.set_column(at, rows.field(at).with_type(column.type), column)
        for at, (name, kind) in enumerate(self._added_types.items()):
            rows = rows.append_column(name, arrow_array([c[2][at] for c in changes], kind))
        return rows

    def _relabelled(
        self, array: Any, path: list[str], target: _Target, labels: dict[int, Cell]
    ) -> Any:
        changed = np.isin(np.arange(len(array)), list(labels))
        if path:
            fields, inner = list(array.type), [array.field(f.name) for f in array.type]
            at = array.type.get_field_index(path[0])
            inner[at] = self._relabelled(inner[at], path[1:], target, labels)
            fields[at] = fields[at].with_type(inner[at].type)
            empty = pa.array(np.asarray(array.is_null()) & ~changed)
            return pa.StructArray.from_arrays(inner, fields=fields, mask=empty)
        if pa.types.is_null(array.type):
            array = array.cast(target.types.arrow_type())
        elif pa.types.is_string_view(array.type):
            array = array.cast(pa.string())
        elif _too_coarse(array.type, target.places):
            array = array.cast(pa.string()).cast(pa.float64())
        if not changed.any():
            return array
        new = _as_type(list(labels.values()), array.type)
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
