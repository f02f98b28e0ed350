"""The map: a place for every row, near the rows that read alike and that a model labels alike.

A bounded number of landmarks is laid out as UMAP does it (McInnes, Healy and Melville 2018):
neighbours attract each other and random pairs repel. Every other row goes beside its nearest
landmark. No row's own label has a say, so a wrong label shows as a dot of another colour.
"""

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.checks.neighbours import Vectors, find_neighbours
from labelsieve.checks.rows import Rows
from labelsieve.models.embedding import unit

Points = NDArray[np.complex64]

_LANDMARKS = 3000
_NEIGHBOURS = 10
_REPELLERS = 8
_STEPS = 200
_WIDTH = 64
_START_SIZE = 3.0
_MAX_PUSH = 4.0


def lay_out(rows: Rows) -> Floats | None:
    if rows.topics is None and rows.predictions is None:
        return None
    random, every = np.random.default_rng(0), np.arange(len(rows.examples))
    distinct = np.unique(rows.copies.groups)
    if len(distinct) < 3:
        return random.random((len(every), 2))
    landmarks = random.permutation(distinct)[:_LANDMARKS]
    describe = _describer(rows, landmarks)
    count = min(_NEIGHBOURS, len(landmarks) - 1)
    near = find_neighbours(describe, every, landmarks, count, rows.algebra, rows.report)
    place = np.zeros(len(every), np.int64)
    place[landmarks] = np.arange(len(landmarks))
    laid = _settle(describe(landmarks)[:, :2], place[near.rows[landmarks]], random)

    nearest = laid[place[near.rows]]
    reach = np.median(np.abs(nearest - nearest[:, :1]), axis=1).clip(max=0.3)
    points = nearest[:, 0] + reach * (random.normal(0, 0.5, (len(every), 2)) @ (1, 1j))
    points[landmarks] = laid
    positions = np.column_stack([points.real, points.imag])
    return np.asarray((positions - positions.min(axis=0)) / np.ptp(positions, axis=0).clip(1e-9))


def _describer(rows: Rows, landmarks: Ints) -> Vectors:
    """Topic and prediction weigh the same. The result is in principal components."""
    predictions = rows.predictions
    sources = [] if rows.topics is None else [rows.topics]
    sources += [] if predictions is None else [predictions.__getitem__]
    parts = [source(landmarks).astype(np.float64) for source in sources]
    mean = np.hstack([part.mean(axis=0) for part in parts])
    spread = np.hstack([np.full(part.shape[1], np.sqrt(part.var(axis=0).sum())) for part in parts])
    spread[spread == 0] = 1
    scaled = (np.hstack(parts) - mean) / spread
    axes = np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, :_WIDTH] / spread[:, None]
    centre, axes = mean.astype(np.float32), axes.astype(np.float32)

    def describe(some: Ints) -> Matrix:
        components = (np.hstack([source(some) for source in sources]) - centre) @ axes
        # The constant keeps a row's distance from the centre, which one score would else lose.
        return unit(np.hstack([components, np.ones((len(some), 1), np.float32)]))

    return describe


def _settle(start: Matrix, neighbours: Ints, random: np.random.Generator) -> Points:
    """Points are complex numbers, which makes each step a few operations on flat arrays."""
    count = len(start)
    start = _START_SIZE * start / start.std(axis=0).clip(1e-9) + random.normal(0, 0.01, start.shape)
    points: Points = (start @ (1, 1j)).astype(np.complex64)
    ends = neighbours.T.copy()
    for rate in np.linspace(1, 0.02, _STEPS, dtype=np.float32):
        gaps = points[ends] - points
        pulls = gaps * (1 / (1 + gaps.real**2 + gaps.imag**2))
        moves = pulls.sum(axis=0)
        np.subtract.at(moves, ends.ravel(), pulls.ravel())
        gaps = points - points[random.integers(count, size=(_REPELLERS, count))]
        squares = gaps.real**2 + gaps.imag**2
        moves += (gaps * (_MAX_PUSH / ((0.05 + squares) * (1 + squares)))).sum(axis=0)
        points += 0.25 * rate * moves
    return points
