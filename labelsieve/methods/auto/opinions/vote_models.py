"""How one source of opinions errs, for each kind of label: P(vote | truth).

    classes   the vote is the true class, or with probability ε one that the source mixes it up with
    sets      the same for each class of a set, by itself
    scores    offset + slope · truth + normal error, or with probability ε any of its votes

The first is the rater of Dawid and Skene (1979). `Reliability` sets the least error that a model
may assume, since the votes alone fit a perfect source and very noisy labels as well as any other.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
import scipy  # It loads `ndimage` on use, which most jobs never do.
from scipy.special import expit, logit

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.opinions.reliability import Reliability
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

if TYPE_CHECKING:
    from labelsieve.methods.auto.noise.multilabel.belief import SetBelief

_TUNED = PARAMETERS.opinions


class VoteModel(ABC):
    """A *target* is a label as a regression sees it: a row of 0s and 1s, or a standard score.

    `values` are the model's own parameters. The first is the log odds of a random vote.
    """

    hides_errors: ClassVar[bool] = True
    """Whether a vote that is wrong on a hard row can pass for a right one."""

    def __init__(self, examples: Examples, votes: Floats, belief: Belief) -> None:
        """`examples` are the job's. `belief` is the unaided one about the rows with `votes`."""
        self._kind = examples.kind
        self.reliability = Reliability.unknown(self._kind.outputs)
        self._shares = (self.targets(votes).sum(axis=0, dtype=float) + 0.5) / (len(votes) + 1)

    def start(self) -> Floats:
        return np.array([logit(_TUNED.random_share)])

    def penalty(self, values: Floats) -> float:
        """Minus the log of the prior."""
        odds, share = values[0], _TUNED.random_share
        return float(_TUNED.prior_votes * (np.logaddexp(0, odds) - share * odds))

    def targets(self, numbers: Floats) -> Matrix:
        return self._kind.targets(numbers)

    def views(self, belief: Belief) -> list[Matrix]:
        """What the belief holds of the texts alone, in the shape of targets."""
        return []

    def variances(self, expected: Floats, unexplained: Floats) -> Floats:
        """Of each column of the votes' targets, if every row had a vote."""
        shares = expected.mean(axis=0)
        return np.asarray(shares * (1 - shares))

    def widened(self, belief: Belief, probabilities: Matrix) -> Matrix:
        """Allows for an error that the label and the votes share."""
        return probabilities

    @abstractmethod
    def expected(self, belief: Belief, probabilities: Matrix) -> Matrix:
        """The mean target under each row of probabilities."""

    @abstractmethod
    def feature(self, belief: Belief, predicted: Matrix) -> Matrix:
        """How well each candidate fits the targets that a regression predicts."""

    @abstractmethod
    def log_likelihood(self, values: Floats, belief: Belief, votes: Floats) -> Floats:
        """Rows × candidates. Every row has a vote."""

    @abstractmethod
    def expected_vote(self, values: Floats, truth: Matrix) -> Floats:
        """The mean target of the votes on rows whose truth has these mean targets."""

    def _random_shares(self, values: Floats) -> Floats:
        """For each class."""
        least = (1 - _TUNED.unrandom_errors - self.reliability.by_class).clip(0)
        return np.asarray(least + (1 - least) * expit(values[0].clip(-20, 20)))

    def _standardised(self, predicted: Matrix) -> Matrix:
        deviation = np.sqrt(np.mean(self._shares * (1 - self._shares)))
        return np.asarray(
            (predicted - self._shares) / (PARAMETERS.verified.explained_share * deviation),
            np.float32,
        )


class ClassVotes(VoteModel):
    def __init__(self, examples: Examples, votes: Floats, belief: Belief) -> None:
        super().__init__(examples, votes, belief)
        self._shares /= self._shares.sum()
        # Its errors on a class go where it disagrees about the rows that seem to be of that class.
        others, rest = 1 - np.eye(len(self._shares)), 1 - self._shares[:, None]
        counts = belief.probabilities.T @ self.targets(votes)
        counts = others * (counts + _TUNED.confusion_prior_votes * self._shares / rest)
        self._errors = rest * counts / counts.sum(axis=1, keepdims=True)
        self.mix_ups = np.zeros(counts.shape)
        """The least that each class is confused with each other one."""

    def views(self, belief: Belief) -> list[Matrix]:
        return belief.features

    def expected(self, belief: Belief, probabilities: Matrix) -> Matrix:
        return probabilities

    def feature(self, belief: Belief, predicted: Matrix) -> Matrix:
        return self._standardised(predicted)

    def log_likelihood(self, values: Floats, belief: Belief, votes: Floats) -> Floats:
        return np.asarray(np.log(self._confusion(values)).T[votes.astype(np.int64)])

    def expected_vote(self, values: Floats, truth: Matrix) -> Floats:
        return np.asarray(truth @ self._confusion(values))

    def _confusion(self, values: Floats) -> Floats:
        """True class × vote."""
        random = self._random_shares(values)
        wrong = np.maximum(random[:, None] * self._errors, self.mix_ups)
        np.fill_diagonal(wrong, 0)
        confusion = wrong + np.diag((1 - wrong.sum(axis=1)).clip(0.01))
        return np.asarray(confusion / confusion.sum(axis=1, keepdims=True))


