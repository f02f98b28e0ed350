"""One source of opinions on the sample: whether it is of use, and what its votes teach."""

from typing import Literal

import numpy as np
from scipy.linalg import inv, solve

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.features.linear import FoldWeights, Ridge
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.opinions.reliability import collocate, combined, follows, mix_ups
from labelsieve.methods.auto.opinions.vote_models import ClassVotes, vote_model_for
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.opinions
_MAX_DUAL_ROWS = 2000

Standing = Literal["used", "chance", "copy"]
"""`copy` is a source that only repeats the labels, and so cannot vouch for them."""


class Voter:
    def __init__(self, context: Context, unaided: Belief, column: int, votes: Floats) -> None:
        """`unaided` and `votes` are the sample's. At least one row has a vote."""
        self.column, self._context, self._unaided = column, context, unaided
        self.voted = ~np.isnan(votes)
        self.rows = rows = np.flatnonzero(self.voted)
        self.votes = votes
        self.model = vote_model_for(context.examples, votes[rows], unaided.take(rows))
        self.values = self.model.start()
        self.weight = 1.0
        """Under 1 if other sources make the same mistakes, so that those are not counted twice."""
        self.targets = self.model.targets(votes)
        self._believed = self.model.expected(unaided, unaided.probabilities)
        self._views = list(self.model.views(unaided))
        if context.plain_predictions is not None:
            self._views.append(context.plain_predictions[context.sample.rows])
        self._taught: FoldWeights | None = None
        self.standing = self._standing()

    def teach(self) -> None:
        """Learns from the texts both the votes, and how they differ from the unaided belief."""
        sample, rows = self._context.sample, self.rows
        if sample.features is not None:
            both = np.hstack([self.targets, self.targets - self._believed])[rows]
            self._taught = _ridge(sample.features[rows], sample.folds[rows], both, self._context)

    def features(self, belief: Belief, batch: Batch) -> list[Matrix]:
        if self._taught is None or batch.features is None:
            return []
        vote, surprise = np.hsplit(self._taught.predict(batch.features, batch.folds), 2)
        believed = self.model.expected(belief, belief.probabilities)
        return [self.model.feature(belief, each) for each in (vote, believed + surprise)]

    def measure(self, before_votes: Matrix) -> None:
        """`before_votes` has the sample's probabilities, without each row's own votes."""
        model, sample = self.model, self._context.sample
        expected = model.expected_vote(self.values, model.expected(self._unaided, before_votes))
        unexplained = ((self.targets - expected)[self.voted] ** 2).mean(axis=0)
        votes = np.where(self.voted[:, None], self.targets, expected)
        predictions: list[Floats | Matrix] = []
        if self._taught and sample.features is not None:
            predictions += np.hsplit(self._taught.predict(sample.features, sample.folds), 2)[:1]
        if self._views:
            predictions.append(combined([*predictions, *self._views], votes))
        rows = sample.examples.labelled
        if self.voted[rows].any():
            model.reliability = collocate(
                votes[rows],
                model.variances(votes[rows], unexplained * (1 - self.voted.mean())),
                self.voted[rows],
                model.targets(sample.examples.labels[rows]),
                [each[rows] for each in predictions],
            )
            if isinstance(model, ClassVotes):
                model.mix_ups = self._mix_ups(votes)

    def _mix_ups(self, votes: Floats) -> Floats:
        sample, ridge = self._context.sample, self._context.ridge
        labels = self.model.targets(sample.examples.labels)
        agreed, views = np.asarray(labels * votes, np.float32), list(self._views)
        if ridge and sample.features is not None:
            views.append(ridge.fit(agreed).predict(sample.features, sample.folds))
        shown = mix_ups(votes, self.voted, labels, combined(views, agreed) if views else 0 * votes)
        # Where a poor source and the labels differ on how common a class is, the source is blamed.
        counts = labels.T @ votes
        drift = (counts - counts.T).clip(0) / counts.sum(axis=1, keepdims=True).clip(1e-9)
        blame = np.interp(self.model.reliability.overall, *_TUNED.blame_by_reliability)
        return np.asarray(np.maximum(shown, blame * drift))

    def _standing(self) -> Standing:
        sample, unaided, rows = self._context.sample, self._unaided, self.rows
        labels = sample.examples.labels
        tolerance = sample.examples.kind.tolerance(labels)
        differing = (np.abs(self.votes - labels) > tolerance / 2).sum()
        errors = unaided.p_wrong[self.voted & sample.examples.labelled].sum()
        if errors > _TUNED.min_copy_errors and differing < _TUNED.max_copy_disagreement * errors:
            return "copy"

        # The rows that were asked about may be those whose labels are mostly wrong.
        by_texts = softmax(np.sum([0 * unaided.cautious, *unaided.support.values()], axis=0))
        views = [self._believed[rows], self.model.expected(unaided, by_texts)[rows]]
        views.append(np.sum([view / max(view.std(), 1e-9) for view in views], axis=0))
        verified = self.voted & ~np.isnan(sample.verified)
        truth = self.model.targets(sample.verified[verified])
        useful = follows(self.targets[rows], views) or (
            verified.any() and follows(self.targets[verified], [truth])
        )
        return "used" if useful else "chance"


def _ridge(features: Matrix, folds: Ints, targets: Matrix, context: Context) -> FoldWeights:
    """On few rows the dual form is far quicker."""
    if len(features) > _MAX_DUAL_ROWS:
        return Ridge(features, folds, targets, context.algebra).fit(targets)
    mean = targets.mean(axis=0)
    kernel = features @ features.T + np.float32(_TUNED.penalty) * np.eye(len(features), dtype="f")
    inverse = inv(kernel.astype(np.float64))
    dual = inverse @ (targets - mean)

    def weights(coefficients: Floats) -> Matrix:
        primal = features.T @ coefficients.astype(np.float32)
        primal[-1] += mean  # The last feature is always 1.
        return primal

    def without(rows: Ints) -> Matrix:
        return weights(dual - inverse[:, rows] @ solve(inverse[np.ix_(rows, rows)], dual[rows]))

    by_fold = {int(fold): without(np.flatnonzero(folds == fold)) for fold in np.unique(folds)}
    return FoldWeights(by_fold, weights(dual))
