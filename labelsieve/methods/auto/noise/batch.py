"""Gives new rows their own prior odds of being wrong, since a batch can be better or worse.

    logit p_wrong' = logit p_wrong + shift

The shift has a Gaussian prior, and the likelihood of `provenance`. The usual belief takes its
posterior mean. The cautious belief takes a lower bound, so a few rows repair less than many.
"""

import numpy as np
from scipy.special import logit

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.methods.auto.context import Batch
from labelsieve.methods.auto.noise.model import Belief, Posterior
from labelsieve.methods.auto.optimiser import softmax

_SPREAD = 1.5
_SHIFTS = np.linspace(-6, 6, 121)
_CAUTIOUS_QUANTILE = 0.05


def weigh_batch(posterior: Posterior, sample: Batch, batch: Batch, telling: Bools) -> Posterior:
    """`telling` has the rows of `batch` that the shift is learnt from."""
    earlier, new = posterior(sample), posterior(batch)
    taught = sample.examples.labelled

    def weights(before: Matrix, now: Matrix) -> Floats:
        prior = _log_odds((before * ~earlier.right).sum(axis=1)[taught].mean())
        odds = _log_odds((now * ~new.right).sum(axis=1)[telling])[:, None]
        fit = np.logaddexp(0, odds + _SHIFTS) - np.logaddexp(0, prior + _SHIFTS)
        return np.asarray(softmax((fit.sum(axis=0) - (_SHIFTS / _SPREAD) ** 2 / 2)[None])[0])

    usual = weights(earlier.probabilities, new.probabilities) @ _SHIFTS
    below = weights(earlier.cautious, new.cautious).cumsum()
    cautious = _SHIFTS[np.searchsorted(below, _CAUTIOUS_QUANTILE)]

    def weighed(rows: Batch) -> Belief:
        if rows is sample:
            return earlier
        assert rows.examples.new is not None
        belief = new if rows is batch else posterior(rows)
        return belief.shifted(usual * rows.examples.new, cautious * rows.examples.new)

    return weighed


def _log_odds(p_wrong: Matrix) -> Floats:
    return np.asarray(logit(np.clip(p_wrong, 1e-6, 1 - 1e-6, dtype=np.float64)))
