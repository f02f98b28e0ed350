"""Krippendorff's alpha: 1 - the disagreement within items / that between any two of the votes.

Disagreement is the share of pairs that differ for classes (nominal), and the mean squared
difference for scores (interval). An item with one vote has no pairs, and is left out. See
Krippendorff (2011), "Computing Krippendorff's alpha-reliability".
"""

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Ints


def alpha(items: Ints, votes: csr_array) -> float | None:
    """`votes` has a row for each: its one-hot class, or its score. None if no two could differ."""
    sizes = np.bincount(items)
    paired = np.flatnonzero(sizes[items] > 1)
    if not len(paired):
        return None
    items, votes = items[paired], votes[paired].astype(np.float64)
    members = csr_array((np.ones(len(items)), (items, np.arange(len(items)))))
    sizes, squares = members.sum(axis=1), votes.power(2).sum(axis=1)
    within = sizes * (members @ squares) - (members @ votes).power(2).sum(axis=1)
    between = len(items) * squares.sum() - (votes.sum(axis=0) ** 2).sum()
    if between <= 1e-9 * len(items) * squares.sum():
        return None
    return float(1 - (within / (sizes - 1).clip(1)).sum() * (len(items) - 1) / between)
