"""Takes pandas, Polars and `datasets` tables to Parquet and back, without needing any of them."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsieve.arrays import Floats
from labelsieve.errors import InputError
from labelsieve.schemas.spec import UNNAMED_COLUMN

Rebuild = Callable[[bytes], Any]


def write_frame(frame: Any, path: Path, purpose: str = "clean") -> Rebuild:
    """Returns the function that makes the same kind of frame from a Parquet file's bytes."""
    homes = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(frame).__mro__}
    rebuild: Callable[[Any], Any]
    if "pandas.DataFrame" in homes:
        table, rebuild = _from_pandas(frame), pa.Table.to_pandas
    elif "polars.DataFrame" in homes:
        table, rebuild = frame.to_arrow(), import_module("polars").from_arrow
    elif "datasets.Dataset" in homes:
        table, rebuild = _from_dataset(frame), import_module("datasets").Dataset
    else:
        raise InputError(
            "unsupported_data",
            f"Cannot {purpose} a {type(frame).__name__}. Pass a path, a pandas or Polars "
            "DataFrame, or one split of a `datasets` dataset.",
        )
    pq.write_table(table, path)
    return lambda content: rebuild(pq.read_table(pa.BufferReader(content)))


def write_array(values: Any, path: Path, name: str) -> Path:
    """Numbers in rows, as an array, lists or a frame. Only a frame's columns have names."""
    numbers = _numbers(values)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise InputError(
            "unsupported_data",
            f"`{name}` must be names of columns, or numbers with a row for each row of the data.",
        )
    columns = numbers.reshape(len(numbers), -1).T
    unnamed = [f"{UNNAMED_COLUMN}{number}" for number in range(len(columns))]
    names = getattr(values, "columns", None)
    # pandas numbers the columns of a frame that was made from a bare array.
    names = unnamed if names is None or type(names).__name__ == "RangeIndex" else names
    pq.write_table(pa.table(list(columns), list(map(str, names))), path)
    return path


def write_embeddings(values: Any, path: Path) -> Path:
    """Rows × width, or rows × texts × width. Only directions count, and 16 bits keep them."""
    numbers = _numbers(values)
    if numbers.ndim not in (2, 3) or not numbers.size:
        raise InputError(
            "unsupported_data",
            "`embeddings` must be numbers: a vector for each row, or for each text of each row.",
        )
    columns = {}
    for place, vectors in enumerate(
        numbers.reshape(len(numbers), -1, numbers.shape[-1]).swapaxes(0, 1)
    ):
        # A row with no text may have no vector. The job refuses zeros for any other.
        vectors = np.where(np.isfinite(vectors).all(axis=1, keepdims=True), vectors, 0)
        scaled = vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-300)
        whole = np.rint(scaled * np.iinfo(np.int16).max).astype(np.int16)
        columns[f"text_{place + 1}"] = pa.FixedSizeListArray.from_arrays(
            whole.ravel(), whole.shape[1]
        )
    pq.write_table(pa.table(columns), path)
    return path


def _numbers(values: Any) -> Floats:
    """With no dimensions if they are not numbers. A frame's column may hold a list in each row."""
    try:
        array = np.asarray(values)
        return np.asarray(array.tolist() if array.dtype == object else array, float)
    except (TypeError, ValueError):
        return np.empty(())


def _from_pandas(frame: Any) -> Any:
    # As a column, an index stays with its rows when some are left out. One that only counts the
    # rows is no part of the data, and must not turn up in a saved file.
    counts = frame.index.names == [None] and list(frame.index) == list(range(len(frame)))
    try:
        return pa.Table.from_pandas(frame, preserve_index=not counts)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            "unsupported_data",
            f"This frame has no fixed column types: {error}. Give each column one type and one "
            "name, as with `.astype(str)`.",
        ) from error


def _from_dataset(dataset: Any) -> Any:
    # Sliced, not taken from `.data`, which ignores `shuffle`, `select` and `filter`.
    table = dataset.with_format("arrow")[:]
    return table.replace_schema_metadata(dataset.features.arrow_schema.metadata)
