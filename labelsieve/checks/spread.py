"""How far a value lies from those that a dataset usually has."""

import numpy as np

from labelsieve.arrays import Floats, Ints

_TAIL, _TAIL_DEVIATIONS = 0.9, 1.28


def deviations(values: Floats, usual: Ints, least: float) -> Floats:
    """How far each value is above the median of `values[usual]`.

    The unit is the standard deviation of a normal curve through the median and the ninth decile, or
    `least` if that is more. The highest tenth has no say, so the faults do not widen the curve.
    """
    middle, high = np.quantile(values[usual], (0.5, _TAIL))
    return np.asarray((values - middle) / max((high - middle) / _TAIL_DEVIATIONS, least))


def as_score(value: float, threshold: float) -> float:
    """0.5 at the threshold, and towards 1 beyond it."""
    return float(value**2 / (value**2 + threshold**2))
