"""cleanlab, at its tutorials' settings and with tuned models. The table shows the best of each."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from cleanlab.regression import rank
from cleanlab.regression.learn import CleanLearning
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from benchmarks.detection.measures import Answer
from labelsieve.arrays import Floats
from labelsieve.models.embedding import embed
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples

Matrix = NDArray[np.float32]
Answers = Iterator[tuple[str, Answer]]

_FOLDS = 5
_DATALAB_THRESHOLD = 0.05
"""Datalab flags a score whose quality is under this share of the median quality."""


def answers(examples: Examples, runtime: Runtime) -> dict[str, Answer]:
    """cleanlab's answer under each setting, by the setting's name."""
    model = default_model(examples.texts)
    sides = [embed(side, model, runtime) for side in zip(*examples.texts, strict=True)]
    features, labels = _features(sides), examples.labels
    if examples.task == "class" and not labels.any():
        # Mined pairs have one class, so shuffled pairs stand for the other.
        shuffled = np.random.default_rng(runtime.seed).permutation(sides[1])
        features = np.vstack([features, _features([sides[0], shuffled])])
        labels = np.concatenate([labels, np.ones(len(labels))])
    run = _for_classes if examples.task == "class" else _for_scores
    rows = slice(len(examples))
    with warnings.catch_warnings(action="ignore"):
        return {
            name: Answer(answer.p_wrong[rows], answer.flagged[rows], answer.repaired[rows])
            for name, answer in run(features, labels)
        }


def _features(sides: list[Matrix]) -> Matrix:
    if len(sides) == 1:
        return sides[0]
    left, right = sides
    cosine = (left * right).sum(axis=1, keepdims=True)
    return np.hstack([left * right, np.abs(left - right), cosine])


def _for_classes(features: Matrix, labels: Floats) -> Answers:
    given = labels.astype(int)

    def predict(strength: float) -> Any:
        model = LogisticRegression(C=strength, max_iter=400)
        return cross_val_predict(model, features, given, cv=_FOLDS, method="predict_proba")

    tried = {strength: predict(strength) for strength in (1, 3, 10, 30, 100)}
    tuned = min(tried.values(), key=lambda chances: log_loss(given, chances))
    for name, chances in (("tutorial", tried[1]), ("tuned", tuned)):
        flagged = find_label_issues(given, chances, n_jobs=1)
        repaired = np.where(flagged, chances.argmax(axis=1), labels)
        for method in ("self_confidence", "normalized_margin"):
            quality = get_label_quality_scores(given, chances, method=method)
            yield f"{name}, {method}", Answer(1 - quality, flagged, repaired)


def _for_scores(features: Matrix, labels: Floats) -> Answers:
    ridge = Ridge(RidgeCV(np.logspace(-2, 2, 9)).fit(features, labels).alpha_)
    for name, model in (("default", None), ("tuned", ridge)):
        found = CleanLearning(model, seed=0).find_label_issues(features, labels)
        flagged = found["is_label_issue"].to_numpy()
        repaired = np.where(flagged, found["predicted_label"], labels)
        quality = found["label_quality"].to_numpy()
        yield f"{name}, CleanLearning", Answer(1 - quality, flagged, repaired)

    trees = HistGradientBoostingRegressor(random_state=0)
    for name, model in (("tutorial", trees), ("tuned", ridge)):
        predicted = cross_val_predict(model, features, labels, cv=_FOLDS)
        for method in ("outre", "residual"):
            quality = rank.get_label_quality_scores(labels, predicted, method=method)
            flagged = quality < _DATALAB_THRESHOLD * np.median(quality)
            repaired = np.where(flagged, predicted, labels)
            yield f"{name}, {method}", Answer(1 - quality, flagged, repaired)
