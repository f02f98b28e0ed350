"""The two criteria of Wang, Baldwin and Verspoor (2022), sections 5.1 and 5.2, on plain arrays."""

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.methods.fine_tuning.metrics import pearson
from labelsieve.schemas.methods import TwoStepOptions

_FEWEST_FOR_R = 3
"""Between two points r is always 1 or -1."""


def prediction_criterion(labels: Floats, pseudo: Floats, tolerance: float) -> Bools:
    """Marks the candidates. A row without a label is never one."""
    return np.abs(labels - pseudo) > tolerance


def pearson_criterion(
    labels: Floats,
    pseudo: Floats,
    candidates: Bools,
    options: TwoStepOptions,
    random: np.random.Generator,
) -> Bools:
    """Marks the candidates that move r by more than ε in each of K draws of m other rows.

    A draw in which r is undefined says nothing, so it cannot clear a candidate. Otherwise, with
    ratings that are mostly five stars, one draw of equal labels would clear nearly every row.
    """
    clean = np.flatnonzero(~candidates & ~np.isnan(labels))
    size = min(options.sample_size, len(clean))
    suspects = np.flatnonzero(candidates)
    for _ in range(options.draws if size >= _FEWEST_FOR_R else 0):
        without = clean[draw_samples(len(suspects), size, len(clean), random)]
        joined = np.column_stack([without, suspects])
        shift = pearson(labels[joined], pseudo[joined]) - pearson(labels[without], pseudo[without])
        suspects = suspects[np.isnan(shift) | (np.abs(shift) > options.threshold)]
    noisy = np.zeros(len(labels), dtype=bool)
    noisy[suspects] = True
    return noisy


def draw_samples(count: int, size: int, population: int, random: np.random.Generator) -> Ints:
    """`count` samples without replacement, all at once, by Floyd's algorithm."""
    samples = np.empty((count, size), dtype=np.int64)
    for column, highest in enumerate(range(population - size, population)):
        drawn = random.integers(0, highest + 1, count)
        taken = (samples[:, :column] == drawn[:, None]).any(axis=1)
        samples[:, column] = np.where(taken, highest, drawn)
    return samples
