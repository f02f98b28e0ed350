"""What the other copies of a text say about its label, where the copies disagree.

Copies that all agree may have been pasted with their label, so they say nothing new.
"""

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.sampling import places
from labelsieve.schemas.examples import Examples


class Copies:
    def __init__(self, examples: Examples, numbers: Ints) -> None:
        self.numbers, self._examples = numbers, examples
        self._rows = np.flatnonzero(examples.labelled)
        self._sets, self._labels = numbers[self._rows], examples.labels[self._rows]
        count = int(numbers.max()) + 1
        self._sizes = np.bincount(self._sets, minlength=count)
        self._low, self._high = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(self._low, self._sets, self._labels)
        np.maximum.at(self._high, self._sets, self._labels)
        self._differ = self._high > self._low
        if examples.task == "class":
            cells = (np.ones(len(self._rows), np.float32), (self._sets, self._labels.astype(int)))
            self._votes = csr_array(cells, shape=(count, len(examples.classes)))
        else:
            self._medians = self._find_medians(count)

    def conflicting(self, tolerance: float) -> Bools:
        """The rows whose copies' labels lie more than `tolerance` apart."""
        apart: Bools = self._high - self._low > tolerance
        return apart[self.numbers] & self._examples.labelled

    def votes(self, rows: Ints) -> Matrix:
        """How many other copies have each class."""
        votes: Matrix = self._votes[self.numbers[rows]].toarray()
        votes -= self._examples.labels[rows, None] == np.arange(votes.shape[1])
        return votes * self._informative(rows)[:, None]

    def ratings(self, rows: Ints) -> tuple[Floats, Ints]:
        """The typical score of the other copies, and how many they are."""
        sets, own = self.numbers[rows], self._examples.labels[rows]
        others = (self._sizes[sets] - ~np.isnan(own)) * self._informative(rows)
        typical = self._medians[sets]
        of_two = (others == 1) & ~np.isnan(own)
        return np.where(of_two, 2 * typical - own, typical), others

    def rating_spread(self) -> float | None:
        """The deviation of one rating, if enough texts were rated twice and independently."""
        repeated = self._sizes > 1
        if repeated.sum() < max(20, 0.05 * len(repeated)) or self._differ[repeated].mean() < 0.3:
            return None
        sizes = self._sizes[self._sets]
        means = np.bincount(self._sets, self._labels)[self._sets] / sizes
        gaps = np.abs(self._labels - means)[sizes > 1] * np.sqrt(1 + 1 / (sizes[sizes > 1] - 1))
        # Not the root mean square, which stray labels would blow up.
        return float(np.quantile(gaps, 0.68))

    def _informative(self, rows: Ints) -> Bools:
        return self._differ[self.numbers[rows]] | np.isnan(self._examples.labels[rows])

    def _find_medians(self, count: int) -> Floats:
        order = np.argsort(self._labels, kind="stable")
        sets, labels = self._sets[order], self._labels[order]
        middle = np.abs(places(sets) - (self._sizes[sets] - 1) / 2) < 1
        totals = np.bincount(sets[middle], labels[middle], count)
        return np.asarray(totals / np.bincount(sets[middle], minlength=count).clip(1))
