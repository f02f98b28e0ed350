"""Learns which raters, and which confidences, go with wrong labels."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from labelsieve.arrays import Floats, Ints
from labelsieve.methods.auto.beliefs import Batch, Belief, Judge
from labelsieve.methods.auto.optimise import Parameters, minimise
from labelsieve.schemas.examples import Examples

_RATER_SPREAD = 1.0
_CONFIDENCE_SLOPE = -0.4
"""In log odds of a wrong label per standard deviation, before the rows have had their say."""
_CONFIDENCE_SPREAD = 0.5


class Sources:
    """Where each label came from, in numbers that a model can weigh."""

    def __init__(self, sample: Examples) -> None:
        self.count = len(sample.rater_names) + 1
        known = np.empty(0) if sample.confidence is None else sample.confidence
        self._known = np.sort(known[~np.isnan(known)])

    def raters(self, examples: Examples) -> Ints:
        """Labels of unknown origin count as one more rater's."""
        return np.zeros(len(examples), np.int64) if examples.raters is None else examples.raters + 1

    def confidence(self, examples: Examples) -> Floats:
        """By rank, so that its unit does not matter, and 0 where it is unknown."""
        if examples.confidence is None or len(self._known) == 0:
            return np.zeros(len(examples))
        below = np.searchsorted(self._known, examples.confidence, "left")
        up_to = np.searchsorted(self._known, examples.confidence, "right")
        standard = ((below + up_to) / len(self._known) - 1) * np.sqrt(3)
        return np.where(np.isnan(examples.confidence), 0, standard)


def weigh_sources(judge: Judge, sample: Batch, measured: bool) -> Judge:
    """Gives each row its own prior odds of being wrong, in place of the dataset's.

    Unless the judge's chances were `measured` against labels, they cannot test a confidence.
    """
    if sample.examples.raters is None and sample.examples.confidence is None:
        return judge
    sources, labelled = Sources(sample.examples), sample.examples.labelled
    raters = sources.raters(sample.examples)[labelled]
    confidence = sources.confidence(sample.examples)[labelled]
    p_wrong = judge(sample).p_wrong[labelled].clip(1e-6, 1 - 1e-6)
    posterior, prior = logit(p_wrong), logit(p_wrong.mean())

    spread = _CONFIDENCE_SPREAD if measured else 0

    def slope(found: Parameters) -> Floats:
        return _CONFIDENCE_SLOPE + spread * found["slope"]

    def loss(found: Parameters) -> tuple[float, Parameters]:
        shift = found["raters"][raters] + slope(found) * confidence
        value = (np.logaddexp(0, prior + shift) - np.logaddexp(0, posterior + shift)).sum()
        by_shift = expit(prior + shift) - expit(posterior + shift)
        by_rater = found["raters"] / _RATER_SPREAD
        return value + (by_rater @ by_rater + found["slope"] ** 2) / 2, {
            "raters": np.bincount(raters, by_shift, sources.count) + by_rater / _RATER_SPREAD,
            "slope": spread * (by_shift @ confidence) + found["slope"],
        }

    found = minimise(loss, {"raters": np.zeros(sources.count), "slope": np.array(0.0)})

    def weighed(batch: Batch) -> Belief:
        belief = judge(batch)
        shift = found["raters"][sources.raters(batch.examples)]
        shift += slope(found) * sources.confidence(batch.examples)
        chances = belief.chances * np.where(belief.right, 1, np.exp(shift[:, None]))
        chances /= chances.sum(axis=1, keepdims=True)
        return replace(belief, chances=chances.astype(np.float32))

    return weighed
