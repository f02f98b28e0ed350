"""How far a value lies from those that a dataset usually has."""

import numpy as np

from labelsieve.arrays import Floats

_TAIL, _TAIL_DEVIATIONS = 0.9, 1.28


def deviations(values: Floats, usual: Floats, least: float) -> Floats:
    """Above the median of `usual`, in the standard deviations of a normal curve that fits its upper
    half. The highest tenth has no say, so the faults that are sought do not widen the curve."""
    middle, high = np.quantile(usual, (0.5, _TAIL))
    return np.asarray((values - middle) / max((high - middle) / _TAIL_DEVIATIONS, least))


def as_score(value: float, threshold: float) -> float:
    """0.5 at the threshold, and towards 1 beyond it."""
    return float(value**2 / (value**2 + threshold**2))
