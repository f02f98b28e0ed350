"""Fits the correction of the belief together with each source's errors.

    maximise  Σ_sources Σ_rows log Σ_c P(truth = c | row, label) · P(vote | truth = c)

The first factor is `noise.correction`'s, and the second a `VoteModel`. A verified label is one more
source, which hardly errs. Each source has a term of its own, which is a composite likelihood, so
that two sources with the same mistakes do not prove each other right.
"""

from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.context import Batch
from labelsieve.methods.auto.noise.correction import ConditionalLogit
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.opinions.voter import Voter
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.verified
_STEP = 1e-3
"""A source has a few parameters, whose gradients are taken numerically."""


class VoteFit:
    def __init__(self, belief: Belief, sample: Batch, voters: Sequence[Voter], taught: int) -> None:
        """The last `taught` of the belief's features were learnt from the votes."""
        self._logit, self._voters = ConditionalLogit(sample.examples), voters
        width, verified = belief.probabilities.shape[1], ~np.isnan(sample.verified)
        known = np.any([verified, *(voter.voted for voter in voters)], axis=0)
        rows = np.flatnonzero(known)[: _TUNED.max_cells // width]
        belief, examples = belief.take(rows), sample.examples.take(rows)
        self._rows = belief, examples, self._logit.terms(belief, examples)
        places = [np.flatnonzero(voter.voted[rows]) for voter in voters]
        self._votes = [
            (place, belief.take(place), voter.votes[rows[place]])
            for voter, place in zip(voters, places, strict=True)
        ]
        self._verified = place = np.flatnonzero(verified[rows])
        nearest = np.abs(belief.candidates[place] - sample.verified[rows[place], None]).argmin(1)
        self._truth = np.log(np.eye(width)[nearest] + _TUNED.slip_rate / width)

        spreads = self._logit.spreads(belief)
        spreads["terms"][len(spreads["terms"]) - taught :] = PARAMETERS.opinions.taught_spread
        freedom = min(1, np.sqrt(len(rows) / _TUNED.rows_for_full_spread))
        self._spreads = {name: freedom * part for name, part in spreads.items()}
        self._values = {name: 0 * part for name, part in spreads.items()}

    def objective(self) -> Objective:
        """The correction's parameters are in units of their prior's spread."""
        start = {name: 0 * part for name, part in self._spreads.items()}
        start |= {str(at): voter.model.start() for at, voter in enumerate(self._voters)}
        return Objective("model of the opinions", self._loss, start)

    def solve(self, optimiser: Optimiser) -> None:
        found = optimiser.minimise(self.objective())
        self._values = self._scaled(found)
        for at, voter in enumerate(self._voters):
            voter.values = found[str(at)]

    def predict(self, belief: Belief, examples: Examples) -> Matrix:
        """Each row's probabilities before its own votes are counted."""
        terms = self._logit.terms(belief, examples)
        return self._logit.predict(self._values, belief, examples, terms)

    def _loss(self, values: Values) -> tuple[float, Values]:
        prior = self._logit.predict(self._scaled(values), *self._rows)
        by_logit, gradient = np.zeros_like(prior), {}
        loss = sum((values[name] ** 2).sum() for name in self._spreads) / 2

        evidence, posterior = _condition(prior[self._verified], self._truth)
        by_logit[self._verified] = prior[self._verified] - posterior
        loss -= evidence
        for at, (voter, (rows, belief, votes)) in enumerate(
            zip(self._voters, self._votes, strict=True)
        ):
            own, model = values[str(at)], voter.model
            likelihood = model.log_likelihood(own, belief, votes)
            evidence, posterior = _condition(prior[rows], likelihood)
            by_logit[rows] += voter.weight * (prior[rows] - posterior)
            loss += model.penalty(own) - voter.weight * evidence
            changes = [
                model.penalty(moved)
                - model.penalty(own)
                - voter.weight
                * (posterior * (model.log_likelihood(moved, belief, votes) - likelihood)).sum()
                for moved in own + _STEP * np.eye(len(own))
            ]
            gradient[str(at)] = np.array(changes) / _STEP
        by_value = self._logit.gradient(by_logit, *self._rows)
        for name, spread in self._spreads.items():
            gradient[name] = by_value[name] * spread + values[name]
        return loss, gradient

    def _scaled(self, standard: Values) -> Values:
        return {name: spread * standard[name] for name, spread in self._spreads.items()}


def _condition(prior: Matrix, log_likelihood: Floats) -> tuple[float, Floats]:
    """The log probability of all the votes, and each row's posterior."""
    top = log_likelihood.max(axis=1, keepdims=True)
    joint = prior * np.exp(log_likelihood - top)
    total = joint.sum(axis=1, keepdims=True)
    return float((np.log(total) + top).sum()), joint / total