class SetVotes(VoteModel):
    def expected(self, belief: Belief, probabilities: Matrix) -> Matrix:
        return cast("SetBelief", belief).expected(probabilities)

    def feature(self, belief: Belief, predicted: Matrix) -> Matrix:
        return cast("SetBelief", belief).summed(self._standardised(predicted))

    def log_likelihood(self, values: Floats, belief: Belief, votes: Floats) -> Floats:
        random, has = self._random_shares(values), self.targets(votes) > 0
        by_chance = random * np.where(has, self._shares, 1 - self._shares)
        present, absent = (np.log(by_chance + (1 - random) * hit) for hit in (has, ~has))
        of_empty_set = absent.sum(axis=1, keepdims=True)
        return np.asarray(of_empty_set + cast("SetBelief", belief).sets.sums(present - absent))

    def expected_vote(self, values: Floats, truth: Matrix) -> Floats:
        return np.asarray(truth + self._random_shares(values) * (self._shares - truth))


class ScoreVotes(VoteModel):
    """After the odds, its values are the offset, and the logarithms of the slope and the error."""

    hides_errors = False

    def __init__(self, examples: Examples, votes: Floats, belief: Belief) -> None:
        scale = examples.kind.scale(examples.labels)
        assert scale is not None
        self._scale = scale
        super().__init__(examples, votes, belief)
        self._least_error = _TUNED.min_score_error * scale.span / scale.deviation
        standard = self.targets(votes)
        self._mean, self._variance = standard.mean(), standard.var() + self._least_error**2

    def start(self) -> Floats:
        return np.array([*super().start(), 0, 0, np.log(self._least_error)])

    def penalty(self, values: Floats) -> float:
        spreads = np.array([_TUNED.offset_spread, _TUNED.log_slope_spread, 1])
        standard = (values - self.start())[1:] / spreads
        return super().penalty(values) + float(standard @ standard) / 2

    def targets(self, numbers: Floats) -> Matrix:
        return np.nan_to_num(self._scale.standardise(numbers))[:, None].astype(np.float32)

    def variances(self, expected: Floats, unexplained: Floats) -> Floats:
        return np.asarray(expected.var(axis=0) + unexplained)

    def widened(self, belief: Belief, probabilities: Matrix) -> Matrix:
        step = np.diff(self._candidates(belief)[0, :2]).item()
        return np.asarray(scipy.ndimage.gaussian_filter1d(probabilities, self._least_error / step))

    def expected(self, belief: Belief, probabilities: Matrix) -> Matrix:
        mean = (probabilities * self._candidates(belief)).sum(axis=1, keepdims=True)
        return np.asarray(mean, np.float32)

    def feature(self, belief: Belief, predicted: Matrix) -> Matrix:
        """It moves the belief toward the prediction, and leaves its width."""
        mean = self.expected(belief, belief.probabilities)
        steps = (self._candidates(belief) - mean).clip(-2, 2)
        return np.asarray(_TUNED.score_sharpness * steps * (predicted - mean), np.float32)

    def log_likelihood(self, values: Floats, belief: Belief, votes: Floats) -> Floats:
        odds, offset, log_slope, log_error = values.clip(-20, 20)
        careful = expit(-odds)
        correlation = min(self.reliability.overall / careful, 1)
        variance = (1 - correlation**2) * self._variance + np.exp(2 * log_error)
        standard = self.targets(votes)
        errors = standard - offset - np.exp(log_slope) * self._candidates(belief)
        near = careful * _normal(errors, variance + self._least_error**2)
        anywhere = expit(odds) * _normal(standard - self._mean, self._variance)
        return np.asarray(np.log(near + anywhere + 1e-300))

    def expected_vote(self, values: Floats, truth: Matrix) -> Floats:
        careful = values[1] + np.exp(values[2]) * truth
        return np.asarray(careful + expit(values[0]) * (self._mean - careful))

    def _candidates(self, belief: Belief) -> Floats:
        return (belief.candidates - self._scale.mean) / self._scale.deviation


def vote_model_for(examples: Examples, votes: Floats, belief: Belief) -> VoteModel:
    if not examples.classes:
        return ScoreVotes(examples, votes, belief)
    return (SetVotes if examples.kind.has_parts else ClassVotes)(examples, votes, belief)


def _normal(errors: Floats, variance: float) -> Floats:
    return np.asarray(np.exp(np.maximum(errors**2 * (-0.5 / variance), -50)) / np.sqrt(variance))
