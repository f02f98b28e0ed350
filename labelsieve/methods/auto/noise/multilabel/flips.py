"""A logistic model of each class, fitted together with the rates at which it is added and dropped.

    P(true_c = 1 | x)            = σ(Σ_f w_f · feature_fc(x) + b + b_c)
    P(given_c = 1 | true_c = 0)  = σ(prior_c + a + a_c)     the class is extra
    P(given_c = 0 | true_c = 1)  = σ(prior_c + d + d_c)     the class is missing

It is the two-coin model of Raykar et al. (2010), "Learning from crowds", with one rater, once for
each class. The classes share the weights and are shrunk to common rates, so a rare one borrows from
the others. The fit sums the classes' likelihoods, which stays right where they depend on each
other. The Beta prior on the rates expects almost no noise and weighs as √rows, so what remains is
about a lower confidence bound.

Where the classes lie far apart, a few wrong labels fit a flat model as well as a sharp one. A
second fit settles that by charging for the model's doubt, Σ p(1 - p), much as in Grandvalet and
Bengio (2004), "Semi-supervised learning by entropy minimization". The charge falls as the first
fit leaves more unexplained, or it would turn a hard task into noise.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.noise.multilabel.parameters import TUNED
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values

_SPREADS = {
    "weights": TUNED.weight_spread,
    "class_bias": TUNED.bias_spread,
    "class_added": TUNED.rate_spread,
    "class_dropped": TUNED.rate_spread,
}


@dataclass(frozen=True)
class FlipRates:
    """An entry for each class."""

    added: Floats
    dropped: Floats

    def log_odds(self, ones: Matrix, votes: Matrix) -> Matrix:
        """What it says for each class that `ones` of a row's `votes` name it."""
        for_it = np.log((1 - self.dropped) / self.added).astype(np.float32)
        against = np.log(self.dropped / (1 - self.added)).astype(np.float32)
        return np.asarray(ones * for_it + (votes - ones) * against)


@dataclass(frozen=True)
class FlipModel:
    weights: Matrix
    bias: Matrix
    rates: FlipRates


class FlipFit:
    def __init__(self, features: Matrix, given: Matrix, shares: Floats) -> None:
        """`features` is kinds × rows × classes. `shares` has how common each class is."""
        self._features, self._given, self._shares = features, given > 0, shares
        # Half of the errors draw a class as often as it occurs, and half draw any class.
        variance = shares * (1 - shares)
        added = (variance + variance.mean()) / 2 / (1 - shares)
        self._expected = FlipRates(
            TUNED.cautious_noise * added.clip(max=1), TUNED.cautious_noise * (1 - shares)
        )
        self._pseudo_rows = TUNED.cautious_strength * np.sqrt(len(given))

    def objective(self, sharpening: float) -> Objective:
        by_class = np.zeros(len(self._shares))
        start = {
            "weights": np.zeros(len(self._features)),
            "bias": np.array(logit(self._shares.mean())),
            "added": np.zeros(()),
            "dropped": np.zeros(()),
        } | dict.fromkeys(("class_bias", "class_added", "class_dropped"), by_class)
        # A parameter that few rows bear on must move far to matter, until its prior holds it.
        reach = np.sqrt(len(self._given)) / 2
        steps = {name: reach * _SPREADS[name] for name in _SPREADS if name != "weights"}
        steps |= dict.fromkeys(("bias", "added", "dropped"), 3.0)
        return Objective("noise model", partial(self._loss, sharpening), start, steps)

    def solve(self, optimiser: Optimiser) -> FlipModel:
        plain = optimiser.minimise(self.objective(0))
        left = unexplained(expit(self._logits(self._model(plain))), self._shares)
        sharpening = TUNED.sharpening / max(left, TUNED.sharpening)
        return self._model(optimiser.minimise(replace(self.objective(sharpening), start=plain)))

    def _logits(self, model: FlipModel) -> Matrix:
        return np.asarray(np.tensordot(model.weights, self._features, 1) + model.bias)

    def _model(self, values: Values) -> FlipModel:
        added, dropped = (
            expit((logit(prior) + values[name] + values[f"class_{name}"]).clip(-15, 15))
            for name, prior in (
                ("added", self._expected.added),
                ("dropped", self._expected.dropped),
            )
        )
        bias = values["bias"] + values["class_bias"]
        return FlipModel(
            values["weights"].astype(np.float32), bias.astype(np.float32), FlipRates(added, dropped)
        )

    def _loss(self, sharpening: float, values: Values) -> tuple[float, Values]:
        model, given, rows = self._model(values), self._given, len(self._given)
        added, dropped = model.rates.added, model.rates.dropped
        extra, missed = added.astype(np.float32), dropped.astype(np.float32)
        logits = self._logits(model)
        prior = expit(logits)
        if_true = prior * np.where(given, 1 - missed, missed)
        likelihood = if_true + expit(-logits) * np.where(given, extra, 1 - extra)
        posterior = if_true / likelihood
        doubt = sharpening * prior * (1 - prior)
        by_logit = prior - posterior + doubt * (1 - 2 * prior)
        loss = (doubt - np.log(likelihood)).sum(dtype=np.float64)
        gradient = {
            "weights": self._features.reshape(len(self._features), -1) @ by_logit.ravel(),
            "bias": by_logit.sum(dtype=np.float64),
            "class_bias": by_logit.sum(axis=0, dtype=np.float64),
        }
        true = posterior.sum(axis=0, dtype=np.float64)
        kept = (posterior * given).sum(axis=0, dtype=np.float64)
        for name, rate, expected, share, chances, errors in (
            (
                "added",
                added,
                self._expected.added,
                1 - self._shares,
                rows - true,
                given.sum(0) - kept,
            ),
            ("dropped", dropped, self._expected.dropped, self._shares, true, true - kept),
        ):
            pseudo = self._pseudo_rows * share
            loss -= pseudo @ (expected * np.log(rate) + (1 - expected) * np.log1p(-rate))
            by_class = rate * (chances + pseudo) - errors - pseudo * expected
            gradient |= {name: by_class.sum(), f"class_{name}": by_class}
        for name, spread in _SPREADS.items():
            loss += (values[name] ** 2).sum() / (2 * spread**2)
            gradient[name] = gradient[name] + values[name] / spread**2
        return loss / rows, {name: part / rows for name, part in gradient.items()}


def unexplained(chances: Matrix, shares: Floats) -> float:
    """The share of the classes' variance that a model with these chances leaves."""
    return min(float((chances * (1 - chances)).mean(axis=0).sum() / (shares @ (1 - shares))), 1)
