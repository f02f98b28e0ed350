"""Finds the rows that are most like each row.

A small dataset is searched in full. A large one is cut into cells by k-means, and a row searches a
fixed number of cells (an inverted file: Sivic and Zisserman 2003). Because all rows ask at once,
that is a few large matrix products, and quicker than a library's index, which serves them singly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Ints, Matrix
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.models.algebra import Algebra
from labelsieve.models.embedding import unit
from labelsieve.models.runtime import Reporter

Vectors = Callable[[Ints], Matrix]
"""Gives a unit vector for each of some rows. All of them at once might not fit in memory."""

ROWS_AT_ONCE = 256
_ROWS_PER_SEARCH = 16_384
_TRAINING_ROWS_PER_CELL = 30
_TRAINING_ROUNDS = 5
_MAX_CELL_RATIO = 10
"""Only rows that the encoder cannot tell apart make a cell this large. Some stand for the rest."""


@dataclass(frozen=True)
class Neighbours:
    """Each array is rows × neighbours, nearest first. No row is its own neighbour."""

    rows: Ints
    """Padded with -1."""
    likeness: Matrix
    """Cosines, padded with -1."""


def find_neighbours(
    vectors: Vectors,
    rows: Ints,
    among: Ints,
    count: int,
    algebra: Algebra,
    report: Reporter | None = None,
) -> Neighbours:
    found = Neighbours(np.full((len(rows), count), -1), -np.ones((len(rows), count), np.float32))
    if len(among) < 2:
        return found
    large = len(among) > PARAMETERS.max_rows_searched_in_full
    report = report or Reporter()
    index = _Cells(vectors, among, algebra, report) if large else _Whole(vectors, among, algebra)
    width = min(count + 1, len(among))
    for start in range(0, len(rows), _ROWS_PER_SEARCH):
        part = slice(start, start + _ROWS_PER_SEARCH)
        near, likeness = index.search(vectors(rows[part]), width)
        others = np.argsort(near == rows[part, None], kind="stable")[:, :-1]
        found.rows[part, : width - 1] = np.take_along_axis(near, others, axis=1)
        found.likeness[part, : width - 1] = np.take_along_axis(likeness, others, axis=1)
        report.progress("finding similar rows", start + len(near), len(rows))
    return found


def in_parts(count: int, size: int = ROWS_AT_ONCE) -> list[Ints]:
    return np.split(np.arange(count), range(size, count, size))


def _nearest(queries: Matrix, marks: Matrix, count: int, algebra: Algebra) -> Ints:
    on_device = algebra.put(marks)

    def search(part: Ints) -> Ints:
        return algebra.largest(algebra.put(queries[part]) @ on_device.T, count)

    return np.vstack(algebra.each(search, in_parts(len(queries))))


class _Whole:
    def __init__(self, vectors: Vectors, among: Ints, algebra: Algebra) -> None:
        self._vectors, self._among, self._algebra = vectors(among), among, algebra

    def search(self, queries: Matrix, count: int) -> tuple[Ints, Matrix]:
        places = _nearest(queries, self._vectors, count, self._algebra)
        likeness = [np.einsum("rw,rw->r", queries, self._vectors[each]) for each in places.T]
        return self._among[places], np.column_stack(likeness)


class _Cells:
    """Millions of rows take long to sort into cells, and a silent job is taken for stalled."""

    def __init__(self, vectors: Vectors, among: Ints, algebra: Algebra, report: Reporter) -> None:
        self._algebra, count = algebra, len(among) // PARAMETERS.cell_rows
        sample = np.random.default_rng(0).permutation(among)[: _TRAINING_ROWS_PER_CELL * count]
        trained = _TRAINING_ROUNDS * len(sample)

        def report_rows(done: int) -> None:
            report.progress("grouping similar rows", done, trained + len(among))

        self._centres = _k_means(vectors(sample), count, algebra, report_rows)

        # A byte to a number, as the embeddings themselves are kept.
        self._bytes = np.empty((len(among), self._centres.shape[1]), np.int8)
        self._among, cells = among, np.empty(len(among), np.int64)
        for part in in_parts(len(among), _ROWS_PER_SEARCH):
            some = vectors(among[part])
            cells[part] = _nearest(some, self._centres, 1, algebra)[:, 0]
            self._bytes[part] = np.rint(127 * some / np.abs(some).max(axis=1)[:, None].clip(1e-9))
            report_rows(trained + int(part[-1]) + 1)
        most = _MAX_CELL_RATIO * PARAMETERS.cell_rows
        self._members = [members[:most] for members in _places_by_value(cells, count)]

    def search(self, queries: Matrix, count: int) -> tuple[Ints, Matrix]:
        searched = PARAMETERS.cells_searched
        cells = _nearest(queries, self._centres, searched, self._algebra).ravel()
        # A line for each row and cell that it searches.
        near = np.full((len(cells), count), -1, np.int32)
        likeness = np.full((len(cells), count), -1, np.float32)

        def search_cell(work: tuple[Ints, Ints]) -> None:
            members, asking = work
            if not (width := min(count, len(members))):
                return
            marks = unit(self._bytes[members].astype(np.float32))
            for part in in_parts(len(asking), 8 * ROWS_AT_ONCE):
                rows = asking[part] // searched
                alike = queries[rows] @ marks.T
                # Choosing is slow, and most cells have nothing to beat what the nearest one gave.
                hopeful = alike.max(axis=1) >= to_beat[rows]
                lines, alike = asking[part][hopeful], alike[hopeful]
                best = np.argpartition(alike, -width)[:, -width:]
                near[lines, :width] = self._among[members[best]]
                likeness[lines, :width] = np.take_along_axis(alike, best, axis=1)

        nearest = np.arange(len(cells)) % searched == 0
        for lines in (np.flatnonzero(nearest), np.flatnonzero(~nearest)):
            to_beat = likeness[nearest].min(axis=1)
            asking = [lines[each] for each in _places_by_value(cells[lines], len(self._members))]
            self._algebra.each(search_cell, zip(self._members, asking, strict=True))
        found, alike = near.reshape(len(queries), -1), likeness.reshape(len(queries), -1)
        best = np.argsort(-alike)[:, :count]
        rows = np.take_along_axis(found, best, axis=1).astype(np.int64)
        return rows, np.take_along_axis(alike, best, axis=1)


def _k_means(points: Matrix, count: int, algebra: Algebra, report: Callable[[int], None]) -> Matrix:
    """`report` hears how many points have been placed, over all rounds."""
    centres = points[:count]
    for rounds in range(1, _TRAINING_ROUNDS + 1):
        cells = _nearest(points, centres, 1, algebra)[:, 0]
        members = (np.ones(len(cells), np.float32), (cells, np.arange(len(cells))))
        centres = unit(csr_array(members, shape=(count, len(cells))) @ points)
        report(rounds * len(points))
    return centres


def _places_by_value(values: Ints, count: int) -> list[Ints]:
    ends = np.bincount(values, minlength=count).cumsum()
    return np.split(np.argsort(values, kind="stable"), ends[:-1])
