"""Spreads what a few verified rows show over all the others.

    P(truth = c | row, label) = softmax_c((1 + a) · log belief_c + b · [c agrees with the label]
                                          + Σ_f w_f · feature_fc + terms by class and rater)

This is a conditional logit (McFadden 1974) over each row's candidates, fitted on the verified rows
with a Gaussian prior of mean 0 on every parameter. It is a model of the truth given the row and its
label, so it does not matter whether the rows were drawn at random or from the top of a ranking.
"""

from dataclasses import replace

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.features.linear import FoldWeights
from labelsieve.methods.auto.noise.model import Belief, Posterior
from labelsieve.methods.auto.noise.provenance import Provenance
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values, softmax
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
        self._provenance = Provenance(sample.examples)
        self._classes = 0 if sample.examples.kind.has_parts else len(sample.examples.classes)
        width = belief.probabilities.shape[1]
        rows = np.flatnonzero(~np.isnan(sample.verified))[: _TUNED.max_cells // width]
        self._belief, self._examples = belief.take(rows), sample.examples.take(rows)
        nearest = np.abs(self._belief.candidates - sample.verified[rows, None]).argmin(axis=1)
        self._truth = np.eye(width, dtype=np.float32)[nearest]
        self._verified_terms = self._terms(self._belief, self._examples)
        freedom = min(1, np.sqrt(len(rows) / _TUNED.rows_for_full_spread))
        self._spreads = {name: freedom * part for name, part in self._full_spreads().items()}
        self._values = self._scaled(optimiser.minimise(self.objective()))

    def objective(self) -> Objective:
        """Its parameters are in units of their prior's spread."""
        start = {name: 0 * part for name, part in self._spreads.items()}
        return Objective("model of the verified rows", self._loss, start)

    def apply(self, belief: Belief, examples: Examples) -> Belief:
        terms = self._terms(belief, examples)
        corrected = self._predict(self._values, belief, examples, terms)
        # Enough verified rows tell noise from a hard task, and then caution has no part.
        trust = np.float32(min(1, len(self._truth) / _TUNED.trusted_rows))
        probabilities = trust * corrected + (1 - trust) * belief.probabilities
        cautious = trust * corrected + (1 - trust) * belief.cautious
        return replace(belief, probabilities=probabilities, cautious=cautious)

    def _loss(self, standard: Values) -> tuple[float, Values]:
        belief, examples, terms = self._belief, self._examples, self._verified_terms
        given, spreads = self._given(examples), self._spreads
        probabilities = self._predict(self._scaled(standard), belief, examples, terms)
        hit = (probabilities * self._truth).sum(axis=1, keepdims=True, dtype=np.float64)
        likelihood = hit + _TUNED.slip_rate / probabilities.shape[1]
        by_logit = (probabilities - self._truth) * (hit / likelihood).astype(np.float32)
        by_label = (by_logit * belief.right).sum(axis=1)
        raters = self._provenance.raters(examples)
        gradient = {
            "terms": terms.reshape(len(terms), -1) @ by_logit.ravel(),
            "rater": np.bincount(raters, by_label, self._provenance.rater_count),
            "true": by_logit.sum(axis=0),
            "given": np.bincount(given, by_label, self._classes + 1),
        }
        if "pair" in spreads:
            gradient["pair"] = np.zeros(spreads["pair"].shape)
            np.add.at(gradient["pair"], given, by_logit)
        loss = sum((part**2).sum() for part in standard.values()) / 2 - np.log(likelihood).sum()
        return loss, {name: gradient[name] * spreads[name] + standard[name] for name in spreads}

    def _scaled(self, standard: Values) -> Values:
        return {name: spread * standard[name] for name, spread in self._spreads.items()}

    def _full_spreads(self) -> Values:
        classes, raters, by_class = self._classes, self._provenance.rater_count, _TUNED.class_spread
        features = [_TUNED.evidence_spread] * (len(self._verified_terms) - 2)
        spreads = {
            "terms": np.array([_TUNED.unaided_spread, _TUNED.label_spread, *features]),
            "rater": np.full(raters, _TUNED.rater_spread if raters > 1 else 0.0),
        }
        if classes:
            spreads |= {"true": np.full(classes, by_class), "given": np.full(classes + 1, by_class)}
        if 0 < classes <= PARAMETERS.classes.max_paired_classes:
            spreads["pair"] = np.full((classes + 1, classes), by_class)
        return spreads

    def _terms(self, belief: Belief, examples: Examples) -> Matrix:
        floor = _TUNED.unaided_floor / belief.probabilities.shape[1]
        unaided = np.log(belief.probabilities + floor)
        trusted = belief.right * self._provenance.confidence(examples)[:, None]
        return np.stack([unaided, belief.right, trusted, *belief.features], dtype=np.float32)

    def _given(self, examples: Examples) -> Ints:
        """The given class. An empty label, like every score, gets the number after the last."""
        if not self._classes:
            return np.zeros(len(examples), np.int64)
        return np.nan_to_num(examples.labels, nan=self._classes).astype(np.int64)

    def _predict(self, values: Values, belief: Belief, examples: Examples, terms: Matrix) -> Matrix:
        given = self._given(examples)
        logits = terms[0] + np.tensordot(values["terms"].astype(np.float32), terms, 1)
        logits += belief.right * values["rater"][self._provenance.raters(examples), None]
        if self._classes:
            logits += values["true"] + belief.right * values["given"][given, None]
        if "pair" in values:
            logits += values["pair"][given]
        return softmax(logits)
