"""cleanlab on the same encoder's embeddings, under each of its ways to score a multi-label row."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from cleanlab.multilabel_classification.filter import find_label_issues
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.detection.measures import Answer
from labelsieve.models.embedding import embed
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples

_FOLDS = 5
_STRENGTHS = (1, 3, 10, 30, 100)
_METHODS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
_AGGREGATORS: tuple[dict[str, Any], ...] = (
    {"method": "exponential_moving_average", "alpha": 0.8},
    {"method": "softmin", "temperature": 0.1},
)


def answers(examples: Examples, runtime: Runtime) -> dict[str, Answer]:
    """cleanlab has no repair for such rows, so a flagged one takes the model's classes."""
    kind = examples.kind
    features = embed([text for (text,) in examples.texts], default_model(examples.texts), runtime)
    given = kind.targets(examples.labels).astype(int)
    labels = [np.flatnonzero(row).tolist() for row in given]
    found = {}
    with warnings.catch_warnings(action="ignore"):
        for strength in _STRENGTHS:
            model = OneVsRestClassifier(LogisticRegression(C=strength, max_iter=400))
            chances = cross_val_predict(model, features, given, cv=_FOLDS, method="predict_proba")
            flagged = find_label_issues(labels, chances, n_jobs=1)
            predicted = kind.from_targets(chances, examples.labels)
            repaired = np.where(flagged, predicted, examples.labels)
            for method, aggregator in product(_METHODS, _AGGREGATORS):
                quality = get_label_quality_scores(
                    labels, chances, method=method, aggregator_kwargs=aggregator
                )
                name = f"C = {strength}, {method}, {aggregator['method']}"
                found[name] = Answer(1 - quality, flagged, repaired)
    return found
