"""What an item's label is likely to be before its votes are seen.

    P(true = k | x) = softmax_k(Σ_e w_e · evidence_e(x)[k] + b_k)

w and b maximise the likelihood of the votes, Σ_k P(true = k | x) · P(votes | k), as in Raykar et
al. (2010), "Learning from crowds". Texts that say nothing get no weight, and the votes decide.
"""

import numpy as np

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.optimiser import Objective, Optimiser, Values, softmax


class ItemPrior:
    def __init__(self, kinds: int, candidates: int) -> None:
        self._values: Values = {"weights": np.zeros(kinds), "bias": np.zeros(candidates)}

    @property
    def weights(self) -> Floats:
        return self._values["weights"]

    def logits(self, evidence: Matrix) -> Matrix:
        """`evidence` is kinds × items × candidates."""
        return _logits(self._values, evidence)

    def objective(self, evidence: Matrix, log_likelihood: Matrix) -> Objective:
        likelihood, items = softmax(log_likelihood), len(log_likelihood)
        spreads = {"weights": TUNED.weight_spread, "bias": TUNED.bias_spread}

        def loss(values: Values) -> tuple[float, Values]:
            prior = softmax(_logits(values, evidence))
            joint = prior * likelihood
            chance = joint.sum(axis=1, keepdims=True, dtype=np.float64)
            by_logit = prior - joint / chance.astype(np.float32)
            gradient = {
                "weights": np.tensordot(evidence, by_logit, 2),
                "bias": by_logit.sum(axis=0),
            }
            total = sum(((values[name] / each) ** 2).sum() for name, each in spreads.items()) / 2
            return (total - np.log(chance).sum()) / items, {
                name: (gradient[name] + values[name] / each**2) / items
                for name, each in spreads.items()
            }

        steps = {"bias": float(np.sqrt(likelihood.shape[1]))}
        return Objective("model of the crowd's items", loss, self._values, steps)

    def fit(self, evidence: Matrix, log_likelihood: Matrix, optimiser: Optimiser) -> None:
        self._values = optimiser.minimise(self.objective(evidence, log_likelihood))


def _logits(values: Values, evidence: Matrix) -> Matrix:
    weights, bias = (values[name].astype(np.float32) for name in ("weights", "bias"))
    return np.asarray(np.tensordot(weights, evidence, 1) + bias)
