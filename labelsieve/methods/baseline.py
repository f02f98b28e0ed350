"""Plain fine-tuning with no detection: what the other methods are compared with."""

import numpy as np

from labelsieve.labels.grid import on_grid
from labelsieve.methods.fine_tuning.results import details, predict, with_verified
from labelsieve.methods.fine_tuning.run import Run
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import BaselineOptions

__all__ = ["detect", "predict"]


def detect(problem: MethodInput, options: BaselineOptions, runtime: Runtime) -> Detection:
    run = Run(problem, options, runtime)
    while run.epoch < options.epochs:
        run.train(run.pool.training, run.pool.labels)
        run.end_epoch()

    examples = problem.examples
    predictions = run.predict_pool()[: len(examples)]
    if examples.task == "class":
        suggested, smoothed = predictions.argmax(axis=1).astype(np.float64), None
    else:
        suggested = on_grid(predictions[:, 0], examples.labels)
        smoothed = np.where(examples.labelled, examples.labels, suggested)
    none = np.zeros(len(examples), dtype=bool)
    found = Detection(
        p_wrong=np.zeros(len(examples)),
        suggested=suggested,
        flagged=none,
        repairable=none,
        model=run.model.card.encoder,
        smoothed=smoothed,
        details=details(run),
        save=run.model.save,
    )
    return with_verified(found, examples)
