"""The steps that scores come in, such as whole stars."""

import numpy as np

from labelsieve.models.scale import Scale
from labelsieve.schemas.examples import Floats


def grid_step(labels: Floats) -> float:
    """The smallest gap between labels if all gaps are multiples of it, and otherwise 0."""
    scale = Scale.of(labels)
    gaps = np.diff(np.unique(labels[(labels >= scale.low) & (labels <= scale.high)]))
    if not len(gaps):
        return 0.0
    multiples = gaps / gaps.min()
    return (
        float(gaps.min()) if np.allclose(multiples, multiples.round(), rtol=0, atol=1e-3) else 0.0
    )


def on_grid(scores: Floats, labels: Floats) -> Floats:
    """The nearest label that is in use, so a suggestion looks like the labels around it."""
    used = np.unique(labels[~np.isnan(labels)])
    return used[np.searchsorted((used[1:] + used[:-1]) / 2, scores)]
