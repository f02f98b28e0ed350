"""A belief, corrected by what some rows reveal of their truth.

    P(truth = c | row, label) = softmax_c((1 + a) · log belief_c + b · [c agrees with the label]
                                          + Σ_f w_f · feature_fc + terms by class and rater)

This is a conditional logit (McFadden 1974) over each row's candidates, with a Gaussian prior of
mean 0 on every parameter. It is a model of the truth given the row and its label, so it does not
matter whether the rows that it learns from were drawn at random or from the top of a ranking.
"""

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.noise.provenance import Provenance
from labelsieve.methods.auto.optimiser import Values, softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.verified


class ConditionalLogit:
    def __init__(self, sample: Examples) -> None:
        self._provenance = Provenance(sample)
        self._classes = 0 if sample.kind.has_parts else len(sample.classes)

    def spreads(self, belief: Belief) -> Values:
        """Those of the parameters' priors. The last of the `terms` are the belief's features."""
        classes, raters, by_class = self._classes, self._provenance.rater_count, _TUNED.class_spread
        features = [_TUNED.evidence_spread] * (1 + len(belief.features))
        spreads = {
            "terms": np.array([_TUNED.unaided_spread, _TUNED.label_spread, *features]),
            "rater": np.full(raters, _TUNED.rater_spread if raters > 1 else 0.0),
        }
        if classes:
            spreads |= {"true": np.full(classes, by_class), "given": np.full(classes + 1, by_class)}
        if 0 < classes <= PARAMETERS.classes.max_paired_classes:
            spreads["pair"] = np.full((classes + 1, classes), by_class)
        return spreads

    def terms(self, belief: Belief, examples: Examples) -> Matrix:
        floor = _TUNED.unaided_floor / belief.probabilities.shape[1]
        unaided = np.log(belief.probabilities + floor)
        trusted = belief.right * self._provenance.confidence(examples)[:, None]
        return np.stack([unaided, belief.right, trusted, *belief.features], dtype=np.float32)

    def predict(self, values: Values, belief: Belief, examples: Examples, terms: Matrix) -> Matrix:
        given = self._given(examples)
        logits = terms[0] + np.tensordot(values["terms"].astype(np.float32), terms, 1)
        logits += belief.right * values["rater"][self._provenance.raters(examples), None]
        if self._classes:
            logits += values["true"] + belief.right * values["given"][given, None]
        if "pair" in values:
            logits += values["pair"][given]
        return softmax(logits)

    def gradient(
        self, by_logit: Matrix, belief: Belief, examples: Examples, terms: Matrix
    ) -> Values:
        """Of a loss whose gradient by the logits is `by_logit`."""
        given, raters = self._given(examples), self._provenance.raters(examples)
        by_label = (by_logit * belief.right).sum(axis=1)
        gradient = {
            "terms": terms.reshape(len(terms), -1) @ by_logit.ravel(),
            "rater": np.bincount(raters, by_label, self._provenance.rater_count),
            "true": by_logit.sum(axis=0),
            "given": np.bincount(given, by_label, self._classes + 1),
        }
        if 0 < self._classes <= PARAMETERS.classes.max_paired_classes:
            gradient["pair"] = np.zeros((self._classes + 1, self._classes))
            np.add.at(gradient["pair"], given, by_logit)
        return gradient

    def _given(self, examples: Examples) -> Ints:
        """The given class. An empty label, like every score, gets the number after the last."""
        if not self._classes:
            return np.zeros(len(examples), np.int64)
        return np.nan_to_num(examples.labels, nan=self._classes).astype(np.int64)
