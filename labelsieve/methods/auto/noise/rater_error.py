"""How far an inlier is from the truth: one rater's opinion is a little off everywhere.

    truth | label, prediction ~ Normal(score + share · (prediction − score), deviation²)
    score = label − the rater's leaning

This is Kelley's (1947) estimate of a true score, with `share` = 1 − the label's reliability.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.labels.grid import grid_step
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.sampling import occurrence
from labelsieve.methods.auto.votes import Votes
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.scores
_WITHIN_ONE_DEVIATION = 0.68


@dataclass(frozen=True)
class RaterError:
    share: float
    deviation: float

    @classmethod
    def of_exact_labels(cls, scatter: float) -> Self:
        """`scatter` is the deviation of inliers around their predictions."""
        return cls._of_share(_TUNED.exact_share, _TUNED.exact_spread_factor * scatter)

    @classmethod
    def of_one_rating(cls, scatter: float) -> Self:
        return cls._of_share(_TUNED.rating_share, scatter)

    @classmethod
    def of_repeats(cls, scatter: float, between_repeats: float) -> Self:
        share = np.clip((between_repeats / scatter) ** 2, *_TUNED.rater_share_bounds)
        return cls._of_share(float(share), scatter)

    @classmethod
    def _of_share(cls, share: float, scatter: float) -> Self:
        return cls(share, np.sqrt(share * (1 - share)) * scatter)

    def measured(self, pulls: Floats, gaps: Floats, weights: Floats, scatter: float) -> Self:
        """Updated by verified rows: from each label to its prediction, and to the truth."""
        rows = _TUNED.rater_prior_rows
        prior = rows * scatter**2
        slope = (weights @ (pulls * gaps) + prior * self.share) / (weights @ pulls**2 + prior)
        share = float(np.clip(slope, 0, 1))
        squares = weights @ np.minimum((gaps - share * pulls) ** 2, (2 * scatter) ** 2)
        variance = (squares + rows * self.deviation**2) / (weights.sum() + rows)
        return type(self)(share, float(np.sqrt(variance)))


def probability_of_ratings(sample: Examples, scores: Floats) -> float:
    """That each score, from 0 to 1, is one person's rating. Those come in steps; means do not."""
    # Where most rows share one score, every other score is far from its prediction, honest or not.
    if np.unique(scores, return_counts=True)[1].max() > _TUNED.max_commonest_share * len(scores):
        return 0
    if len(sample.rater_names) > 1:
        return 1
    step = grid_step(scores)
    if step == 0:
        return 0
    on_steps = np.abs(scores / step - np.round(scores / step)) < 1e-3
    steps = round(1 / step)
    if on_steps.mean() < _TUNED.min_share_on_steps or steps > _TUNED.max_steps:
        return 0
    # On a coarser scale a single step already counts as wrong, and a finer one may hold means.
    fewest, most = _TUNED.rating_steps
    return 1 if fewest <= steps <= most else _TUNED.p_rating_otherwise


class Leanings:
    """How far each rater's scores lie above the predictions, as a random intercept."""

    def __init__(self, sample: Examples, residuals: Floats) -> None:
        self._means = np.zeros(len(sample.rater_names) + 1)
        if sample.raters is not None:
            # A rater who is unknown (-1) has the last place, and no leaning.
            known = sample.raters >= 0
            raters, residuals = sample.raters[known], residuals[known]
            counts = np.bincount(raters, minlength=len(self._means)) + _TUNED.leaning_prior_rows
            self._means = np.bincount(raters, residuals, len(self._means)) / counts

    def of(self, examples: Examples) -> Floats:
        if examples.raters is None:
            return np.zeros(len(examples))
        return self._means[examples.raters] * examples.labelled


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
