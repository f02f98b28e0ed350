"""A cross-encoder's view of a pair, for classes that the frozen encoder cannot learn.

Two embeddings cannot tell whether one text follows from the other. A cross-encoder can, at some
ten times the cost, so it is tried on a few rows first and reads the rest only if it helps there.
"""

import time

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.errors import LabelsieveError
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.source import Evidence, EvidenceSource
from labelsieve.methods.auto.features.linear import Ridge, correlation
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.cross_encoder import ENTAILMENT_MODEL, CrossEncoder
from labelsieve.models.language import ENGLISH_MODEL, default_model

_TUNED = PARAMETERS.entailment


class Entailment(EvidenceSource):
    reason = "Read together, the two texts fit {suggested} better than {given}."

    @classmethod
    def applies(cls, context: Context) -> bool:
        examples = context.examples
        wanted = context.options.cross_encoder is not False and not examples.kind.has_parts
        # A user who brings embeddings expects no model to be fetched, unless they ask for it.
        wanted &= examples.embeddings is None or bool(context.options.cross_encoder)
        return wanted and context.ridge is not None and examples.paired and bool(examples.classes)

    def __init__(self, context: Context, targets: Matrix) -> None:
        self._context, self._encoder, self._weights = context, CrossEncoder(context.runtime), None
        sample = context.sample
        # A premise is usually the longer text.
        lengths = np.array([list(map(len, pair)) for pair in sample.examples.texts]).sum(axis=0)
        self._order = 1 if lengths[0] >= lengths[1] else -1
        started = time.monotonic()
        try:
            if not (context.options.cross_encoder or self._is_worth_it(targets)):
                return
            features = self._features(sample.rows, "reading the pairs")
        except LabelsieveError as error:
            if context.options.cross_encoder:
                raise
            context.warnings["cross_encoder_unavailable"] = (
                f"A cross-encoder might check these pairs better, but it is missing. {error}"
            )
            return
        self._weights = Ridge(features, sample.folds, targets, context.algebra).fit(targets)
        context.warnings.setdefault(
            "cross_encoder_used",
            f"The pairs were also read by the cross-encoder {ENTAILMENT_MODEL}, which took "
            f"{time.monotonic() - started:,.0f} s for {len(features):,} rows. Set `cross_encoder` "
            "to false to do without it.",
        )

    def score(self, batch: Batch) -> list[Evidence]:
        if self._weights is None:
            return []
        features = self._features(batch.rows, "reading the pairs")
        return [Evidence(self._weights.predict(features, batch.folds), "estimate")]

    def _is_worth_it(self, targets: Matrix) -> bool:
        context, sample = self._context, self._context.sample
        assert context.ridge is not None
        assert sample.features is not None
        predicted = context.ridge.fit(targets).predict(sample.features, sample.folds)
        frozen = correlation(predicted, targets)
        if frozen >= _TUNED.max_frozen_correlation or len(targets) < _TUNED.min_rows:
            return False
        if default_model(context.examples.texts) != ENGLISH_MODEL:
            return False
        if len(context.examples) > _TUNED.max_rows:
            context.warnings["cross_encoder_skipped"] = (
                "The encoder learns these pairs' classes badly. A cross-encoder may do better, but "
                f"takes about {len(context.examples) * _TUNED.core_seconds_per_row / 60:,.0f} "
                "minutes on one processor core. Set `cross_encoder` to true to use it."
            )
            return False
        first = slice(_TUNED.trial_rows)
        features = self._features(sample.rows[first], "trying a cross-encoder")
        folds, wanted = sample.folds[first], targets[first]
        weights = Ridge(features, folds, wanted, context.algebra).fit(wanted)
        return correlation(weights.predict(features, folds), wanted) > _TUNED.min_ratio * frozen

    def _features(self, rows: Ints, stage: str) -> Matrix:
        pairs = [self._context.examples.texts[row][:: self._order] for row in rows]
        report = self._context.runtime.report
        logits = self._encoder.logits(pairs, lambda done: report.progress(stage, done, 1))
        columns = [logits / _TUNED.logit_scale, softmax(logits), np.ones((len(rows), 1))]
        return np.hstack(columns, dtype=np.float32)
