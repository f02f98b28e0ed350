"""All that is worked out from the texts before any label is judged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.labels.scale import Scale
from labelsieve.methods.auto.beliefs import Batch, one_hot
from labelsieve.methods.auto.descriptions import Corpus
from labelsieve.methods.auto.features import CHUNK_ROWS, FeatureMap
from labelsieve.methods.auto.linear import Ridge
from labelsieve.methods.auto.sampling import Plan
from labelsieve.models.algebra import algebra_for
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples

_PASSES = 2
"""A row that is learnt from takes this many times as long as one that is only judged."""


class Evidence:
    """Hands out the rows in batches, with kernel features if there is a `corpus`."""

    def __init__(
        self, examples: Examples, plan: Plan, corpus: Corpus | None, runtime: Runtime
    ) -> None:
        self.examples, self.plan, self._source = examples, plan, examples
        self.corpus, self.runtime = corpus, runtime
        self._report(0)
        self.algebra = algebra = algebra_for(runtime)
        self.feature_map = FeatureMap.of(corpus, plan.sample, algebra) if corpus else None
        self.sample = self._batch(plan.sample)
        self._report(len(plan.sample))
        self.ridge = None
        if self.sample.features is not None:
            self.ridge = Ridge(self.sample.features, self.sample.folds, self._targets(), algebra)

    def add_predictions(self, predictions: Floats) -> None:
        """Takes an out-of-sample prediction for every example. Batches then carry them."""
        self._source = replace(self.examples, predictions=predictions)
        self.sample = replace(self.sample, examples=self._source.take(self.plan.sample))

    def batches(self) -> Iterator[Batch]:
        """Every row once, beginning with the sample."""
        yield self.sample
        learnt = _PASSES * len(self.plan.sample)
        rest = np.setdiff1d(np.arange(len(self.examples)), self.plan.sample, assume_unique=True)
        for start in range(0, len(rest), CHUNK_ROWS):
            self._report(learnt + start)
            yield self._batch(rest[start : start + CHUNK_ROWS])
        self._report(learnt + len(rest))

    def _report(self, done: int) -> None:
        total = len(self.examples) + (_PASSES - 1) * len(self.plan.sample)
        self.runtime.report.progress("checking labels", done, total)

    def _batch(self, rows: Ints) -> Batch:
        features = None
        if self.corpus and self.feature_map:
            features = self.feature_map.features(self.corpus, rows)
        return Batch(rows, self._source.take(rows), self.plan.folds[rows], features)

    def _targets(self) -> Matrix:
        labels = self.sample.examples.labels
        if self.examples.task == "class":
            return one_hot(labels, len(self.examples.classes))
        return np.nan_to_num(Scale.of(labels).standardise(labels))[:, None].astype(np.float32)
