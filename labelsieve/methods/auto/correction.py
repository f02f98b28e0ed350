"""A small model, fitted on verified rows, of how far to believe the label and each clue.

It is a model of the truth given the row and its label. So it does not matter whether the rows were
drawn at random or taken from the top of a ranking.
"""

from dataclasses import replace

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.beliefs import Batch, Belief, one_hot
from labelsieve.methods.auto.optimise import MOST_CLASSES_FOR_PAIRS, Parameters, minimise, softmax
from labelsieve.methods.auto.trust import Sources
from labelsieve.schemas.examples import Examples

_MOST_CELLS = 500_000
# How far each kind of parameter may stray from "the unaided belief is right", in log odds.
_UNAIDED, _LABEL, _CLUE, _CLASS, _RATER = 0.8, 2.0, 0.3, 0.4, 0.7
_ROWS_FOR_FULL_FREEDOM = 60
"""The first few rows that a person verifies tend to be the odd ones."""
_SLIPS = 0.01
"""People slip too, and one verified row must not overturn what a thousand others show."""


class Correction:
    """A softmax over each row's candidates, with a Gaussian prior on every parameter."""

    def __init__(self, belief: Belief, sample: Batch) -> None:
        self._sources = Sources(sample.examples)
        self._classes = len(sample.examples.classes)
        width = belief.chances.shape[1]
        rows = np.flatnonzero(~np.isnan(sample.verified))[: _MOST_CELLS // width]
        belief, examples = belief.take(rows), sample.examples.take(rows)
        nearest = np.abs(belief.candidates - sample.verified[rows, None]).argmin(axis=1)
        truth = one_hot(nearest.astype(np.float64), width)
        terms = self._terms(belief, examples)
        given, raters = self._given(examples), self._sources.raters(examples)
        freedom = min(1, np.sqrt(len(rows) / _ROWS_FOR_FULL_FREEDOM))
        spreads = {name: freedom * part for name, part in self._spreads(len(terms)).items()}

        def scaled(standard: Parameters) -> Parameters:
            return {name: spread * standard[name] for name, spread in spreads.items()}

        def loss(standard: Parameters) -> tuple[float, Parameters]:
            chances = self._chances(scaled(standard), belief, examples, terms)
            hit = (chances * truth).sum(axis=1, keepdims=True, dtype=np.float64)
            likelihood = hit + _SLIPS / width
            by_logit = (chances - truth) * (hit / likelihood).astype(np.float32)
            by_label = (by_logit * belief.right).sum(axis=1)
            gradient = {
                "terms": terms.reshape(len(terms), -1) @ by_logit.ravel(),
                "rater": np.bincount(raters, by_label, self._sources.count),
                "true": by_logit.sum(axis=0),
                "given": np.bincount(given, by_label, self._classes + 1),
            }
            if "pair" in spreads:
                gradient["pair"] = np.zeros(spreads["pair"].shape)
                np.add.at(gradient["pair"], given, by_logit)
            value = (
                sum((part**2).sum() for part in standard.values()) / 2 - np.log(likelihood).sum()
            )
            return value, {
                name: gradient[name] * spreads[name] + standard[name] for name in spreads
            }

        self._found = scaled(minimise(loss, {name: 0 * part for name, part in spreads.items()}))

    def apply(self, belief: Belief, examples: Examples) -> Belief:
        terms = self._terms(belief, examples)
        return replace(belief, chances=self._chances(self._found, belief, examples, terms))

    def _spreads(self, terms: int) -> Parameters:
        classes, raters = self._classes, self._sources.count
        spreads = {
            "terms": np.array([_UNAIDED, _LABEL] + [_CLUE] * (terms - 2)),
            "rater": np.full(raters, _RATER if raters > 1 else 0.0),
        }
        if classes:
            spreads |= {"true": np.full(classes, _CLASS), "given": np.full(classes + 1, _CLASS)}
        if 0 < classes <= MOST_CLASSES_FOR_PAIRS:
            spreads["pair"] = np.full((classes + 1, classes), _CLASS)
        return spreads

    def _terms(self, belief: Belief, examples: Examples) -> Matrix:
        # The floor lets verified rows overrule a belief that was sure and wrong.
        unaided = np.log(belief.chances + 1e-3 / belief.chances.shape[1])
        trusted = belief.right * self._sources.confidence(examples)[:, None]
        return np.stack([unaided, belief.right, trusted, *belief.clues], dtype=np.float32)

    def _given(self, examples: Examples) -> Ints:
        """The given class. An empty label, like every score, gets the number after the last."""
        if not self._classes:
            return np.zeros(len(examples), np.int64)
        return np.nan_to_num(examples.labels, nan=self._classes).astype(np.int64)

    def _chances(
        self, found: Parameters, belief: Belief, examples: Examples, terms: Matrix
    ) -> Matrix:
        given = self._given(examples)
        logits = terms[0] + np.tensordot(found["terms"].astype(np.float32), terms, 1)
        logits += belief.right * found["rater"][self._sources.raters(examples), None]
        if self._classes:
            logits += found["true"] + belief.right * found["given"][given, None]
        if "pair" in found:
            logits += found["pair"][given]
        return softmax(logits)
