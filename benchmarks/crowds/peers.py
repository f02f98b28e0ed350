"""The consensus of crowd-kit and cleanlab under several settings. The table shows each's best."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
from crowdkit.aggregation import DawidSkene, OneCoinDawidSkene
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.detection.peer import _features
from labelsieve.arrays import Floats
from labelsieve.models.embedding import embed
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples

_MAX_CROWDLAB_RATERS = 500
"""It takes a table with a column for each rater, and loops over them."""


def answers(examples: Examples, runtime: Runtime) -> dict[str, list[Floats]]:
    ratings = examples.ratings
    assert ratings is not None
    votes = pd.DataFrame({"task": ratings.items, "worker": ratings.raters, "label": ratings.labels})
    votes["label"] = votes["label"].astype(int)
    models = DawidSkene(n_iter=5), DawidSkene(n_iter=100), OneCoinDawidSkene(n_iter=100)
    with warnings.catch_warnings(action="ignore"):
        found = {"Dawid–Skene": [m.fit_predict(votes).sort_index().to_numpy() for m in models]}
        if votes["worker"].nunique() <= _MAX_CROWDLAB_RATERS:
            found["CROWDLAB"] = list(_crowdlab(votes, examples, runtime))
    return found


def _crowdlab(votes: pd.DataFrame, examples: Examples, runtime: Runtime) -> Iterator[Floats]:
    """Out-of-fold logistic regression of the majority on the same encoder's embeddings."""
    encoder = default_model(examples.texts)
    sides = [embed(side, encoder, runtime) for side in zip(*examples.texts, strict=True)]
    table = votes.pivot(index="task", columns="worker", values="label")
    majority, folds = get_majority_vote_label(table), KFold(5, shuffle=True, random_state=0)
    for strength in (1, 10, 100):
        model = LogisticRegression(C=strength, max_iter=400)
        chances = cross_val_predict(
            model, _features(sides), majority, cv=folds, method="predict_proba"
        )
        found = get_label_quality_multiannotator(
            table,
            chances,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )
        yield np.asarray(found["label_quality"]["consensus_label"], float)
