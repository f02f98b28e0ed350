"""The steps that scores come in, such as whole stars."""

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.labels.scale import Scale


def on_grid(scores: Floats, labels: Floats) -> Floats:
    """The nearest label that is in use, so a suggestion looks like the labels around it."""
    grid = _grid(labels)
    return grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, scores)]


def grid_step(labels: Floats) -> float:
    """The smallest gap between labels if all gaps are multiples of it, and otherwise 0."""
    gaps = np.diff(_grid(labels))
    even = len(gaps) and np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), 0, 1e-3)
    return float(gaps.min()) if even else 0.0


def _grid(labels: Floats) -> Floats:
    """The labels in use, but for odd ones out."""
    scale = Scale.of(labels)
    values, counts = np.unique(
        labels[(labels >= scale.low) & (labels <= scale.high)], return_counts=True
    )
    usual = counts >= max(3, 0.002 * counts.sum())
    return values[usual] if usual.sum() > 1 and counts[usual].sum() > 0.9 * counts.sum() else values
