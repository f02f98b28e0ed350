"""Plain fine-tuning with no detection: what the other methods are compared with."""

import numpy as np

from labelsieve.methods.fine_tuning.results import details, predict, with_verified
from labelsieve.methods.fine_tuning.run import Run
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import BaselineOptions

__all__ = ["detect", "predict"]


def detect(inputs: MethodInput, options: BaselineOptions, runtime: Runtime) -> Detection:
    run = Run(inputs, options, runtime)
    while run.epoch < options.epochs:
        run.train(run.pool.training, run.pool.labels)
        run.end_epoch()

    examples = inputs.examples
    predictions = run.predict_pool()[: len(examples)]
    kind = examples.kind
    suggested = kind.nearest(kind.best(predictions), examples.labels)
    unchanged = np.where(examples.labelled, examples.labels, suggested)
    none = np.zeros(len(examples), dtype=bool)
    found = Detection(
        p_wrong=np.zeros(len(examples)),
        suggested=suggested,
        flagged=none,
        repairable=none,
        model=run.model.card.encoder,
        smoothed=unchanged if "smooth" in kind.strategies else None,
        details=details(run),
        save=run.model.save,
    )
    return with_verified(found, examples)
