"""Holds a Parquet file to the limits without unpacking it.

A value stored once may stand for every row, so a tiny file can hold more than any memory. Arrow
also unpacks a page whole, at a size that it does not tell, so that is read from the page's header.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsieve.arrays import Ints
from labelsieve.files.cells import quoted
from labelsieve.files.limits import check_memory_size, past_limit
from labelsieve.settings import Limits

_BATCH_BYTES = 32 << 20
_MOST_BATCH_ROWS = 8_192
_BYTES_PER_VALUE = 4
_PAGE_OVERHEAD = 1 << 16

# The footer and the page headers are in Thrift's compact protocol, which numbers fields and types.
_ROW_GROUPS, _COLUMNS, _CHUNK = 4, 1, 3
_CHUNK_VALUES, _CHUNK_PACKED, _DATA_OFFSET, _DICTIONARY_OFFSET = 5, 7, 9, 11
_PAGE_UNPACKED, _PAGE_PACKED, _DATA_PAGES, _PAGE_VALUES = 2, 3, (5, 8), 1
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_USUAL_RATIO = 20
"""Real text packs to a third or a tenth of its size."""


def rows_per_batch(open_file: Callable[..., Any], metadata: Any, limits: Limits) -> int:
    """Refuses a file past a limit, and gives how many of its rows can be held at once."""
    if metadata.num_rows > limits.max_rows:
        raise past_limit(limits, "max_rows")
    if metadata.num_columns > limits.max_columns:
        raise past_limit(limits, "max_columns")
    leaves = [metadata.schema.column(n) for n in range(metadata.num_columns)]
    heaviest = _check_footer(open_file, metadata, leaves, limits)
    byte_columns = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    total = 0
    longest: dict[str, int] = {}
    with open_file(read_dictionary=byte_columns) as file:
        for batch in file.iter_batches(_rows_within_budget(heaviest), use_threads=False):
            for name, array in zip(batch.schema.names, batch.columns, strict=True):
                sizes = _sizes(array, name, limits)
                total += int(sizes.sum())
                longest[name] = max(longest.get(name, 0), int(sizes.max(initial=0)))
            if total > limits.max_unpacked_bytes:
                raise past_limit(limits, "max_unpacked_bytes")
    return _rows_within_budget(sum(longest.values()) + 50 * len(leaves))


def _rows_within_budget(row_bytes: int) -> int:
    return max(1, min(_BATCH_BYTES // max(row_bytes, 1), _MOST_BATCH_ROWS))


def _check_footer(
    open_file: Callable[..., Any], metadata: Any, leaves: list[Any], limits: Limits
) -> int:
    """Gives the mean size of a row in the group where that is largest."""
    groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
    fixed = sum(max(leaf.length, 0) for leaf in leaves)
    sizes = [max(group.total_byte_size, group.num_rows * fixed) for group in groups]
    if sum(sizes) > limits.max_unpacked_bytes:
        raise past_limit(limits, "max_unpacked_bytes")
    for group, size in zip(groups, sizes, strict=True):
        if size > (2 * group.num_rows * limits.max_cell_bytes + _PAGE_OVERHEAD) * len(leaves):
            raise past_limit(limits, "max_cell_bytes")
    if lists := [n for n, leaf in enumerate(leaves) if leaf.max_repetition_level]:
        # Asked about a damaged chunk, Arrow aborts the process. A scan raises instead.
        with open_file() as file:
            file.reader.scan_contents(lists)
        for at, group in enumerate(groups):
            items = [group.column(n).num_values * max(leaves[n].length, 1) for n in lists]
            if max(items) > group.num_rows * limits.max_cell_bytes:
                raise past_limit(limits, "max_cell_bytes")
            sizes[at] += sum(items) * _BYTES_PER_VALUE
    if sum(sizes) > limits.max_unpacked_bytes:
        raise past_limit(limits, "max_unpacked_bytes")
    means = (size // max(group.num_rows, 1) for group, size in zip(groups, sizes, strict=True))
    return max(means, default=0)


def _sizes(array: Any, name: str, limits: Limits) -> Ints:
    """The bytes of each cell. Each field of a struct is a cell of its own."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _sizes(array.storage, name, limits)
    if pa.types.is_struct(kind):
        fields = (_sizes(inner, name, limits) for inner in array.flatten())
        return sum(fields, np.zeros(len(array), np.int64))
    if pa.types.is_map(kind):
        return _sizes(array.cast(pa.list_(kind.field(0))), name, limits)
    if pa.types.is_nested(kind):
        inner = _sizes(pc.list_flatten(array), name, limits)
        ends = np.cumsum(_numbers(pc.list_value_length(array)))
        sizes = np.diff(np.concatenate([[0], np.cumsum(inner + _BYTES_PER_VALUE)])[ends], prepend=0)
    else:
        sizes = _numbers(_lengths(array))
    if sizes.max(initial=0) > limits.max_cell_bytes:
        raise past_limit(limits, "max_cell_bytes", f"The column {quoted(name)}")
    return sizes


