"""Measures a Parquet file without unpacking it.

A value stored once may stand for every row, so a tiny file can hold more than any memory.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsieve.arrays import Ints
from labelsieve.files.cells import quoted
from labelsieve.files.limits import past_limit
from labelsieve.settings import Limits

_BATCH_BYTES = 32 << 20
_MOST_BATCH_ROWS = 8_192
_BYTES_PER_VALUE = 4
_PAGE_OVERHEAD = 1 << 16


def rows_per_batch(open_file: Callable[..., Any], metadata: Any, limits: Limits) -> int:
    """Refuses a file past a limit, and gives how many of its rows can be held at once."""
    if metadata.num_rows > limits.max_rows:
        raise past_limit(limits, "max_rows")
    if metadata.num_columns > limits.max_columns:
        raise past_limit(limits, "max_columns")
    leaves = [metadata.schema.column(n) for n in range(metadata.num_columns)]
    heaviest = _check_footer(open_file, metadata, leaves, limits)
    packed = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    total = 0
    longest: dict[str, int] = {}
    with open_file(read_dictionary=packed) as file:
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
