"""Spreads what a few verified rows show over all the others, by the model in `correction`."""

from dataclasses import replace

import numpy as np

from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.features.linear import FoldWeights
from labelsieve.methods.auto.noise.correction import ConditionalLogit
from labelsieve.methods.auto.noise.model import Belief, Posterior
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.verified


def learn_from_verified(posterior: Posterior, context: Context) -> Posterior:
    sample = context.sample
    verified = ~np.isnan(sample.verified)
    if not verified.any():
        return posterior
    unaided = posterior(sample)
    correction = Correction(unaided, sample, context.optimiser)
    if not (context.ridge and sample.examples.classes) or sample.examples.kind.has_parts:
        return lambda batch: correction.apply(posterior(batch), batch.examples)

    # Corrected labels teach the classes better than the given ones did, which corrects more labels.
    truth = sample.examples.kind.targets(sample.verified[verified])
    belief = unaided
    for _ in range(_TUNED.rounds):
        targets = correction.apply(belief, sample.examples).probabilities
        targets[verified] += _TUNED.weight * (truth - targets[verified])
        targets -= targets.mean(axis=0)
        relearnt = context.ridge.fit(targets / max(_TUNED.explained_share * targets.std(), 1e-6))
        belief = _with_feature(unaided, relearnt, sample)
        correction = Correction(belief, sample, context.optimiser)
    return lambda batch: correction.apply(
        _with_feature(posterior(batch), relearnt, batch), batch.examples
    )


def _with_feature(belief: Belief, model: FoldWeights, batch: Batch) -> Belief:
    assert batch.features is not None
    return replace(belief, features=[*belief.features, model.predict(batch.features, batch.folds)])


class Correction:
    def __init__(self, belief: Belief, sample: Batch, optimiser: Optimiser) -> None:
        self._logit = logit = ConditionalLogit(sample.examples)
        width = belief.probabilities.shape[1]
        rows = np.flatnonzero(~np.isnan(sample.verified))[: _TUNED.max_cells // width]
        self._belief, self._examples = belief.take(rows), sample.examples.take(rows)
        nearest = np.abs(self._belief.candidates - sample.verified[rows, None]).argmin(axis=1)
        self._truth = np.eye(width, dtype=np.float32)[nearest]
        self._terms = logit.terms(self._belief, self._examples)
        freedom = min(1, np.sqrt(len(rows) / _TUNED.rows_for_full_spread))
        self._spreads = {name: freedom * part for name, part in logit.spreads(belief).items()}
        self._values = self._scaled(optimiser.minimise(self.objective()))

    def objective(self) -> Objective:
        """Its parameters are in units of their prior's spread."""
        start = {name: 0 * part for name, part in self._spreads.items()}
        return Objective("model of the verified rows", self._loss, start)

    def apply(self, belief: Belief, examples: Examples) -> Belief:
        terms = self._logit.terms(belief, examples)
        corrected = self._logit.predict(self._values, belief, examples, terms)
        # Enough verified rows tell noise from a hard task, and then caution has no part.
        trust = np.float32(min(1, len(self._truth) / _TUNED.trusted_rows))
        probabilities = trust * corrected + (1 - trust) * belief.probabilities
        cautious = trust * corrected + (1 - trust) * belief.cautious
        return replace(belief, probabilities=probabilities, cautious=cautious)

    def _loss(self, standard: Values) -> tuple[float, Values]:
        rows, spreads = (self._belief, self._examples, self._terms), self._spreads
        probabilities = self._logit.predict(self._scaled(standard), *rows)
        hit = (probabilities * self._truth).sum(axis=1, keepdims=True, dtype=np.float64)
        likelihood = hit + _TUNED.slip_rate / probabilities.shape[1]
        by_logit = (probabilities - self._truth) * (hit / likelihood).astype(np.float32)
        gradient = self._logit.gradient(by_logit, *rows)
        loss = sum((part**2).sum() for part in standard.values()) / 2 - np.log(likelihood).sum()
        return loss, {name: gradient[name] * spreads[name] + standard[name] for name in spreads}

    def _scaled(self, standard: Values) -> Values:
        return {name: spread * standard[name] for name, spread in self._spreads.items()}
