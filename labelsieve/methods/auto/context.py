"""What sources of evidence and noise models share: the rows, their folds and their features.

Models are fitted on one batch, the sample, and then score every batch. That bounds the memory.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS, FeatureMap
from labelsieve.methods.auto.features.linear import Ridge
from labelsieve.methods.auto.optimiser import Optimiser
from labelsieve.methods.auto.sampling import plan_sampling
from labelsieve.methods.auto.votes import Votes
from labelsieve.models.algebra import algebra_for
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples, hide_held_out
from labelsieve.schemas.methods import AutoOptions

_PASSES = 2
"""A row that is learnt from takes this many times as long as one that is only scored."""
_MAX_PREDICTIONS = 100_000_000
"""Rows × classes. The checks do without more than fit in 400 MB."""


@dataclass(frozen=True)
class Batch:
    rows: Ints
    """Positions in the job's examples."""
    examples: Examples
    """Those rows alone. Here a held-out row has its label, so that it can be judged."""
    folds: Ints
    features: Matrix | None
    """Kernel features, where the job has them."""

    @property
    def verified(self) -> Floats:
        verified = self.examples.verified
        return np.full(len(self.rows), np.nan) if verified is None else verified


class Context:
    def __init__(
        self,
        examples: Examples,
        corpus: Corpus | None,
        options: AutoOptions,
        runtime: Runtime,
        *,
        kernel: bool,
    ) -> None:
        """`corpus` is None in a job without an encoder. `kernel` asks for kernel features."""
        self.given = examples
        self.examples = hide_held_out(examples)
        """What may be learnt from: `given`, without the labels of held-out rows."""
        self.corpus, self.options, self.runtime = corpus, options, runtime
        self.warnings: dict[str, str] = {}
        """Messages by their codes, which the job gets when it ends."""
        self.plan = plan = plan_sampling(examples, runtime.seed)
        self.votes = Votes(examples, plan.items)
        self.optimiser = Optimiser()
        self.fine_tuned: Floats | None = None
        """A fine-tuned model's out-of-fold prediction for every example, once there is one."""
        self.class_descriptions: Mapping[str, str] = {}
        """A sentence for some of the classes, by their names."""
        self._report(0)
        self.algebra = algebra = algebra_for(runtime)
        self.feature_map = (
            FeatureMap.of(corpus, plan.sample, algebra) if corpus and kernel else None
        )
        self.sample = sample = self._batch(plan.sample)
        self._report(len(plan.sample))
        self.ridge, self._plain_weights = None, None
        predictions = examples.predictions
        self.plain_predictions = None if predictions is None else predictions.astype(np.float32)
        """For the checks: the user's predictions, or the ridge's for the batches made so far."""
        if sample.features is not None:
            targets = examples.kind.targets(sample.examples.labels)
            self.ridge = Ridge(sample.features, sample.folds, targets, algebra)
            if predictions is None and len(examples) * targets.shape[1] <= _MAX_PREDICTIONS:
                self._plain_weights = self.ridge.fit(targets)
                self.plain_predictions = np.zeros((len(examples), targets.shape[1]), np.float32)

    def batches(self, skipped: int = 0) -> Iterator[Batch]:
        """Every row once, beginning with the sample. The first `skipped` batches are not made."""
        if not skipped:
            yield self._predicted(self.sample)
        learnt = _PASSES * len(self.plan.sample)
        rest = np.setdiff1d(np.arange(len(self.examples)), self.plan.sample, assume_unique=True)
        for start in range(0, len(rest), CHUNK_ROWS)[max(skipped - 1, 0) :]:
            self._report(learnt + start)
            yield self._predicted(self._batch(rest[start : start + CHUNK_ROWS]))
        self._report(learnt + len(rest))

    def _report(self, done: int) -> None:
        total = len(self.examples) + (_PASSES - 1) * len(self.plan.sample)
        self.runtime.report.progress("checking labels", done, total)

    def _batch(self, rows: Ints) -> Batch:
        features = None
        if self.corpus and self.feature_map:
            features = self.feature_map.features(self.corpus, rows)
        return Batch(rows, self.given.take(rows), self.plan.folds[rows], features)

    def _predicted(self, batch: Batch) -> Batch:
        """Predicts while the batch's features are at hand."""
        weights, predictions = self._plain_weights, self.plain_predictions
        if weights and predictions is not None and batch.features is not None:
            predictions[batch.rows] = weights.predict(batch.features, batch.folds)
            if (held_out := batch.examples.held_out) is not None:
                # As any model would, this one has learnt from the training rows that leaked.
                predictions[batch.rows[held_out]] = batch.features[held_out] @ weights.overall
        return batch
