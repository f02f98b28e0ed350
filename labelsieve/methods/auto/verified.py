"""Learns from verified rows how far to believe the unaided judgement, the label and each clue.

The model is of the truth given the row and its label. So it does not matter whether the rows were
drawn at random or taken from the top of a ranking.
"""

from dataclasses import replace

import numpy as np

from labelsieve.methods.auto.beliefs import Batch, Belief, Judge, one_hot
from labelsieve.methods.auto.descriptions import Matrix
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.optimise import MOST_CLASSES_FOR_PAIRS, Parameters, minimise, softmax
from labelsieve.methods.auto.trust import Sources
from labelsieve.schemas.examples import Examples, Ints

_MOST_CELLS = 500_000
# How far each kind of parameter may stray from "the unaided judgement is right".
_UNAIDED, _LABEL, _CLUE, _CLASS, _RATER = 0.5, 2.0, 0.4, 0.5, 0.7
_VERIFIED_WEIGHT = 5
"""In learning the classes again, a surprise in a verified row counts as that many rows'."""


def learn_from_verified(judge: Judge, evidence: Evidence) -> Judge:
    sample = evidence.sample
    checked = ~np.isnan(sample.verified)
    if not checked.any():
        return judge
    unaided = judge(sample)
    correction = Correction(unaided, sample)
    if not (evidence.ridge and sample.examples.task == "class"):
        return lambda batch: correction.apply(judge(batch), batch.examples)

    # The corrected labels teach the classes better than the given ones did.
    targets = correction.apply(unaided, sample.examples).chances
    truth = one_hot(sample.verified[checked], targets.shape[1])
    targets[checked] += _VERIFIED_WEIGHT * (truth - targets[checked])
    relearnt = evidence.ridge.fit(targets - targets.mean(axis=0))
    assert sample.features is not None
    spread = max(float(relearnt.predict(sample.features, sample.folds).std()), 1e-6)

    def with_clue(belief: Belief, batch: Batch) -> Belief:
        assert batch.features is not None
        clue = relearnt.predict(batch.features, batch.folds) / spread
        return replace(belief, clues=[*belief.clues, clue])

    second = Correction(with_clue(unaided, sample), sample)
    return lambda batch: second.apply(with_clue(judge(batch), batch), batch.examples)


class Correction:
    """A softmax over each row's candidates, with a Gaussian prior on every parameter."""

    def __init__(self, belief: Belief, sample: Batch) -> None:
        self._sources = Sources(sample.examples)
        self._classes = len(sample.examples.classes)
        width = belief.chances.shape[1]
        rows = np.flatnonzero(~np.isnan(sample.verified))[: _MOST_CELLS // width]
        examples = sample.examples.take(rows)
        clues = np.stack([clue[rows] for clue in belief.clues])
        belief = Belief(belief.chances[rows], belief.candidates[rows], belief.right[rows], [*clues])
        nearest = np.abs(belief.candidates - sample.verified[rows, None]).argmin(axis=1)
        truth = one_hot(nearest.astype(np.float64), width)
        terms = self._terms(belief, examples)
        given, raters = self._given(examples), self._sources.raters(examples)

        pairs = self._classes <= MOST_CLASSES_FOR_PAIRS
        spreads = {
            "terms": np.array([_UNAIDED, _LABEL] + [_CLUE] * (len(terms) - 2)),
            "true": np.full(width, _CLASS if self._classes else 0),
            "given": np.full(self._classes + 1, _CLASS if self._classes else 0),
            "pair": np.full((self._classes + 1, width), _CLASS if self._classes and pairs else 0),
            "rater": np.full(self._sources.count, _RATER if self._sources.count > 1 else 0),
        }
        free = {name: spread for name, spread in spreads.items() if spread.any()}

        def scaled(standard: Parameters) -> Parameters:
            return {name: spread * standard.get(name, 0) for name, spread in spreads.items()}

        def loss(standard: Parameters) -> tuple[float, Parameters]:
            chances = self._chances(scaled(standard), belief, examples, terms)
            by_logit = chances - truth
            by_label = (by_logit * belief.right).sum(axis=1)
            by_pair = np.zeros((self._classes + 1 if "pair" in free else 0, width))
            if "pair" in free:
                np.add.at(by_pair, given, by_logit)
            gradient = {
                "terms": terms.reshape(len(terms), -1) @ by_logit.ravel(),
                "true": by_logit.sum(axis=0),
                "given": np.bincount(given, by_label, self._classes + 1),
                "pair": by_pair,
                "rater": np.bincount(raters, by_label, self._sources.count),
            }
            value = -(np.log(chances) * truth).sum(dtype=np.float64)
            value += sum((part**2).sum() for part in standard.values()) / 2
            return value, {name: gradient[name] * free[name] + standard[name] for name in free}

        self._found = scaled(minimise(loss, {name: np.zeros(free[name].shape) for name in free}))

    def apply(self, belief: Belief, examples: Examples) -> Belief:
        terms = self._terms(belief, examples)
        return replace(belief, chances=self._chances(self._found, belief, examples, terms))

    def _terms(self, belief: Belief, examples: Examples) -> Matrix:
        # The floor lets verified rows overrule a judgement that was sure and wrong.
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
        trust = found["given"][given] + found["rater"][self._sources.raters(examples)]
        logits = terms[0] + np.tensordot(found["terms"].astype(np.float32), terms, 1)
        return softmax(
            logits + found["true"] + found["pair"][given] + belief.right * trust[:, None]
        )
