"""Rows that are unlike the rest, in topic and in form.

The nearest rows alone miss a batch of outliers from one source, which are near each other. So a row
is also compared with a ring of rows beyond such a batch. There the encoder's middle layer tells
most, because it keeps the form of a text: a question among news items, a review among questions.
Last, a linear discriminant learns what the farthest rows have in common, and finds more like them.
"""

from collections.abc import Iterator

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.neighbours import Vectors, in_parts
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.checks.spread import as_score, deviations

_RING_SAMPLE = 1000
_MIN_ROWS = 30
_BATCH_SAMPLE, _MIN_BATCH_SAMPLE = 10_000, 500
_FARTHEST, _TYPICAL = 0.98, 0.9
_SHRINKAGE = 0.1
_MIN_SPREAD = 0.02
"""Of cosines. Where all texts are much alike, a tiny difference makes no outlier."""
_REASON = "It is unlike the other rows, in what it is about or in how it is written."


def find_outliers(rows: Rows) -> Iterator[FoundIssue]:
    groups, neighbours = rows.copies.groups, rows.neighbours
    usual = rows.reference[np.unique(groups[rows.reference], return_index=True)[1]]
    if not (neighbours and rows.topics and rows.forms) or len(usual) < _MIN_ROWS:
        return
    # A row's copies do not vouch for it.
    nearest = groups[neighbours.rows] != groups[:, None]
    nearest &= nearest.cumsum(axis=1) <= PARAMETERS.outlier_neighbours
    sample = np.random.default_rng(0).permutation(usual)[:_BATCH_SAMPLE]
    likenesses = [
        np.mean(neighbours.likeness, axis=1, where=nearest),
        _ring_likeness(rows, rows.topics, sample[:_RING_SAMPLE]),
        _ring_likeness(rows, rows.forms, sample[:_RING_SAMPLE]),
    ]
    each = [deviations(-likeness, usual, _MIN_SPREAD) for likeness in likenesses]
    far = deviations(np.average(each, axis=0, weights=PARAMETERS.outlier_weights), usual, 0.5)
    if len(sample) >= _MIN_BATCH_SAMPLE:
        alike = sum(
            _batch_likeness(each, sample, far, groups) for each in (rows.topics, rows.forms)
        )
        far += PARAMETERS.outlier_batch_weight * deviations(np.asarray(alike), usual, 0.5)
        far = deviations(far, usual, 0.5)
    limit = PARAMETERS.outlier_deviations * (1 + PARAMETERS.outlier_doubt_rows / len(usual))
    found = (far > limit) & ~_in_small_class(rows, neighbours.rows, nearest)
    for row in np.flatnonzero(found).tolist():
        yield FoundIssue(row, "outlier", as_score(far[row], limit), _REASON)


def _ring_likeness(rows: Rows, vectors: Vectors, sample: Ints) -> Floats:
    algebra, count = rows.algebra, len(rows.examples)
    marks = algebra.put(vectors(sample))
    # The first may be the row itself.
    inner, outer = (1 + round(share * len(sample)) for share in PARAMETERS.outlier_ring)

    def measure(part: Ints) -> Floats:
        distances = np.sort(-algebra.get(algebra.put(vectors(part)) @ marks.T))
        return np.asarray(-distances[:, inner:outer].mean(axis=1), np.float64)

    return np.concatenate(algebra.each(measure, in_parts(count)))


def _batch_likeness(vectors: Vectors, sample: Ints, far: Floats, groups: Ints) -> Floats:
    """Fisher's discriminant of the farthest rows, learnt from the half that a row is not in."""
    half_of_group = np.zeros(len(far), np.int64)
    half_of_group[groups[sample[::2]]] = 1
    models = []
    for half in (sample[::2], sample[1::2]):
        points = vectors(half)
        typical = points[far[half] <= np.quantile(far[half], _TYPICAL)]
        centre, spread = typical.mean(axis=0), np.cov(typical.T)
        spread += np.eye(len(spread)) * (_SHRINKAGE * spread.diagonal().mean() + 1e-9)
        gap = points[far[half] >= np.quantile(far[half], _FARTHEST)].mean(axis=0) - centre
        weights = np.linalg.solve(spread, gap)
        weights /= np.sqrt(gap @ weights) + 1e-9
        models.append((weights, centre @ weights))
    both, offsets = (np.array(each, np.float32) for each in zip(*models, strict=True))
    scores = np.vstack([vectors(part) @ both.T - offsets for part in in_parts(len(far))])
    return np.asarray(scores[np.arange(len(far)), half_of_group[groups]], np.float64)


def _in_small_class(rows: Rows, neighbours: Ints, nearest: Bools) -> Bools:
    """Rows that lie apart from the rest, but together and under one label, are a class."""
    examples = rows.examples
    agree, shares = np.zeros((2, len(examples)))
    if examples.classes:
        labels = np.nan_to_num(examples.labels, nan=-1).astype(np.int64) + 1
        sizes = np.bincount(labels[rows.reference], minlength=labels.max() + 1)[labels]
        same = np.sum(labels[neighbours] == labels[:, None], axis=1, where=nearest)
        agree = same / (sizes - 1).clip(2, PARAMETERS.outlier_neighbours)
        shares = sizes / len(rows.reference)
    return np.asarray((agree >= 0.5) & (shares < PARAMETERS.small_class_share))
