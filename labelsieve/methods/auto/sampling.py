"""Which rows are left out together, and which rows the models learn from."""

from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.methods.fine_tuning.holdout import families
from labelsieve.schemas.examples import Examples, Texts

_MOST_ROWS = 30_000
"""More rows add little to a model of this size. The rest are scored without being learnt from."""
_MOST_CELLS = 30_000_000
"""Rows × classes."""
_MOST_COPIES = 5
"""A text that is repeated a thousand times must not outvote a thousand others."""


@dataclass(frozen=True)
class Plan:
    copies: Ints
    """Rows with the same text share a number."""
    folds: Ints
    """A row is scored by models that learnt from the other folds alone."""
    sample: Ints
    """The rows to learn from. Each has a given or a verified label."""


def plan(examples: Examples, seed: int) -> Plan:
    random = np.random.default_rng(seed)
    copies = _number_copies(examples.texts)
    # A small dataset can afford more folds, and misses the rows of one more.
    count = 21 if len(examples) < 2000 else 9
    folds = _deal(examples, families(examples.texts, examples.groups), count, random)
    return Plan(copies, folds, _sample(examples, copies, random))


def _number_copies(texts: Texts) -> Ints:
    """Case and spacing make no difference."""
    numbers: dict[int, int] = {}
    keys = (hash(tuple(" ".join(text.casefold().split()) for text in row)) for row in texts)
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def places(keys: Ints) -> Ints:
    """How many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    found = np.empty(len(keys), np.int64)
    found[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return found


def _deal(examples: Examples, sets: Ints, count: int, random: np.random.Generator) -> Ints:
    """Deals the sets out in order of label, so that every fold gets its share of each."""
    labels = examples.labels[np.unique(sets, return_index=True)[1]]
    order = np.lexsort((random.random(len(labels)), labels))
    return np.argsort(order)[sets] % count


def _sample(examples: Examples, copies: Ints, random: np.random.Generator) -> Ints:
    verified = np.zeros(len(examples), bool)
    if examples.verified is not None:
        verified = ~np.isnan(examples.verified)
    rows = random.permutation(np.flatnonzero(examples.labelled | verified))
    rows = rows[(places(copies[rows]) < _MOST_COPIES) | verified[rows]]

    size = min(_MOST_ROWS, _MOST_CELLS // max(len(examples.classes), 1))
    wanted = verified[rows] & (np.cumsum(verified[rows]) <= size // 2)
    if examples.task == "class":
        # A rare class keeps enough rows to be learnt.
        classes = np.nan_to_num(examples.labels[rows], nan=-1).astype(np.int64)
        wanted |= places(classes) < min(100, size // (2 * len(examples.classes)))
    return random.permutation(rows[np.argsort(~wanted, kind="stable")[:size]])
