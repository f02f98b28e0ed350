"""Spreads what a few verified rows show over all the others."""

from dataclasses import replace

import numpy as np

from labelsieve.methods.auto.beliefs import Batch, Belief, Judge, one_hot
from labelsieve.methods.auto.correction import Correction
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.linear import FoldWeights

_ROUNDS = 8
_VERIFIED_WEIGHT = 3
"""In learning the classes again, a surprise in a verified row counts as that many rows'."""
_EXPLAINED = 0.8
"""About this much of the targets' spread comes back in the clue, which should have 1."""


def learn_from_verified(judge: Judge, evidence: Evidence) -> Judge:
    sample = evidence.sample
    checked = ~np.isnan(sample.verified)
    if not checked.any():
        return judge
    unaided = judge(sample)
    correction = Correction(unaided, sample)
    if not (evidence.ridge and sample.examples.task == "class"):
        return lambda batch: correction.apply(judge(batch), batch.examples)

    # Corrected labels teach the classes better than the given ones did, which corrects more labels.
    truth = one_hot(sample.verified[checked], len(sample.examples.classes))
    belief = unaided
    for _ in range(_ROUNDS):
        targets = correction.apply(belief, sample.examples).chances
        targets[checked] += _VERIFIED_WEIGHT * (truth - targets[checked])
        targets -= targets.mean(axis=0)
        relearnt = evidence.ridge.fit(targets / max(_EXPLAINED * targets.std(), 1e-6))
        belief = _with_clue(unaided, relearnt, sample)
        correction = Correction(belief, sample)
    return lambda batch: correction.apply(_with_clue(judge(batch), relearnt, batch), batch.examples)


def _with_clue(belief: Belief, model: FoldWeights, batch: Batch) -> Belief:
    assert batch.features is not None
    return replace(belief, clues=[*belief.clues, model.predict(batch.features, batch.folds)])
