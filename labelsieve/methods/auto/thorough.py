"""Fine-tuning with detection, out of fold.

Three models train side by side, each without a third of the rows. After every epoch their
predictions for the rows they never saw join the frozen evidence, the labels are judged again, and
the next epoch trusts each row as far as that judgement does.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.features import CHUNK_ROWS
from labelsieve.methods.auto.findings import Findings
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.card import Card
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.trainer import Trainer, TrainingSet
from labelsieve.schemas.methods import TrainingOptions

_PARTS = 3
_EPOCHS = (2, 8)
_ROWS_TO_SEE = 8000
"""A small dataset gets more epochs, so that training takes enough steps."""
_LEAST_WEIGHT = 0.1
"""A row that is trusted less is not worth its time."""
_TRAINING_SHARE = 0.85
"""Of an epoch's time. The rest goes on predicting."""


def fine_tune(
    evidence: Evidence, encoder: str, review: Callable[[], Findings], runtime: Runtime
) -> None:
    """Adds predictions to `evidence`. `review` judges its sample as the evidence then stands."""
    examples, sample = evidence.examples, evidence.sample
    epochs = int(np.clip(np.ceil(_ROWS_TO_SEE / len(sample.rows)), *_EPOCHS))
    options = TrainingOptions(epochs=epochs, max_tokens=256)
    card = Card.of(encoder, examples, options)
    models = [TextModel.start(card, runtime) for _ in range(_PARTS)]
    trainers = [Trainer(model, options, runtime.seed) for model in models]
    tokens = models[0].tokenise(sample.examples.texts)
    checked = ~np.isnan(sample.verified)
    labels = np.where(checked, sample.verified, sample.examples.labels)
    predictions = np.zeros((len(examples), len(examples.classes) or 1))

    def advance(start: float, length: float, fraction: float) -> None:
        runtime.report.progress("training", start + length * fraction, epochs * _PARTS)

    findings = review()
    for epoch in range(1, epochs + 1):
        weights = np.where(checked, 1, 1 - findings.p_wrong[sample.rows])
        losses = []
        for part, trainer in enumerate(trainers):
            done, inside = (epoch - 1) * _PARTS + part, sample.folds % _PARTS == part
            rows = np.flatnonzero(~inside & (weights > _LEAST_WEIGHT))
            if len(rows):
                taught = TrainingSet(tokens.take(rows), labels[rows], weights[rows])
                report = partial(advance, done, _TRAINING_SHARE)
                losses.append(trainer.train_epoch(epoch, taught, report).loss)
            report = partial(advance, done + _TRAINING_SHARE, 1 - _TRAINING_SHARE)
            held_out = tokens.take(np.flatnonzero(inside))
            predictions[sample.rows[inside]] = trainer.model.predict(held_out, report)
        evidence.add_predictions(predictions)
        findings = review()
        runtime.report.epoch(epoch, {"loss": float(np.mean(losses or 0))}, findings.flagged)

    _predict_the_rest(models, evidence, predictions, runtime)
    evidence.add_predictions(predictions)


def _predict_the_rest(
    models: list[TextModel], evidence: Evidence, predictions: Floats, runtime: Runtime
) -> None:
    rest = np.setdiff1d(np.arange(len(predictions)), evidence.plan.sample)
    for start in range(0, len(rest), CHUNK_ROWS):
        chunk = rest[start : start + CHUNK_ROWS]
        for part, model in enumerate(models):
            rows = chunk[evidence.plan.folds[chunk] % _PARTS == part]
            predictions[rows] = model.predict([evidence.examples.texts[row] for row in rows])
        runtime.report.progress("predicting", start + len(chunk), len(rest))
