"""Raters of classes: the model of Dawid and Skene (1979), with each rater shrunk to the crowd.

    P(vote = j | true = k, rater r) = (n_r[k, j] + s₃ · A_r[k, j]) / (n_r[k] + s₃)
    A_r = T, with the odds of a right vote times (right_r / a + s₂) / (wrong_r / (1 - a) + s₂)
    T[k, j] = (n[k, j] + s₁ · U[k, j]) / (n[k] + s₁)

`n` counts votes by the likely truth of their items, `a` is the crowd's accuracy, and U has that
accuracy for every class. So a rater with few votes is taken for an average one, one with more has
an accuracy of their own, and one with many has their own confusions, much as in Venanzi et al.
(2014), "Community-based Bayesian aggregation models for crowdsourcing". Every count leaves out the
item that is judged, and the strengths s maximise the likelihood of the votes under those counts.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import Chunk, RaterModel
from labelsieve.schemas.examples import Ratings


class _Tally:
    """Counts the ratings that share a key, by the likely truth of their items."""

    def __init__(self, keys: Ints, items: Ints, item_count: int) -> None:
        self._groups = np.unique(keys, return_inverse=True)[1]
        shape = self._groups.max() + 1, item_count
        self._members = csr_array((np.ones(len(keys), np.float32), (self._groups, items)), shape)
        self._own = self._members[self._groups, items]

    def count(self, truth: csr_array) -> None:
        self._counts = self._members @ truth

    def elsewhere(self, ratings: Ints, truth: Matrix) -> Matrix:
        """For each rating, the counts of its group without its own item, whose truth is given."""
        groups, index = np.unique(self._groups[ratings], return_inverse=True)
        counts: Matrix = self._counts[groups].toarray()[index]
        return np.maximum(counts - self._own[ratings, None] * truth, 0)


class ConfusionModel(RaterModel):
    def __init__(self, ratings: Ratings, teaching: Bools, classes: int) -> None:
        super().__init__(ratings, teaching)
        self.candidates = np.arange(float(classes))
        self._labels = labels = ratings.labels.astype(np.int64)
        self._strengths = dict.fromkeys(("classes", "accuracy", "confusions"), TUNED.start_strength)
        keys = labels, 0 * labels, self._raters * classes + labels, self._raters
        self._tallies = [_Tally(each, ratings.items, len(teaching)) for each in keys]
        self._count(csr_array((len(teaching), classes), dtype=np.float32))

    def learn(self, beliefs: Iterator[tuple[Chunk, Matrix]]) -> None:
        taught = vstack([csr_array(each * (each >= TUNED.min_share)) for _, each in beliefs])
        rows = np.flatnonzero(self.teaching)
        cells = (np.ones(len(rows), np.float32), (rows, np.arange(len(rows))))
        self._count(csr_array(cells, (len(self.teaching), len(rows))) @ taught)

    def _count(self, truth: csr_array) -> None:
        self._truth, items, classes = truth, self.ratings.items, len(self.candidates)
        for tally in self._tallies:
            tally.count(truth)
        right, counted = truth[items, self._labels], truth.sum(axis=1)[items]
        self._accuracy = float((right.sum() + TUNED.start_accuracy * 2) / (counted.sum() + 2))
        self._right_by_class = np.bincount(self._labels, right, classes).astype(np.float32)
        errors = np.bincount(self._labels, counted - right, classes) + 1
        self._errors = (errors / errors.sum()).astype(np.float32)
        self._right, self._wrong = map(self._elsewhere, (right, (counted - right).clip(0)))

    def _likelihood(self, chunk: Chunk) -> Callable[[dict[str, float]], Matrix]:
        at, mean = chunk.ratings, self._accuracy
        labels, truth = self._labels[at], self._truth[chunk.rows].toarray()[chunk.owners]
        counts = [tally.elsewhere(at, truth) for tally in self._tallies]
        all_alike, all_votes = counts[:2]
        own_alike, own_votes = (each * self._known[at, None] for each in counts[2:])
        is_right = labels[:, None] == self.candidates
        even = np.where(
            is_right, mean, (1 - mean) * self._errors[labels, None] / (1 - self._errors)
        )
        votes = chunk.by_item(is_right.astype(np.float32))[chunk.owners]
        all_right = np.maximum(self._right_by_class - votes * truth, 0)
        right, wrong = self._right[at, None], self._wrong[at, None]

        def likelihood(strengths: dict[str, float]) -> Matrix:
            s1, s2, s3 = strengths.values()
            crowd = (all_alike + s1 * even) / (all_votes + s1)
            by_class = (all_right + s1 * mean) / (all_votes + s1)
            odds = (right / mean + s2) / (wrong / (1 - mean) + s2)
            expected = np.where(is_right, crowd * odds, crowd) / (1 + by_class * (odds - 1))
            return np.asarray(np.log((own_alike + s3 * expected) / (own_votes + s3)), np.float32)

        return likelihood
