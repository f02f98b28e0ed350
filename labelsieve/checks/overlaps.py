"""Classes that are really one: a model finds their rows, but cannot tell the two apart."""

from collections.abc import Iterator

import numpy as np

from labelsieve.arrays import Matrix
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.checks.rows import Rows
from labelsieve.schemas.issues import Overlap


def find_overlaps(rows: Rows) -> Iterator[Overlap]:
    examples = rows.examples
    if rows.predictions is None or len(examples.classes) < 3:
        return
    predicted = rows.predictions[rows.reference]
    has = examples.kind.targets(examples.labels[rows.reference]) > 0
    sizes = has.sum(axis=0)
    centred = predicted - predicted.mean(axis=0)
    # Row a, column b: how much more than usual the rows of class a are taken for b.
    pull = has.T.astype(np.float32) @ centred / sizes.clip(1)[:, None]
    np.fill_diagonal(pull, -np.inf)
    pairs = {tuple(sorted(pair)) for pair in enumerate(pull.argmax(axis=1).tolist())}
    for a, b in sorted(pairs):
        if (
            min(sizes[a], sizes[b]) < PARAMETERS.min_overlap_rows
            or min(pull[a, b], pull[b, a]) <= 0
        ):
            continue
        lead = predicted[:, a] - predicted[:, b]
        told = _area_under_curve(lead[has[:, a] & ~has[:, b]], lead[has[:, b] & ~has[:, a]])
        if (score := min(1, 2 * (1 - told))) >= PARAMETERS.min_overlap:
            names = [examples.classes[a], examples.classes[b]]
            yield Overlap(classes=names, score=score, rows=[int(sizes[a]), int(sizes[b])])


def _area_under_curve(higher: Matrix, lower: Matrix) -> float:
    """The chance that one of `higher` exceeds one of `lower`. A tie counts as half."""
    if not (len(higher) and len(lower)):
        return 0.5
    lower = np.sort(lower)
    below = np.searchsorted(lower, higher, "left") + np.searchsorted(lower, higher, "right")
    return float(below.mean() / (2 * len(lower)))
