"""Which rows a verdict's models train on, and which they are tested on."""

import heapq
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Bools, Ints
from labelsieve.errors import InputError
from labelsieve.schemas.examples import MIN_USABLE_ROWS

_FEWEST_FOLDS = 5
FEWEST_TEST_ROWS = 8


@dataclass(frozen=True)
class Split:
    training: Ints
    test: Ints


def held_out(family: Ints, testable: Bools, count: int, seed: int) -> list[Split]:
    """`count` splits with no test row in common. Each holds out a fifth of the rows, or less."""
    fold = _folds(family, max(count, _FEWEST_FOLDS), seed)
    splits = [
        Split(np.flatnonzero(fold != number), np.flatnonzero((fold == number) & testable))
        for number in range(count)
    ]
    tested = np.concatenate([split.test for split in splits])
    too_few = min(len(split.training) for split in splits) < MIN_USABLE_ROWS
    if too_few or len(np.unique(family[tested])) < 2 or len(tested) < FEWEST_TEST_ROWS:
        raise InputError(
            "needs_test_set",
            "Too few rows can be held out without splitting a group or the copies of a text. "
            "Give the verdict a test set.",
        )
    return [split for split in splits if len(split.test)]


def _folds(family: Ints, count: int, seed: int) -> Ints:
    """Deals whole families in random order, each to the fold that has the fewest rows so far."""
    sizes = np.bincount(family)
    fold_of = np.zeros(len(sizes), np.int64)
    smallest = [(0, fold) for fold in range(count)]
    for each in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        rows, fold = smallest[0]
        fold_of[each] = fold
        heapq.heapreplace(smallest, (rows + int(sizes[each]), fold))
    return fold_of[family]
