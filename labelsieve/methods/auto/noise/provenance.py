"""Gives each row its own prior odds of being wrong, from its rater and its confidence.

    logit p_wrong' = logit p_wrong + offset_rater + slope · confidence

The offsets and the slope maximise the marginal likelihood of the labels under Gaussian priors. It
is the adjustment to new priors of Saerens, Latinne and Decaestecker (2002), with a prior per row.
"""

import numpy as np
from scipy.special import expit, logit

from labelsieve.arrays import Floats, Ints
from labelsieve.methods.auto.context import Batch
from labelsieve.methods.auto.noise.model import Belief, NoiseModel, Posterior
from labelsieve.methods.auto.optimiser import Objective, Values
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.provenance


class Provenance:
    """Where each label came from, in numbers that a model can weigh."""

    def __init__(self, sample: Examples) -> None:
        self.rater_count = len(sample.rater_names) + 1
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


class ProvenanceFit:
    """Probabilities that were not `calibrated` on the labels cannot test a confidence."""

    def __init__(self, sample: Examples, p_wrong: Floats, *, calibrated: bool) -> None:
        self._provenance, labelled = Provenance(sample), sample.labelled
        self._raters = self._provenance.raters(sample)[labelled]
        self._confidence = self._provenance.confidence(sample)[labelled]
        p_wrong = p_wrong[labelled].clip(1e-6, 1 - 1e-6)
        self._posterior, self._prior = logit(p_wrong), logit(p_wrong.mean())
        self._spread = _TUNED.confidence_spread if calibrated else 0

    def objective(self) -> Objective:
        start = {"raters": np.zeros(self._provenance.rater_count), "slope": np.array(0.0)}
        return Objective("model of raters and confidence", self._loss, start)

    def shift(self, values: Values, examples: Examples) -> Floats:
        raters, confidence = (
            self._provenance.raters(examples),
            self._provenance.confidence(examples),
        )
        return values["raters"][raters] + self._slope(values) * confidence

    def _slope(self, values: Values) -> Floats:
        return _TUNED.confidence_slope + self._spread * values["slope"]

    def _loss(self, values: Values) -> tuple[float, Values]:
        shift = values["raters"][self._raters] + self._slope(values) * self._confidence
        prior, posterior = self._prior + shift, self._posterior + shift
        loss = (np.logaddexp(0, prior) - np.logaddexp(0, posterior)).sum()
        by_shift = expit(prior) - expit(posterior)
        by_rater = np.bincount(self._raters, by_shift, self._provenance.rater_count)
        standard = values["raters"] / _TUNED.rater_spread
        return loss + (standard @ standard + values["slope"] ** 2) / 2, {
            "raters": by_rater + standard / _TUNED.rater_spread,
            "slope": self._spread * (by_shift @ self._confidence) + values["slope"],
        }


def weigh_provenance(model: NoiseModel) -> Posterior:
    sample = model.context.sample
    if sample.examples.raters is None and sample.examples.confidence is None:
        return model.belief
    fit = ProvenanceFit(sample.examples, model.belief(sample).p_wrong, calibrated=model.calibrated)
    values = model.context.optimiser.minimise(fit.objective())

    def weighed(batch: Batch) -> Belief:
        shift = fit.shift(values, batch.examples)
        return model.belief(batch).shifted(shift, shift)

    return weighed
