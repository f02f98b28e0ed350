"""A related task to pre-fine-tune on, made from the dataset itself.

The paper starts from a model that was fine-tuned on STS-B. With no such dataset, the model first
imitates a ridge regression on frozen features. Each row's target is predicted without that row's
label, so the model starts out knowing the task and none of the wrong labels.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import median_abs_deviation
from threadpoolctl import threadpool_limits

from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions

EPOCHS = 2
_MAX_ROWS = 5000
"""A larger dataset teaches the task within its own first epoch."""
_REFITS = 3
_DEGREES_OF_FREEDOM = 4


def predicted_scores(examples: Examples, model: str | None, runtime: Runtime) -> Examples | None:
    """A sample of the rows with predictions for labels, or None if they are no better than chance.

    The regression is refitted by EM under Student's t, so that wrong labels pull it little.
    """
    rows = np.random.default_rng(runtime.seed).permutation(np.flatnonzero(examples.labelled))
    examples = examples.take(np.sort(rows[:_MAX_ROWS]))
    corpus = Corpus(examples.texts, model or default_model(examples.texts), runtime)
    with threadpool_limits(1, "blas"):
        context = Context(examples, corpus, AutoOptions(), runtime, kernel=True)
        sample, ridge = context.sample, context.ridge
        assert ridge is not None
        assert sample.features is not None
        given = examples.kind.targets(sample.examples.labels)
        predicted = ridge.fit(given).predict(sample.features, sample.folds)
        if not correlation(predicted, given):
            return None
        for _ in range(_REFITS):
            gaps = given - predicted
            width = median_abs_deviation(gaps, scale="normal").clip(1e-6)
            targets = predicted + gaps / (1 + (gaps / width) ** 2 / _DEGREES_OF_FREEDOM)
            predicted = ridge.fit(targets.astype(np.float32)).predict(sample.features, sample.folds)
    return replace(sample.examples, labels=predicted[:, 0].astype(np.float64), verified=None)
