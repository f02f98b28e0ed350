"""Classes that are really one: a model finds their rows, but cannot tell the two apart."""

from collections.abc import Iterator

import numpy as np

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.checks.rows import Rows
from labelsieve.schemas.issues import Overlap

_MIN_FOUND = 0.7
"""The area under the curve with which the two together must be told from the other classes."""


def find_overlaps(rows: Rows) -> Iterator[Overlap]:
    examples = rows.examples
    if rows.predictions is None or len(examples.classes) < 3 or not len(rows.reference):
        return
    predicted = rows.predictions[rows.reference]
    has = examples.kind.targets(examples.labels[rows.reference]) > 0
    sizes = examples.kind.targets(examples.labels[~rows.held_out]).sum(axis=0, dtype=np.int64)
    # Row a, column b: how much more than usual the rows of class a are taken for b.
    pull = has.T.astype(np.float32) @ (predicted - predicted.mean(axis=0))
    np.fill_diagonal(pull, -np.inf)
    for pair in np.unique(np.sort(list(enumerate(pull.argmax(axis=1)))), axis=0):
        score = _overlap(predicted[:, pair], has[:, pair])
        if score and not _raters_tell_apart(rows, pair):
            names = [examples.classes[each] for each in pair]
            yield Overlap(classes=names, score=round(score, 3), rows=sizes[pair].tolist())


def _raters_tell_apart(rows: Rows, pair: Ints) -> bool:
    """Raters who agree on which of the two an item has show that they are two."""
    examples, ratings = rows.examples, rows.examples.ratings
    if ratings is None:
        return False
    has = examples.kind.targets(ratings.labels)[:, pair] * ~rows.held_out[ratings.items, None]
    first, second = (np.bincount(ratings.items, each) for each in (has > has[:, ::-1]).T)
    compared = ((first + second) * (first + second - 1)).sum()
    return bool(2 * (first * second).sum() < PARAMETERS.min_rater_confusion * compared)


def _overlap(predicted: Matrix, has: Bools) -> float:
    """Each array has a column for each of the two classes. 0 if they are not worth listing."""
    either, both = has[:, 0] | has[:, 1], has[:, 0] & has[:, 1]
    if both.sum() >= max(PARAMETERS.min_overlap_rows, PARAMETERS.full_overlap * either.sum()):
        return float(both.sum() / either.sum())  # Rows that have the one have the other.
    first, second = (has & ~both[:, None]).T
    if min(first.sum(), second.sum()) < PARAMETERS.min_overlap_rows or either.all():
        return 0
    total, lead = predicted.sum(axis=1), predicted[:, 0] - predicted[:, 1]
    found = _area_under_curve(total[either], total[~either])
    if found < _MIN_FOUND:
        return 0
    score = 1 - (_area_under_curve(lead[first], lead[second]) - 0.5) / (found - 0.5)
    error = np.sqrt((1 / first.sum() + 1 / second.sum()) / 12) / (found - 0.5)
    likely = score >= max(PARAMETERS.min_overlap, PARAMETERS.full_overlap - 2 * error)
    return min(score, 1) if likely else 0


def _area_under_curve(higher: Matrix, lower: Matrix) -> float:
    """The chance that one of `higher` exceeds one of `lower`. A tie counts as half."""
    lower = np.sort(lower)
    below = np.searchsorted(lower, higher, "left") + np.searchsorted(lower, higher, "right")
    return float(below.mean() / (2 * len(lower)))
