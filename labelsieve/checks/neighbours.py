"""Finds the rows that are most like each row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.models.algebra import Algebra
from labelsieve.models.runtime import Reporter

Vectors = Callable[[Ints], Matrix]
"""Gives a unit vector for each of some rows. All of them at once might not fit in memory."""

ROWS_AT_ONCE = 256
_ROWS_PER_REPORT = 4096


@dataclass(frozen=True)
class Neighbours:
    """Each array is rows × neighbours, nearest first. No row is its own neighbour."""

    rows: Ints
    """Padded with -1."""
    likeness: Matrix
    """Cosines, padded with NaN."""


def find_neighbours(
    vectors: Vectors,
    rows: Ints,
    among: Ints,
    count: int,
    algebra: Algebra,
    report: Reporter | None = None,
) -> Neighbours:
    found = Neighbours(
        np.full((len(rows), count), -1), np.full((len(rows), count), np.nan, np.float32)
    )
    if len(among) < 2:
        return found
    width, indexed = min(count + 1, len(among)), vectors(among)
    on_device = algebra.put(indexed)

    def fill(start: int) -> None:
        part = slice(start, start + ROWS_AT_ONCE)
        queries = vectors(rows[part])
        places = algebra.largest(algebra.put(queries) @ on_device.T, width)
        itself = among[places] == rows[part, None]
        places = np.take_along_axis(places, np.argsort(itself, kind="stable")[:, :-1], axis=1)
        found.rows[part, : width - 1] = among[places]
        found.likeness[part, : width - 1] = np.einsum("rw,rnw->rn", queries, indexed[places])

    for start in range(0, len(rows), _ROWS_PER_REPORT):
        stop = min(start + _ROWS_PER_REPORT, len(rows))
        algebra.each(fill, range(start, stop, ROWS_AT_ONCE))
        if report:
            report.progress("finding similar rows", stop, len(rows))
    return found
