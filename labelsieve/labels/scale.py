"""Where a set of scores lies, so that nothing depends on the unit they are given in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Floats


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, labels: Floats) -> Self:
        """Leaves out empty labels, and wild ones such as a 500 typed for 5.00."""
        labels = labels[~np.isnan(labels)]
        # Rounded inwards, so that even among few labels the extremes do not vouch for themselves.
        low = np.quantile(labels, 0.01, method="higher")
        high = np.quantile(labels, 0.99, method="lower")
        if high > low:
            # Far enough to keep the one-star reviews among 99% of fours and fives. Not a round
            # multiple, where grid labels would tie.
            reach = 5.01 * (high - low)
            labels = labels[(labels > low - reach) & (labels < high + reach)]
        return cls(*map(float, (labels.min(), labels.max(), labels.mean(), labels.std() or 1)))

    @property
    def span(self) -> float:
        return self.high - self.low

    def tame(self, labels: Floats) -> Floats:
        """Pulls wild labels in: one of them would dominate a squared error or Pearson's r."""
        return np.clip(labels, self.low - self.span / 2, self.high + self.span / 2)

    def standardise(self, labels: Floats) -> Floats:
        # Rounded, so that labels in another unit give the same float32 targets to the last bit.
        return np.round((self.tame(labels) - self.mean) / self.deviation, 5)

    def restore(self, standardised: Floats) -> Floats:
        return standardised * self.deviation + self.mean
