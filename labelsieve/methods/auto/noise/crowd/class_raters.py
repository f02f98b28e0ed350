"""Raters of classes: the models of Dawid and Skene (1979), with each rater shrunk to the crowd.

In `AccuracyModel` a rater has one accuracy for every class, which is the "one-coin" model:

    P(vote = j | true = k, rater r) ∝ U[k, j] · (odds_r if j = k, else 1)
    odds_r = (right_r / a + s₁) / (wrong_r / (1 - a) + s₁)

`a` is the crowd's accuracy. U has it on its diagonal, and shares the rest as the crowd's errors do.
In `ConfusionModel` the crowd and each rater also have a confusion matrix:

    T[k, j] = (n[k, j] + s₂ · U[k, j]) / (n[k] + s₂), and A_r is T with the rater's odds, as above
    P(vote = j | true = k, rater r) = (n_r[k, j] + s₃ · A_r[k, j]) / (n_r[k] + s₃)

`n` counts votes by the likely truth of their items. So a rater with few votes is taken for an
average one, and one with many has confusions of their own. Every count leaves out the item that is
judged, and the strengths s maximise the likelihood of the votes under those counts.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import Chunk, Likelihood, RaterModel
from labelsieve.schemas.examples import Ratings


class AccuracyModel(RaterModel):
    priors: tuple[str, ...] = ("accuracy",)

    def __init__(self, ratings: Ratings, teaching: Bools, classes: int) -> None:
        super().__init__(ratings, teaching, np.arange(float(classes)))
        self._labels = ratings.labels.astype(np.int64)
        self._count(csr_array((len(teaching), classes), dtype=np.float32))

    def learn(self, beliefs: Iterator[tuple[Chunk, Matrix]]) -> None:
        taught = vstack([csr_array(each * (each >= TUNED.min_share)) for _, each in beliefs])
        rows = np.flatnonzero(self.teaching)
        cells = (np.ones(len(rows), np.float32), (rows, np.arange(len(rows))))
        self._count(csr_array(cells, (len(self.teaching), len(rows))) @ taught)

    def _count(self, truth: csr_array) -> None:
        """`truth` is items × classes."""
        items, classes = self.ratings.items, len(self.candidates)
        right = truth[items, self._labels]
        wrong = (truth.sum(axis=1)[items] - right).clip(0)
        self._accuracy = float(right.sum() + 2 * TUNED.start_accuracy) / float(
            right.sum() + wrong.sum() + 2
        )
        errors = np.bincount(self._labels, wrong, classes) + 1
        self._errors = (errors / errors.sum()).astype(np.float32)
        self._right, self._wrong = self._elsewhere(right), self._elsewhere(wrong)
        self._truth, self._right_by_class = truth, np.bincount(self._labels, right, classes)

    def _likelihood(self, chunk: Chunk) -> Likelihood:
        is_right, even = self._even(chunk)
        return lambda strengths: np.log(
            self._of_rater(chunk, strengths["accuracy"], is_right, even, self._accuracy)
        )

    def _even(self, chunk: Chunk) -> tuple[Bools, Matrix]:
        """For each vote and truth, whether they are the same, and U."""
        labels, accuracy = self._labels[chunk.ratings, None], self._accuracy
        is_right = labels == self.candidates
        errors = (1 - accuracy) * self._errors[labels] / (1 - self._errors).clip(1e-9)
        return is_right, np.where(is_right, accuracy, errors)

    def _of_rater(
        self, chunk: Chunk, strength: float, is_right: Bools, crowd: Matrix, recall: Matrix | float
    ) -> Matrix:
        """Moves the crowd's chances by each rater's odds. `recall` is the crowd's diagonal."""
        right, wrong = self._right[chunk.ratings, None], self._wrong[chunk.ratings, None]
        odds = (right / self._accuracy + strength) / (wrong / (1 - self._accuracy) + strength)
        return np.asarray(np.where(is_right, crowd * odds, crowd) / (1 + recall * (odds - 1)))


class ConfusionModel(AccuracyModel):
    priors = ("accuracy", "crowd", "rater")

    def __init__(self, ratings: Ratings, teaching: Bools, classes: int) -> None:
        labels, raters = ratings.labels.astype(np.int64), ratings.raters + 1
        keys = labels, 0 * labels, raters * classes + labels, raters
        self._tallies = [_Tally(each, ratings.items, len(teaching)) for each in keys]
        super().__init__(ratings, teaching, classes)

    def _count(self, truth: csr_array) -> None:
        super()._count(truth)
        for tally in self._tallies:
            tally.count(truth)

    def _likelihood(self, chunk: Chunk) -> Likelihood:
        at, truth = chunk.ratings, self._truth[chunk.rows].toarray()[chunk.owners]
        all_alike, all_votes, *own = (tally.elsewhere(at, truth) for tally in self._tallies)
        own_alike, own_votes = (each * self._known[at, None] for each in own)
        is_right, even = self._even(chunk)
        votes = chunk.by_item(is_right.astype(np.float32))[chunk.owners]
        all_right = np.maximum(self._right_by_class.astype(np.float32) - votes * truth, 0)

        def likelihood(strengths: dict[str, float]) -> Matrix:
            s1, s2, s3 = (strengths[name] for name in self.priors)
            crowd = (all_alike + s2 * even) / (all_votes + s2)
            recall = (all_right + s2 * self._accuracy) / (all_votes + s2)
            expected = self._of_rater(chunk, s1, is_right, crowd, recall)
            return np.asarray(np.log((own_alike + s3 * expected) / (own_votes + s3)), np.float32)

        return likelihood


class _Tally:
    """Counts the ratings that share a key, by the likely truth of their items."""

    def __init__(self, keys: Ints, items: Ints, item_count: int) -> None:
        self._groups = np.unique(keys, return_inverse=True)[1]
        shape = self._groups.max() + 1, item_count
        self._members = csr_array((np.ones(len(keys), np.float32), (self._groups, items)), shape)
        pairs = np.unique(self._groups * item_count + items, return_inverse=True)[1]
        self._own = np.bincount(pairs)[pairs].astype(np.float32)

    def count(self, truth: csr_array) -> None:
        self._counts = self._members @ truth

    def elsewhere(self, ratings: Ints, truth: Matrix) -> Matrix:
        """For each rating, the counts of its group without its own item, whose truth is given."""
        groups, index = np.unique(self._groups[ratings], return_inverse=True)
        counts: Matrix = self._counts[groups].toarray()[index]
        return np.maximum(counts - self._own[ratings, None] * truth, 0)
