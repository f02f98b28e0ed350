"""Chooses the rows to validate on when there is no validation dataset."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from labelsieve.arrays import Bools, Ints
from labelsieve.schemas.examples import Examples, Texts

_FEWEST_ROWS = 5
_MOST_ROWS = 2000
"""More would hardly sharpen the choice of an epoch, and are better spent on training."""
_SMALLEST_CLASS = 10
"""A class with fewer rows needs them all to be learnt."""


def families(texts: Texts, groups: Ints | None) -> Ints:
    """Numbers the rows so that duplicates, and rows of one group, share a number.

    `groups` may cover only the first rows. Case, spacing and a pair's order don't tell rows apart.
    """
    first_row: dict[object, int] = {}
    keys: list[object] = [
        frozenset(" ".join(text.casefold().split()) for text in row) for row in texts
    ]
    links = [(row, first_row.setdefault(key, row)) for row, key in enumerate(keys)]
    if groups is not None:
        links += [(row, first_row.setdefault(key, row)) for row, key in enumerate(groups.tolist())]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(texts),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def hold_out(examples: Examples, family: Ints, share: float, random: np.random.Generator) -> Bools:
    """Marks whole families, about `share` of the labelled examples, or none if that can't be done.

    `family` may go on past the examples, to rows that are trained on with them.
    """
    labelled = family[: len(examples)][examples.labelled]
    sizes = np.bincount(labelled, minlength=family.max() + 1)
    wanted = int(np.clip(round(share * len(labelled)), _FEWEST_ROWS, _MOST_ROWS))
    needed_in_training = np.zeros(len(sizes), dtype=bool)
    strata = examples.kind.strata(examples.labels[examples.labelled])
    if strata is not None:
        needed_in_training[labelled[np.bincount(strata)[strata] < _SMALLEST_CLASS]] = True

    chosen, count = [], 0
    for each in random.permutation(np.flatnonzero((sizes > 0) & ~needed_in_training)):
        if count >= wanted:
            break
        if count + sizes[each] <= min(2 * wanted, len(labelled) // 2):
            chosen.append(each)
            count += int(sizes[each])
    return np.isin(family, chosen if count >= _FEWEST_ROWS else [])
