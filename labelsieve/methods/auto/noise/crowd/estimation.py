"""Fits a model of the raters and a prior over the items, in turn.

    P(true = k | x, votes) ∝ P(true = k | x) · Π_votes P(vote | true = k, rater)
    P(true = k | x)        = softmax_k(Σ_e w_e · evidence_e(x)[k] + b_k)

This is the expectation and maximisation of Raykar et al. (2010), "Learning from crowds". w and b
maximise the likelihood of the votes, so texts that say nothing get no weight and the votes decide.
"""

from collections.abc import Iterator

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import Chunk, RaterModel
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values, softmax
from labelsieve.methods.auto.parameters import PARAMETERS


class CrowdFit:
    def __init__(self, raters: RaterModel, context: Context) -> None:
        self.raters, self._context, sample = raters, context, context.sample.rows
        self._values: Values = {"weights": np.zeros(0), "bias": np.zeros(len(raters.candidates))}
        self._place = np.full(len(context.examples), len(sample))
        self._place[sample] = np.arange(len(sample))

    @property
    def weights(self) -> Matrix:
        """Of each kind of evidence."""
        return self._values["weights"].astype(np.float32)

    def log_prior(self, evidence: Matrix) -> Matrix:
        """Up to a constant. `evidence` is kinds × items × candidates."""
        return _logits(self._values, evidence)

    def log_likelihood(self, rows: Ints) -> Matrix:
        """Of each item's votes."""
        chunks = self.raters.chunks(rows)
        return np.vstack([each.by_item(self.raters.log_likelihood(each)) for each in chunks])

    def improve(self, evidence: Matrix) -> None:
        """One round. `evidence` is the sample's; other items have the sample's mean prior."""
        raters, sample = self.raters, self._context.sample.rows
        if len(evidence) != len(self.weights):
            self._values["weights"] = np.zeros(len(evidence))
        count = max(TUNED.tuning_cells // len(raters.candidates), PARAMETERS.classes.min_rows)
        votes = self.log_likelihood(sample[:count])
        objective = prior_objective(evidence[:, :count], votes, self._values)
        # A round need only improve on the last, and one that starts at the best cannot converge.
        self._values = Optimiser().minimise(objective)
        if not raters.teaching.any():
            return
        of_sample = softmax(self.log_prior(evidence))
        log_priors = np.log(np.vstack([of_sample, of_sample.mean(axis=0)]))
        teaching = np.flatnonzero(raters.teaching)
        raters.learn(self._beliefs(teaching, log_priors))
        shuffled = teaching[np.argsort(self._place[teaching], kind="stable")]
        tuning = next(raters.chunks(shuffled, TUNED.tuning_cells))
        raters.tune(tuning, log_priors[self._place[tuning.rows]])

    def _beliefs(self, rows: Ints, log_priors: Matrix) -> Iterator[tuple[Chunk, Matrix]]:
        raters, verified = self.raters, self._context.examples.verified
        for chunk in raters.chunks(rows):
            votes = chunk.by_item(raters.log_likelihood(chunk))
            belief = softmax(log_priors[self._place[chunk.rows]] + votes)
            if verified is not None:
                belief = with_verified(belief, raters.candidates, verified[chunk.rows])
            yield chunk, belief


def with_verified(probabilities: Matrix, candidates: Floats, verified: Floats) -> Matrix:
    """A copy, in which each verified item is certain of the candidate nearest its label."""
    known, probabilities = np.flatnonzero(~np.isnan(verified)), probabilities.copy()
    probabilities[known] = 0
    probabilities[known, np.abs(candidates - verified[known, None]).argmin(axis=1)] = 1
    return probabilities


def prior_objective(evidence: Matrix, log_likelihood: Matrix, start: Values) -> Objective:
    likelihood, items = softmax(log_likelihood), len(log_likelihood)
    spreads = {"weights": TUNED.weight_spread, "bias": TUNED.bias_spread}

    def loss(values: Values) -> tuple[float, Values]:
        prior = softmax(_logits(values, evidence))
        joint = prior * likelihood
        chance = joint.sum(axis=1, keepdims=True, dtype=np.float64)
        by_logit = prior - joint / chance.astype(np.float32)
        gradient = {"weights": np.tensordot(evidence, by_logit, 2), "bias": by_logit.sum(axis=0)}
        penalty = sum(((values[name] / each) ** 2).sum() for name, each in spreads.items()) / 2
        return (penalty - np.log(chance).sum()) / items, {
            name: (gradient[name] + values[name] / each**2) / items
            for name, each in spreads.items()
        }

    steps = {"bias": float(np.sqrt(likelihood.shape[1]))}
    return Objective("model of the crowd's items", loss, start, steps)


def _logits(values: Values, evidence: Matrix) -> Matrix:
    weights, bias = (values[name].astype(np.float32) for name in ("weights", "bias"))
    return np.asarray(np.tensordot(weights, evidence, 1) + bias)