def _lengths(array: Any) -> Any:
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        # The dictionary grows with each batch, and is measured only where it is used.
        used = pc.unique(array.indices)
        return _lengths(array.dictionary.take(used)).take(pc.index_in(array.indices, used))
    if pa.types.is_dictionary(array.type):
        return _lengths(array.dictionary).take(array.indices)
    if pa.types.is_primitive(array.type) or pa.types.is_decimal(array.type):
        return pa.repeat(1, len(array))
    return pc.binary_length(array.cast(pa.large_binary()))


def _numbers(array: Any) -> Ints:
    return np.asarray(array.fill_null(0), dtype=np.int64)


def check_pages(path: Path, limits: Limits) -> None:
    """One page of each column is held at once, and the different values of one row group."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        try:
            for group in _thrift_struct(file)[_ROW_GROUPS]:
                chunks = [_page_sizes(file, column[_CHUNK]) for column in group[_COLUMNS]]
                largest = sum(max(pages, default=0) for pages in chunks)
                unusual = sum(map(sum, chunks)) - _USUAL_RATIO * size
                check_memory_size(max(largest, unusual), limits, "A row group")
        except (LookupError, TypeError, RecursionError):
            raise ValueError("A page or the footer cannot be read.") from None


def _page_sizes(file: BinaryIO, chunk: dict[int, Any]) -> list[int]:
    offsets = (chunk.get(_DICTIONARY_OFFSET), chunk[_DATA_OFFSET])
    at = min(filter(None, offsets), default=0)
    end, values, sizes = at + chunk[_CHUNK_PACKED], chunk[_CHUNK_VALUES], []
    while at < end and values > 0:
        file.seek(at)
        header = _thrift_struct(file)
        if min(header[_PAGE_UNPACKED], header[_PAGE_PACKED]) < 0:
            raise ValueError("A page has a size below zero.")
        sizes.append(header[_PAGE_UNPACKED])
        values -= sum(header[kind][_PAGE_VALUES] for kind in _DATA_PAGES if kind in header)
        at = file.tell() + header[_PAGE_PACKED]
    return sizes


def _thrift_struct(file: BinaryIO) -> dict[int, Any]:
    fields, number = {}, 0
    while byte := file.read(1)[0]:
        step, kind = divmod(byte, 16)
        number = number + step if step else _thrift_value(file, _I16)
        if kind not in (_TRUE, _FALSE):  # Such a field has no bytes of its own.
            fields[number] = _thrift_value(file, kind)
    return fields


def _thrift_value(file: BinaryIO, kind: int) -> Any:
    """Gives integers, lists and structs, and passes over the rest."""
    if kind in (_I16, _I32, _I64):
        zigzag = _thrift_varint(file)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _thrift_struct(file)
    if kind in (_LIST, _SET):
        length, inner = divmod(file.read(1)[0], 16)
        return [
            _thrift_value(file, inner)
            for _ in range(_thrift_varint(file) if length == 15 else length)
        ]
    if kind == _BINARY:
        file.seek(_thrift_varint(file), os.SEEK_CUR)
    elif kind not in (_TRUE, _FALSE, _BYTE, _DOUBLE) or not file.read(8 if kind == _DOUBLE else 1):
        raise ValueError("A field is cut short or of an unknown type.")
    return None


def _thrift_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        more, bits = divmod(file.read(1)[0], 128)
        number |= bits << shift
        if not more:
            return number
    raise ValueError("A number never ends.")
