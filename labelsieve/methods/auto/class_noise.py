"""A noise model for classes: evidence picks the true class, and a transition matrix the label.

Both are fitted together, by the likelihood of the given labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.optimise import MOST_CLASSES_FOR_PAIRS, Parameters, minimise, softmax

_MOST_CELLS = 300_000
_LEAST_ROWS = 2000
_EXPECTED_NOISE = 0.2
_SHARPENING = 4.0
"""Where classes lie far apart, a few stray labels fit a timid model as well as a sure one. This
many nats for each e-fold of sharpness settle that in favour of the sure one."""


@dataclass(frozen=True)
class NoisePrior:
    """A model can explain away any noise as its own doubt, so it has to be told to expect some."""

    strength: float
    """Imagined rows with the expected noise, as a share of the real rows."""
    bias: float
    """How far a class may be favoured beyond its evidence, in log odds times the root of the rows.

    Left free, the bias would take a class that collects wrong labels for one that is common.
    """
    sink: float
    """How far one class may draw more of the wrong labels than another, in log odds."""
    pair: float
    """How far two classes may be confused more than the others, in log odds."""


@dataclass(frozen=True)
class ClassNoise:
    weights: Matrix
    bias: Matrix
    log_transitions: Matrix
    """Given class × true class."""

    def posterior(self, views: Matrix, votes: Matrix) -> Matrix:
        """`views` is kinds of evidence × rows × classes; `votes` counts each row's labels."""
        logits = np.tensordot(self.weights, views, 1) + self.bias
        return softmax(logits + csr_array(votes) @ self.log_transitions)


def fit_class_noise(views: Matrix, usual: Floats, given: Ints, prior: NoisePrior) -> ClassNoise:
    """`usual` is each view's share of the weight until the rows say otherwise.

    The rows come in random order, and the first of them are enough.
    """
    kinds, _, classes = views.shape
    unseen = -20.0 * (np.bincount(given, minlength=classes) == 0)
    given = given[: max(_LEAST_ROWS, _MOST_CELLS // classes)]
    rows = len(given)
    views = np.ascontiguousarray(views[:, :rows])
    by_given = csr_array((np.ones(rows, np.float32), (given, np.arange(rows))), (classes, rows))
    other = 1 - np.eye(classes)
    expected = np.where(other, _EXPECTED_NOISE / (classes - 1), 1 - _EXPECTED_NOISE)
    imagined = (prior.strength * rows + 2) / classes * expected
    bias = prior.bias / np.sqrt(rows)
    spreads = {"sharpness": 10.0, "tilt": 0.5, "bias": bias, "sink": prior.sink, "pair": prior.pair}

    def transitions(found: Parameters) -> Floats:
        odds = np.exp(other * (found["noise"] + found["sink"] + found["pair"]).clip(-30, 30))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def weights(found: Parameters) -> Matrix:
        return np.asarray(np.abs(found["sharpness"]) * usual + found["tilt"], np.float32)

    def loss(found: Parameters) -> tuple[float, Parameters]:
        logits = np.tensordot(weights(found), views, 1)
        chances = softmax(logits + (found["bias"] + unseen).astype(np.float32))
        matrix = transitions(found)
        posterior = chances * matrix.T.astype(np.float32)[given]
        likelihood = posterior.sum(axis=1)
        posterior /= likelihood[:, None]
        counts = (by_given @ posterior).T + imagined
        by_odds = (matrix * counts.sum(axis=1, keepdims=True) - counts) * other
        by_logit = chances - posterior

        value = -np.log(likelihood).sum(dtype=np.float64) - (imagined * np.log(matrix)).sum()
        by_weight, sharpness = views.reshape(kinds, -1) @ by_logit.ravel(), found["sharpness"]
        value -= _SHARPENING * np.log(np.abs(sharpness))
        gradient = {
            "sharpness": np.sign(sharpness) * (by_weight @ usual) - _SHARPENING / sharpness,
            "tilt": by_weight,
            "bias": by_logit.sum(axis=0),
            "noise": by_odds.sum(),
            "sink": by_odds.sum(axis=0),
            "pair": by_odds if found["pair"].ndim else np.zeros(()),
        }
        for name, spread in spreads.items():
            value += (found[name] ** 2).sum() / (2 * spread**2)
            gradient[name] = gradient[name] + found[name] / spread**2
        return value / rows, {name: part / rows for name, part in gradient.items()}

    start = {
        "sharpness": np.array(2.5),
        "tilt": np.zeros(kinds),
        "bias": np.zeros(classes),
        "noise": np.array(np.log(0.1 / classes)),
        "sink": np.zeros(classes),
        "pair": np.zeros((classes, classes) if classes <= MOST_CLASSES_FOR_PAIRS else ()),
    }
    reach = float(np.sqrt(classes))
    steps = {
        "bias": min(reach, bias * 10),
        "sink": min(reach, prior.sink * 10),
        "pair": min(classes, prior.pair * 10),
    }
    found = minimise(loss, start, steps)
    parts = weights(found), found["bias"] + unseen, np.log(transitions(found)).T
    return ClassNoise(*(np.ascontiguousarray(part, np.float32) for part in parts))
