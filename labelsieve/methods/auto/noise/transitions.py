"""A classifier under class-conditional label noise, fitted together with its transition matrix.

    P(true = k | x)        = softmax_k(Σ_e w_e · evidence_e(x) + b)
    P(given = j | true = k) = T[k, j] ∝ exp(noise + attraction_j + confusion_kj) for j ≠ k, else 1
    w = |sharpness| · prior weights + weight offsets

The fit maximises the posterior of the given labels, Σ_k P(true = k | x) · T[k, given], under a
Dirichlet prior on T and Gaussian priors on the rest. It is the model of Dawid and Skene (1979) with
one rater and a classifier for the prior, as in Raykar et al. (2010), "Learning from crowds".

The labels often fit a noisy truth and a hard task equally well, and then the prior decides. The
usual prior expects some noise, which ranks best. The cautious one expects almost none, and weighs
as √rows, so the noise that remains is about a lower confidence bound.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values, softmax
from labelsieve.methods.auto.parameters import PARAMETERS, TransitionPrior

_TUNED = PARAMETERS.classes


@dataclass(frozen=True)
class TransitionModel:
    weights: Matrix
    bias: Matrix
    log_transitions: Matrix
    """Given class × true class."""

    def posterior(self, evidence: Matrix, votes: Matrix) -> Matrix:
        """`evidence` is kinds × rows × classes, and `votes` counts each row's labels."""
        logits = np.tensordot(self.weights, evidence, 1) + self.bias
        return softmax(logits + csr_array(votes) @ self.log_transitions)


class TransitionFit:
    """The rows come in random order, and the first of them are enough."""

    def __init__(
        self,
        evidence: Matrix,
        prior_weights: Floats,
        given: Ints,
        prior: TransitionPrior,
        *,
        cautious: bool = False,
    ) -> None:
        classes = evidence.shape[2]
        self._unseen = _TUNED.unseen_class_bias * (np.bincount(given, minlength=classes) == 0)
        self._given = given = given[: max(_TUNED.min_rows, _TUNED.max_cells // classes)]
        rows = len(given)
        self._evidence = np.ascontiguousarray(evidence[:, :rows])
        self._prior_weights = prior_weights
        cells = (np.ones(rows, np.float32), (given, np.arange(rows)))
        self._by_given = csr_array(cells, (classes, rows))
        self._other = 1 - np.eye(classes)
        noise, self._sharpening = _TUNED.expected_noise, _TUNED.sharpening
        pseudo_rows = prior.strength * rows + _TUNED.min_pseudo_counts
        if cautious:
            noise, self._sharpening = _TUNED.cautious_noise, 0
            # The fewer the classes, the more a given noise rate looks like a hard task.
            pseudo_rows = _TUNED.cautious_strength * np.sqrt(rows) * classes / (classes - 1)
        expected = np.where(self._other, noise / (classes - 1), 1 - noise)
        self._pseudo_counts = pseudo_rows / classes * expected
        self._spreads = {
            "sharpness": _TUNED.sharpness_spread,
            "offsets": _TUNED.weight_spread,
            "bias": prior.bias_spread / np.sqrt(rows),
            "attraction": prior.attraction_spread,
            "confusion": prior.confusion_spread,
        }

    def objective(self) -> Objective:
        kinds, _, classes = self._evidence.shape
        paired = classes <= _TUNED.max_paired_classes
        start = {
            "sharpness": np.array(_TUNED.start_sharpness),
            "offsets": np.zeros(kinds),
            "bias": np.zeros(classes),
            "noise": np.array(np.log(_TUNED.start_noise / classes)),
            "attraction": np.zeros(classes),
            "confusion": np.zeros((classes, classes) if paired else ()),
        }
        # A parameter that few rows bear on must move far to matter, unless its prior holds it.
        reach = {"bias": np.sqrt(classes), "attraction": np.sqrt(classes), "confusion": classes}
        steps = {name: float(min(far, self._spreads[name] * 10)) for name, far in reach.items()}
        return Objective("noise model", self._loss, start, steps)

    def solve(self, optimiser: Optimiser) -> TransitionModel:
        found = optimiser.minimise(self.objective())
        parts = self._weights(found), found["bias"] + self._unseen, np.log(self._matrix(found)).T
        return TransitionModel(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def _matrix(self, values: Values) -> Floats:
        log_odds = values["noise"] + values["attraction"] + values["confusion"]
        odds = np.exp(self._other * log_odds.clip(-30, 30))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _weights(self, values: Values) -> Matrix:
        weights = np.abs(values["sharpness"]) * self._prior_weights + values["offsets"]
        return np.asarray(weights, np.float32)

    def _loss(self, values: Values) -> tuple[float, Values]:
        logits = np.tensordot(self._weights(values), self._evidence, 1)
        prior = softmax(logits + (values["bias"] + self._unseen).astype(np.float32))
        matrix = self._matrix(values)
        posterior = prior * matrix.T.astype(np.float32)[self._given]
        likelihood = posterior.sum(axis=1)
        posterior /= likelihood[:, None]
        counts = (self._by_given @ posterior).T + self._pseudo_counts
        by_odds = (matrix * counts.sum(axis=1, keepdims=True) - counts) * self._other
        by_logit = prior - posterior
        by_weight = self._evidence.reshape(len(self._evidence), -1) @ by_logit.ravel()

        sharpness, sharpening = values["sharpness"], self._sharpening
        loss = -np.log(likelihood).sum(dtype=np.float64)
        loss -= (self._pseudo_counts * np.log(matrix)).sum()
        loss -= sharpening * np.log(np.abs(sharpness))
        by_sharpness = np.sign(sharpness) * (by_weight @ self._prior_weights)
        gradient = {
            "sharpness": by_sharpness - sharpening / sharpness,
            "offsets": by_weight,
            "bias": by_logit.sum(axis=0),
            "noise": by_odds.sum(),
            "attraction": by_odds.sum(axis=0),
            "confusion": by_odds if values["confusion"].ndim else np.zeros(()),
        }
        for name, spread in self._spreads.items():
            loss += (values[name] ** 2).sum() / (2 * spread**2)
            gradient[name] = gradient[name] + values[name] / spread**2
        rows = len(self._given)
        return loss / rows, {name: part / rows for name, part in gradient.items()}
