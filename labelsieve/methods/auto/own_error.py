"""How far a sound score is from the truth: one rater's opinion is a little off everywhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Floats

_GUESSED_SHARE = 0.25
_GUESSED_SPREAD = 0.4
"""A guess must not be enough to flag rows that are merely hard to predict, so it is narrowed."""
_ROWS_OF_PRIOR = 5


@dataclass(frozen=True)
class OwnError:
    share: float
    """The truth lies about this share of the way from the label to the prediction."""
    spread: float
    """The deviation of the truth around that point."""

    @classmethod
    def expected(cls, scatter: float, between_repeats: float | None) -> Self:
        """`scatter` is the deviation of sound labels around their predictions."""
        share, narrowing = _GUESSED_SHARE, _GUESSED_SPREAD
        if between_repeats is not None:
            share, narrowing = float(np.clip((between_repeats / scatter) ** 2, 0.05, 0.8)), 1
        return cls(share, narrowing * np.sqrt(share * (1 - share)) * scatter)

    def measured(self, pulls: Floats, gaps: Floats, weights: Floats, scatter: float) -> Self:
        """Updated by verified rows: from each label to its prediction, and to the truth."""
        prior = _ROWS_OF_PRIOR * scatter**2
        slope = (weights @ (pulls * gaps) + prior * self.share) / (weights @ pulls**2 + prior)
        share = float(np.clip(slope, 0, 1))
        squares = weights @ np.minimum((gaps - share * pulls) ** 2, (2 * scatter) ** 2)
        variance = (squares + _ROWS_OF_PRIOR * self.spread**2) / (weights.sum() + _ROWS_OF_PRIOR)
        return type(self)(share, float(np.sqrt(variance)))
