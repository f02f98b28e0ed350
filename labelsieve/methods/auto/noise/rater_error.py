"""How far an inlier is from the truth: one rater's opinion is a little off everywhere.

    truth | label, prediction ~ Normal(label + share · (prediction − label), deviation²)

This is Kelley's (1947) estimate of a true score, with `share` = 1 − the label's reliability.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.sampling import occurrence
from labelsieve.methods.auto.votes import Votes

_TUNED = PARAMETERS.scores
_WITHIN_ONE_DEVIATION = 0.68


@dataclass(frozen=True)
class RaterError:
    share: float
    deviation: float

    @classmethod
    def expected(cls, scatter: float, between_repeats: float | None) -> Self:
        """`scatter` is the deviation of inliers around their predictions."""
        share, factor = _TUNED.rater_share, _TUNED.rater_spread_factor
        if between_repeats is not None:
            share = float(np.clip((between_repeats / scatter) ** 2, *_TUNED.rater_share_bounds))
            factor = 1
        return cls(share, factor * np.sqrt(share * (1 - share)) * scatter)

    def measured(self, pulls: Floats, gaps: Floats, weights: Floats, scatter: float) -> Self:
        """Updated by verified rows: from each label to its prediction, and to the truth."""
        rows = _TUNED.rater_prior_rows
        prior = rows * scatter**2
        slope = (weights @ (pulls * gaps) + prior * self.share) / (weights @ pulls**2 + prior)
        share = float(np.clip(slope, 0, 1))
        squares = weights @ np.minimum((gaps - share * pulls) ** 2, (2 * scatter) ** 2)
        variance = (squares + rows * self.deviation**2) / (weights.sum() + rows)
        return type(self)(share, float(np.sqrt(variance)))


class RepeatedRatings:
    """What the other ratings of an item say about a row's score."""

    def __init__(self, votes: Votes) -> None:
        self._votes = votes
        order = np.argsort(votes.labels, kind="stable")
        items, labels, count = votes.items[order], votes.labels[order], len(votes.sizes)
        middle = np.abs(occurrence(items) - (votes.sizes[items] - 1) / 2) < 1
        totals = np.bincount(items[middle], labels[middle], count)
        self._medians = totals / np.bincount(items[middle], minlength=count).clip(1)

    def others(self, rows: Ints, own: Floats) -> tuple[Floats, Ints]:
        """The typical score among the other ratings, and how many they are."""
        items = self._votes.item_of_row[rows]
        others = (self._votes.sizes[items] - ~np.isnan(own)) * self._votes.informative(rows)
        typical = self._medians[items]
        of_two = (others == 1) & ~np.isnan(own)
        return np.where(of_two, 2 * typical - own, typical), others

    def deviation(self) -> float | None:
        """That of one rating, if enough items were rated twice and independently."""
        votes = self._votes
        repeated = votes.sizes > 1
        enough = max(_TUNED.min_repeated_texts, _TUNED.min_repeated_share * len(repeated))
        if repeated.sum() < enough:
            return None
        if (votes.ranges[repeated] > 0).mean() < _TUNED.min_disagreeing_share:
            return None
        sizes = votes.sizes[votes.items]
        gaps = np.abs(votes.labels - np.bincount(votes.items, votes.labels)[votes.items] / sizes)
        gaps = gaps[sizes > 1] * np.sqrt(1 + 1 / (sizes[sizes > 1] - 1))
        # Not the root mean square, which outliers would blow up.
        return float(np.quantile(gaps, _WITHIN_ONE_DEVIATION))
