"""Fine-tuning with detection, out of fold.

Three models train side by side, each without a third of the rows. After every epoch their
predictions for the rows they never saw join the frozen evidence, the labels are checked again, and
the next epoch trusts each row as far as that check does.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.hardware import is_out_of_memory, release_gpu_memory
from labelsieve.models.training.card import Card
from labelsieve.models.training.model import TextModel, can_fine_tune
from labelsieve.models.training.trainer import Trainer, TrainingSet
from labelsieve.schemas.methods import TrainingOptions

_TUNED = PARAMETERS.fine_tuning
_PARTS = _TUNED.models
_TRAINING_SHARE = 0.85
"""Of an epoch's time. The rest goes on predicting."""


def fine_tune_if_possible(
    context: Context, encoder: str, check_sample: Callable[[], Findings]
) -> bool:
    """For a job that did not ask to fine-tune, and so must not fail for it. Says whether it did."""
    reason = f"The encoder {encoder!r} has no CLS token and cannot be fine-tuned"
    if can_fine_tune(encoder, context.runtime):
        try:
            fine_tune(context, encoder, check_sample)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            reason = f"There was too little memory to fine-tune {encoder!r}"
        else:
            return True
        context.fine_tuned = None
        release_gpu_memory()
    context.runtime.report.warn("effort_lowered", f"{reason}, so the job ran at the fast effort.")
    return False


def fine_tune(context: Context, encoder: str, check_sample: Callable[[], Findings]) -> None:
    """Sets `context.fine_tuned`. `check_sample` checks the labels by the evidence so far."""
    examples, sample, runtime = context.examples, context.sample, context.runtime
    epochs = int(np.clip(np.ceil(_TUNED.rows_to_see / len(sample.rows)), *_TUNED.epoch_bounds))
    options = TrainingOptions(epochs=epochs, max_tokens=_TUNED.max_tokens)
    card = Card.of(encoder, examples, options)
    models = [TextModel.start(card, runtime) for _ in range(_PARTS)]
    trainers = [Trainer(model, options, runtime.seed) for model in models]
    tokens = models[0].tokenise(sample.examples.texts)
    checked = ~np.isnan(sample.verified)
    labels = np.where(checked, sample.verified, sample.examples.labels)
    predictions = np.zeros((len(examples), examples.kind.outputs))

    def advance(start: float, length: float, fraction: float) -> None:
        runtime.report.progress("training", start + length * fraction, epochs * _PARTS)

    findings = check_sample()
    for epoch in range(1, epochs + 1):
        weights = np.where(checked, 1, 1 - findings.p_wrong[sample.rows])
        losses = []
        for part, trainer in enumerate(trainers):
            done, inside = (epoch - 1) * _PARTS + part, sample.folds % _PARTS == part
            rows = np.flatnonzero(~inside & (weights > _TUNED.min_weight))
            if len(rows):
                taught = TrainingSet(tokens.take(rows), labels[rows], weights[rows])
                report = partial(advance, done, _TRAINING_SHARE)
                losses.append(trainer.train_epoch(epoch, taught, report).loss)
            report = partial(advance, done + _TRAINING_SHARE, 1 - _TRAINING_SHARE)
            held_out = tokens.take(np.flatnonzero(inside))
            predictions[sample.rows[inside]] = trainer.model.predict(held_out, report)
        context.fine_tuned = predictions
        findings = check_sample()
        runtime.report.epoch(epoch, {"loss": float(np.mean(losses or 0))}, findings.flagged)

    _predict_the_rest(models, context, predictions)


def _predict_the_rest(models: list[TextModel], context: Context, predictions: Floats) -> None:
    rest = np.setdiff1d(np.arange(len(predictions)), context.plan.sample)
    for start in range(0, len(rest), CHUNK_ROWS):
        chunk = rest[start : start + CHUNK_ROWS]
        for part, model in enumerate(models):
            rows = chunk[context.plan.folds[chunk] % _PARTS == part]
            predictions[rows] = model.predict([context.examples.texts[row] for row in rows])
        context.runtime.report.progress("predicting", start + len(chunk), len(rest))
