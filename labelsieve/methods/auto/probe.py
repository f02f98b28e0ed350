"""A quick linear model on frozen features. It is what an `auto` job saves."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit
from threadpoolctl import threadpool_limits

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.labels import LabelKind
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS, FeatureMap
from labelsieve.methods.auto.features.linear import Ridge
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.algebra import algebra_for
from labelsieve.models.hub import at_revision, model_revision
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Texts

_CARD, _TENSORS = "probe.json", "probe.safetensors"
_TUNED = PARAMETERS.probe


@dataclass(frozen=True)
class Head:
    weights: Floats
    """Features × classes, or a single column for scores."""
    independent: bool = False
    """Whether a row may have any number of the classes."""

    def predict(self, features: Matrix) -> Floats:
        """A probability per class, or one column of scores."""
        if self.independent:
            return np.asarray(expit(features @ self.weights))
        if self.weights.shape[1] == 1:
            return np.asarray(features @ self.weights)
        return softmax(features @ self.weights.astype(np.float32)).astype(np.float64)


class Probe:
    """Holds 6 KB for each text or pair, so give it a sample of a very large dataset."""

    def __init__(self, texts: Texts, runtime: Runtime, model: str | None = None) -> None:
        self.model = model or default_model(texts)
        self._algebra = algebra_for(runtime)
        corpus = Corpus(texts, self.model, runtime)
        shuffled = np.random.default_rng(runtime.seed).permutation(len(texts))
        with threadpool_limits(1, "blas"):
            self.feature_map = FeatureMap.of(corpus, shuffled, self._algebra)
            self._features = self.feature_map.features(corpus, np.arange(len(texts)))

    def features(self, rows: Ints) -> Matrix:
        return self._features[rows]

    def fit(self, targets: Floats | Matrix) -> Head:
        """`targets` has, for every text, a probability per class or one column of scores."""
        features, folds = self._features, np.arange(len(targets)) % _TUNED.folds
        with threadpool_limits(1, "blas"):
            ridge = Ridge(features, folds, _standardise(targets), self._algebra)
            return fit_head(ridge, features, folds, targets)


def fit_head(
    ridge: Ridge,
    features: Matrix,
    folds: Ints,
    targets: Floats | Matrix,
    kind: LabelKind | None = None,
) -> Head:
    """Ridge regression, scaled for classes so that its held-out probabilities are honest."""
    fitted = ridge.fit(_standardise(targets))
    weights = fitted.overall.astype(np.float64)
    if targets.shape[1] == 1:
        weights *= targets.std()
        weights[-1] += targets.mean()
        return Head(weights)
    first = slice(_TUNED.calibration_rows)
    scores = fitted.predict(features[first], folds[first])
    if kind and kind.has_parts:
        return _independent_head(weights, scores, targets[first])

    def loss(sharpness: float) -> float:
        return -float((targets[first] * np.log(softmax(sharpness * scores))).sum())

    options = {"xatol": _TUNED.sharpness_tolerance}
    return Head(weights * minimize_scalar(loss, bounds=_TUNED.sharpness_bounds, options=options).x)


def _independent_head(weights: Floats, scores: Matrix, targets: Floats | Matrix) -> Head:
    """Platt's scaling, with one slope and one intercept for all classes."""

    def loss(line: Floats) -> float:
        logits = line[0] * scores + line[1]
        return float((np.logaddexp(0, logits) - targets * logits).sum() / len(targets))

    start = np.array([8.0, -4])
    slope, intercept = minimize(loss, start, bounds=[_TUNED.sharpness_bounds, (None, None)]).x
    weights = slope * weights
    weights[-1] += intercept
    return Head(weights, independent=True)


def save(
    folder: Path, model: str, feature_map: FeatureMap, head: Head, runtime: Runtime | None = None
) -> None:
    """With `runtime`, the model is pinned to the encoder's present revision."""
    tensors = feature_map.tensors() | {"weights": head.weights}
    save_file(
        {name: np.ascontiguousarray(part) for name, part in tensors.items()}, folder / _TENSORS
    )
    card = {"encoder": model, "revision": model_revision(model, runtime) if runtime else None}
    independent = {"independent": True} if head.independent else {}
    (folder / _CARD).write_text(json.dumps(card | independent), encoding="utf-8")


def predict(folder: Path, texts: Texts, runtime: Runtime) -> Floats:
    """Labels `texts` with a saved model: a probability per class, or one column of scores."""
    tensors = load_file(folder / _TENSORS)
    card = json.loads((folder / _CARD).read_bytes())
    encoder = card["encoder"]
    if "revision" not in card:  # Saved before encoders were pinned, or run as their files say.
        runtime = replace(runtime, plain_pooling=True)
    elif card["revision"]:
        encoder = at_revision(encoder, card["revision"], runtime)
    corpus = Corpus(texts, encoder, runtime)
    head = Head(tensors["weights"], card.get("independent", False))
    predictions = np.empty((len(texts), head.weights.shape[1]))
    with threadpool_limits(1, "blas"):
        feature_map = FeatureMap.from_tensors(tensors, algebra_for(runtime))
        for start in range(0, len(texts), CHUNK_ROWS):
            rows = np.arange(start, min(start + CHUNK_ROWS, len(texts)))
            predictions[rows] = head.predict(feature_map.features(corpus, rows))
            runtime.report.progress("predicting", start + len(rows), len(texts))
    return predictions


def _standardise(targets: Floats | Matrix) -> Matrix:
    """Scores can be of any size, which single precision would not survive."""
    if targets.shape[1] == 1:
        targets = (targets - targets.mean()) / (targets.std() or 1)
    return targets.astype(np.float32)
