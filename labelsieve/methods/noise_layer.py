"""`noise-layer` and `confidence-layer` (Vahtola et al. 2022): fine-tuning through a learnt Q.

Q takes up the labels' errors, so the head beneath it is free to predict the true class. Findings,
validation and the saved model all use that head, without Q.
"""

from pathlib import Path

import numpy as np
from pydantic import JsonValue
from safetensors.torch import save_file
from scipy.optimize import minimize
from scipy.special import softmax

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.methods.fine_tuning.pool import Pool
from labelsieve.methods.fine_tuning.results import details, predict, with_skill, with_verified
from labelsieve.methods.fine_tuning.run import Run
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.heads import NoiseLayer
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples, hide_held_out
from labelsieve.schemas.methods import LayerOptions

__all__ = ["detect", "predict"]

_SAFE_TO_REPAIR = 0.9
"""The head's probability of the suggestion. It takes no account of how often a given label is
right, so a half is too little."""
_FEWEST_FOR_NOISE = 50
_MOST_CLASSES_SHOWN = 100
"""A larger Q would swamp the job's summary. The saved model holds it whatever its size."""


def detect(inputs: MethodInput, options: LayerOptions, runtime: Runtime) -> Detection:
    _check(inputs.examples, options)
    layer = NoiseLayer(
        len(inputs.examples.classes),
        by_confidence=options.needs_confidence,
        learning_rate=options.layer_learning_rate,
    )
    run = Run(inputs, options, runtime, layer)
    layer.plain_loss = _plain_loss(run.pool) if options.plain_loss is None else options.plain_loss
    while run.epoch < options.epochs:
        run.train(run.pool.training, run.pool.labels)
        # Epochs after the best one, in which the head memorises labels, add nothing of their own.
        run.update_pseudo_labels()
        run.end_epoch(_disputed(run))
    return _findings(run, layer)


def _check(examples: Examples, options: LayerOptions) -> None:
    if examples.task != options.only_task:
        raise InputError(
            "wrong_task",
            f"{options.name} checks classes, but these labels are scores. Use auto or two-step, "
            "or set the task to class.",
        )
    confidence = np.empty(0) if examples.confidence is None else examples.confidence
    if options.needs_confidence and len(np.unique(confidence[~np.isnan(confidence)])) < 2:
        raise InputError(
            "confidence_needed",
            "confidence-layer needs a column of confidences that are not all the same. Name one "
            "as `confidence`, or use noise-layer.",
        )


def _plain_loss(pool: Pool) -> float:
    """0 for the two even classes that the layer was made for, and nearer 1 the smaller a class is.

    Through Q, a row's pull on the head shrinks with the head's probability of its label. A small
    class starts out improbable, so with that loss alone it is never learnt.
    """
    labels = np.append(pool.labels[pool.training], [pool.negative_class] * len(pool.negatives))
    counts = np.unique(labels, return_counts=True)[1]
    return max(0.0, float(1 - 2 * counts.min() / counts.sum()))


def _known_classes(run: Run) -> Ints:
    """A class that is tiny, or that the head predicts for no row, is one that it has not learnt."""
    labels = run.pool.labels
    counts = np.bincount(labels[~np.isnan(labels)].astype(np.int64))
    return np.intersect1d(
        np.flatnonzero(counts >= MIN_CLASS_ROWS), run.pseudo_labels.argmax(axis=1)
    )


def _disputed(run: Run) -> Bools:
    differs: Bools = run.pseudo_labels.argmax(axis=1) != run.pool.labels
    return differs & np.isin(run.pool.labels, _known_classes(run)) & ~run.pool.verified


def _p_wrong(run: Run) -> Floats:
    """Rows of a class that the head has not learnt get the others' mean, and a warning."""
    examples = run.examples
    given = np.nan_to_num(examples.labels).astype(np.int64)
    p_wrong = np.clip(1 - run.pseudo_labels[np.arange(len(examples)), given], 0, 1)
    learnt = np.isin(examples.labels, _known_classes(run))
    unlearnt = examples.labelled & ~learnt
    p_wrong[unlearnt] = p_wrong[learnt].mean() if learnt.any() else 0
    if names := [repr(examples.classes[at]) for at in np.unique(given[unlearnt])]:
        run.runtime.report.warn(
            "classes_not_learnt",
            f"No row is flagged in the classes that the model did not learn ({len(names)}: "
            f"{', '.join(names[:10])}). Train for more epochs, or use auto.",
        )
    return np.where(examples.labelled, p_wrong, 0.0)


def noise_rate(probabilities: Floats, given: Ints) -> float:
    """The share of wrong labels. The mean `p_wrong` would also count the head's own doubt.

    An undertrained head ranks the classes well but is unsure of all, so its sharpness s is fitted
    with the rate ρ: P(given | x) = (1 − ρ) · q + ρ · (1 − q) / (classes − 1), where
    q = softmax(s · log ŷ)[given].
    """
    logits, rows = np.log(probabilities.clip(1e-30)), np.arange(len(given))

    def loss(values: Floats) -> float:
        sharpness, rate = values
        right = softmax(sharpness * logits, axis=1)[rows, given]
        return -float(np.log((1 - rate) * right + rate * (1 - right) / (logits.shape[1] - 1)).sum())

    return float(minimize(loss, (1, 0.1), bounds=((1, 20), (1e-4, 0.9))).x[1])


def _noise(run: Run) -> float | None:
    """Fitted on the rows that were set aside, since the head has memorised some of the others."""
    labels, known = hide_held_out(run.examples).labels, _known_classes(run)
    if run.pool.negatives:  # Mined pairs have one class, which leaves nothing to fit.
        return None
    rows = np.setdiff1d(np.flatnonzero(np.isin(labels, known)), run.pool.training)
    if len(rows) < _FEWEST_FOR_NOISE or len(known) < 2:
        return float(run.state.flagged[: len(labels)][~np.isnan(labels)].mean())
    return noise_rate(run.state.best_predictions[rows], labels[rows].astype(np.int64))


def _findings(run: Run, layer: NoiseLayer) -> Detection:
    examples = run.examples
    probabilities = run.pseudo_labels[: len(examples)]
    flagged = run.state.flagged[: len(examples)]

    def save(folder: Path) -> None:
        run.model.save(folder)
        save_file(layer.state_dict(), folder / "noise_layer.safetensors")

    found = Detection(
        p_wrong=_p_wrong(run),
        suggested=probabilities.argmax(axis=1).astype(np.float64),
        flagged=flagged,
        repairable=flagged & (probabilities.max(axis=1) > _SAFE_TO_REPAIR),
        model=run.model.card.encoder,
        details=details(run) | _describe(layer, examples.classes),
        save=save,
        noise=_noise(run),
    )
    return with_verified(with_skill(found, examples), examples)


def _describe(layer: NoiseLayer, classes: tuple[str, ...]) -> dict[str, JsonValue]:
    """In each Q a row is a given class, and a column is a class that the head predicts."""
    if len(classes) > _MOST_CLASSES_SHOWN:
        return {}
    names = ["q"] if len(layer.q) == 1 else ["q_trusted", "q_doubted"]
    matrices = layer.q.detach().double().round(decimals=4).tolist()
    return {"classes": list(classes), **dict(zip(names, matrices, strict=True))}
