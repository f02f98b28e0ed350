"""Algorithm 1 of Wang, Baldwin and Verspoor (2022): fine-tuning that sets noisy scores aside."""

from dataclasses import replace

import numpy as np
from scipy import stats

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.labels.grid import grid_step, on_grid
from labelsieve.labels.scale import Scale
from labelsieve.labels.scores import WRONG_SHARE_OF_RANGE
from labelsieve.methods import warm_start
from labelsieve.methods.fine_tuning.metrics import pearson
from labelsieve.methods.fine_tuning.results import (
    SUSPICIOUS_SHARE,
    details,
    predict,
    with_skill,
    with_verified,
)
from labelsieve.methods.fine_tuning.run import Run
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.examples import hide_held_out
from labelsieve.schemas.methods import TwoStepOptions

__all__ = ["detect", "predict"]

_TOLERANCE_SHARE = 0.15
"""The paper's 0.75 on a scale of 0 to 5. Z-scores span nearly 7, so it gives their 1.0 too."""
_FEWEST_FOR_R = 3
"""Between two points r is always 1 or -1."""


def detect(inputs: MethodInput, options: TwoStepOptions, runtime: Runtime) -> Detection:
    if inputs.examples.task != options.only_task:
        raise InputError(
            "wrong_task",
            "two-step checks scores, but these labels are classes. Use auto or noise-layer, or "
            "set the task to score if the labels are numbers on a scale.",
        )
    tolerance = options.tolerance or default_tolerance(hide_held_out(inputs.examples).labels)
    run = _start(inputs, options, runtime)
    while run.epoch < options.epochs:
        run.train(*_next_set(run, inputs.strategy))  # Lines 4 to 7 and 14 to 17.
        run.update_pseudo_labels()  # Lines 8 and 9.
        with run.progress.work("detection", len(run.pool.texts)):
            noisy = _find_noisy(run, tolerance, options)  # Lines 10 to 13.
        run.end_epoch(noisy)
    found = _findings(run, tolerance)
    share = found.flagged[inputs.examples.labelled].mean()
    if share > SUSPICIOUS_SHARE:
        runtime.report.warn(
            "many_flags",
            f"two-step flagged {share:.0%} of the rows. Unless that many are wrong, its model has "
            "learnt too little to judge them, as happens on small datasets. Pre-fine-tune on a "
            "related dataset, raise the tolerance, or use auto.",
        )
    return found


def _start(inputs: MethodInput, options: TwoStepOptions, runtime: Runtime) -> Run:
    if options.warm_start and inputs.pretraining is None and inputs.pretrained is None:
        predicted = warm_start.predicted_scores(
            hide_held_out(inputs.examples), options.model, runtime
        )
        inputs = replace(inputs, pretraining=predicted)
        options = options.model_copy(update={"pretrain_epochs": warm_start.EPOCHS})
    return Run(inputs, options, runtime)


def default_tolerance(labels: Floats) -> float:
    """On a coarse scale, a label that is the nearest one to its pseudo label is no candidate."""
    return max(_TOLERANCE_SHARE * Scale.of(labels).span, grid_step(labels) / 2)


def _find_noisy(run: Run, tolerance: float, options: TwoStepOptions) -> Bools:
    labels, pseudo = run.pool.labels, run.pseudo_labels[:, 0]
    noisy = prediction_criterion(labels, pseudo, tolerance)
    if options.criterion == "two-step":
        noisy = pearson_criterion(labels, pseudo, noisy, options, run.random(1))
    return noisy & ~run.pool.verified


def prediction_criterion(labels: Floats, pseudo: Floats, tolerance: float) -> Bools:
    """Section 5.1: marks the candidates. A row without a label is never one."""
    return np.abs(labels - pseudo) > tolerance


