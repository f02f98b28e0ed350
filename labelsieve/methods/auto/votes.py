"""Labels as votes on items. Rows with the same text are one item, and so vote on each other."""

import numpy as np

from labelsieve.arrays import Bools, Ints
from labelsieve.schemas.examples import Examples


class Votes:
    """`items` and `labels` have an entry for each vote."""

    def __init__(self, examples: Examples, item_of_row: Ints) -> None:
        self.item_of_row, self._labelled = item_of_row, examples.labelled
        self.items, self.labels = item_of_row[self._labelled], examples.labels[self._labelled]
        count = int(item_of_row.max()) + 1
        self.sizes = np.bincount(self.items, minlength=count)
        """The votes on each item."""
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(low, self.items, self.labels)
        np.maximum.at(high, self.items, self.labels)
        self.ranges = high - low
        """How far apart each item's votes lie."""

    def conflicting(self, tolerance: float) -> Bools:
        """The rows of items whose votes lie more than `tolerance` apart."""
        apart: Bools = self.ranges > tolerance
        return apart[self.item_of_row] & self._labelled

    def informative(self, rows: Ints) -> Bools:
        """Copies that all agree may have been pasted with their label, and then say nothing new."""
        differ: Bools = self.ranges[self.item_of_row[rows]] > 0
        return differ | ~self._labelled[rows]
