"""Reads a user's embeddings from a dataset of their own, which has a row for each row."""

import numpy as np
from numpy.typing import NDArray

from labelsieve import files
from labelsieve.arrays import Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell
from labelsieve.models.embedding import unit


def read_embeddings(table: files.Table, rows: Ints) -> NDArray[np.float16]:
    """Unit vectors, shaped examples × columns × width. `rows` has each example's data row."""
    wanted, vectors = set(rows.tolist()), list[NDArray[np.float16]]()
    for row, cells in enumerate(table.cells()):
        if row in wanted:
            vectors.append(_directions(cells, row))
            if (width := vectors[-1].shape[1]) != (first := vectors[0].shape[1]):
                raise _invalid(row, f"has {width:,} numbers, and those before it {first:,}")
    return np.stack(vectors)


def _directions(cells: list[Cell], row: int) -> NDArray[np.float16]:
    try:
        numbers = np.array(cells, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(())
    if numbers.ndim != 2 or numbers.shape[1] < 2:
        raise _invalid(row, "is no list of numbers")
    if not (np.isfinite(numbers).all() and numbers.any(axis=1).all()):
        raise _invalid(row, "is all zeros, or has a number missing")
    scaled = numbers / np.abs(numbers).max(axis=1, keepdims=True)
    return unit(scaled.astype(np.float32)).astype(np.float16)


def _invalid(row: int, fault: str) -> InputError:
    return InputError(
        "invalid_embeddings",
        f"The embedding of row {row} (counting from 0) {fault}. Every text needs a vector, and all "
        "of one length.",
    )