def pearson_criterion(
    labels: Floats,
    pseudo: Floats,
    candidates: Bools,
    options: TwoStepOptions,
    random: np.random.Generator,
) -> Bools:
    """Section 5.2: the candidates that move r by more than ε in each of K draws of m other rows.

    A draw in which r is undefined says nothing, so it cannot clear a candidate. Otherwise, with
    ratings that are mostly five stars, one draw of equal labels would clear nearly every row.
    """
    clean = np.flatnonzero(~candidates & ~np.isnan(labels))
    size = min(options.sample_size, len(clean))
    suspects = np.flatnonzero(candidates)
    for _ in range(options.draws if size >= _FEWEST_FOR_R else 0):
        without = clean[draw_samples(len(suspects), size, len(clean), random)]
        joined = np.column_stack([without, suspects])
        shift = pearson(labels[joined], pseudo[joined]) - pearson(labels[without], pseudo[without])
        suspects = suspects[np.isnan(shift) | (np.abs(shift) > options.threshold)]
    noisy = np.zeros(len(labels), dtype=bool)
    noisy[suspects] = True
    return noisy


def draw_samples(count: int, size: int, population: int, random: np.random.Generator) -> Ints:
    """`count` samples without replacement, all at once, by Floyd's algorithm."""
    samples = np.empty((count, size), dtype=np.int64)
    for column, highest in enumerate(range(population - size, population)):
        drawn = random.integers(0, highest + 1, count)
        taken = (samples[:, :column] == drawn[:, None]).any(axis=1)
        samples[:, column] = np.where(taken, highest, drawn)
    return samples


def _next_set(run: Run, strategy: Strategy) -> tuple[Ints, Floats]:
    """Starts from the original rows each epoch, so a row that was set aside can come back."""
    rows, labels, noisy = run.pool.training, run.pool.labels, run.state.flagged
    clean = rows[~noisy[rows]]
    if len(clean) == len(rows):
        return rows, labels
    if strategy == "repair":
        return rows, np.where(noisy, run.pseudo_labels[:, 0], labels)
    if not len(clean):
        run.runtime.report.warn(
            "all_flagged",
            "An epoch flagged every training row, so the next one trained on them all. "
            "Raise the tolerance.",
        )
        return rows, labels
    if strategy == "resample":
        # With over half flagged the clean rows go round again, so none is drawn far more often.
        return np.resize(run.random(2).permutation(clean), len(rows)), labels
    return clean, labels


def _findings(run: Run, tolerance: float) -> Detection:
    examples = run.examples
    scale = Scale.of(examples.labels)
    pseudo = run.pseudo_labels[: len(examples), 0]
    smoothed = np.clip(pseudo, scale.low, scale.high)
    flagged = run.state.flagged[: len(examples)]
    found = Detection(
        p_wrong=chance_of_noise((examples.labels - pseudo) / scale.span),
        suggested=on_grid(smoothed, examples.labels),
        flagged=flagged,
        repairable=flagged,
        model=run.model.card.encoder,
        smoothed=smoothed,
        details=details(run) | {"tolerance": tolerance},
        save=run.model.save,
    )
    return with_verified(with_skill(found, examples), examples)


def chance_of_noise(gaps: Floats) -> Floats:
    """The paper gives flags but no probability. This one rises with the gap to the pseudo label.

    `gaps` are in units of the label range. They are fitted by EM as a mixture: the model's error
    follows Student's t, and an outlier is uniform over the range. A label is wrong when it is
    an outlier, and did not land near the truth by chance.
    """
    known = ~np.isnan(gaps)
    sizes, freedom = np.abs(gaps[known]), 4
    share, width = 0.1, 0.1
    for _ in range(50):
        outlier = share / (share + (1 - share) * stats.t.pdf(sizes, freedom, scale=width))
        share = float(np.clip(outlier.mean(), 0.001, 0.5))
        weights = (1 - outlier) * (freedom + 1) / (freedom + (sizes / width) ** 2)
        width = max(np.sqrt(weights @ sizes**2 / (1 - outlier).sum()), 0.05)
    chances = np.zeros(len(gaps))
    chances[known] = outlier * stats.t.cdf(sizes - WRONG_SHARE_OF_RANGE, freedom, scale=width)
    return chances
