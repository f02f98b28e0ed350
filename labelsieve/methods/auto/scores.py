"""Judges scores. A stray label says nothing of the truth, and a sound one is only a little off."""

from collections.abc import Callable

import numpy as np

from labelsieve.arrays import Floats, Matrix
from labelsieve.labels.scale import Scale
from labelsieve.methods.auto.beliefs import Batch, Belief, Fitted, predicts
from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.optimise import softmax
from labelsieve.methods.auto.own_error import OwnError
from labelsieve.methods.auto.score_noise import fit_score_noise, student
from labelsieve.methods.scoring import WRONG_SHARE_OF_RANGE

# The candidates lie at these distances from the label. "Wrong" begins midway between two of them.
_STEP = WRONG_SHARE_OF_RANGE / 3.5
_OFFSETS = np.arange(-18, 19) * _STEP


def fit_scores(evidence: Evidence, copies: Copies) -> Fitted:
    sample = evidence.sample
    scale = Scale.of(evidence.examples.labels)

    def place(labels: Floats) -> Floats:
        # Rounded, so that labels in another unit give the same numbers to the last bit.
        return np.round((scale.tame(labels) - scale.low) / scale.span, 9)

    labelled = sample.examples.labelled
    given = place(np.where(labelled, sample.examples.labels, sample.verified))
    best = np.where(np.isnan(sample.verified), given, place(sample.verified))
    predict = _predictor(evidence, best)
    seen = predict(sample)
    learnable = any(predicts(column[:, None], given[:, None]) for column in seen.T)
    noise = fit_score_noise(seen, given)
    levels = noise.levels
    scatter = _scatter(noise.sound(seen), levels.values)
    repeat = copies.rating_spread()
    error = OwnError.expected(scatter, None if repeat is None else repeat / scale.span)

    def doubt(batch: Batch) -> tuple[Matrix, Floats, Floats]:
        """The chance of each level, the score to look around, and the chance that it is sound."""
        scores, empty = place(batch.examples.labels), ~batch.examples.labelled
        typical, others = copies.ratings(batch.rows)
        width = max(np.sqrt(error.share) * scatter, _STEP) * np.sqrt(1 + 1 / others.clip(1))
        agreement = student((levels.values - place(typical)[:, None]) / width[:, None], 4)
        sound = softmax(np.log(noise.sound(predict(batch))) + agreement * (others > 0)[:, None])

        anchor = np.where(empty, sound @ levels.values, scores).clip(0, 1)
        level = levels.nearest(anchor)
        as_sound = (1 - noise.strays) * sound[np.arange(len(level)), level]
        is_sound = as_sound / (as_sound + noise.strays * levels.shares[level])
        is_sound[empty | (np.abs(scores - anchor) > WRONG_SHARE_OF_RANGE)] = 0
        return sound, anchor, is_sound

    if (checked := ~np.isnan(sample.verified)).any():
        sound, anchor, is_sound = doubt(sample)
        pulls, gaps = sound @ levels.values - anchor, best - anchor
        error = error.measured(pulls[checked], gaps[checked], is_sound[checked], scatter)

    def judge(batch: Batch) -> Belief:
        sound, anchor, is_sound = doubt(batch)
        pull = (sound @ levels.values - anchor)[:, None]
        near = softmax(-0.5 * ((_OFFSETS - error.share * pull) / max(error.spread, _STEP / 4)) ** 2)
        anywhere = _spread_out(sound, (levels.values - anchor[:, None]) / _STEP)
        chances = is_sound[:, None] * near + (1 - is_sound[:, None]) * anywhere

        candidates = anchor[:, None] + _OFFSETS
        right = np.abs(candidates - place(batch.examples.labels)[:, None]) < WRONG_SHARE_OF_RANGE
        clues = _clues(pull / scatter, anchor[:, None] - given.mean(), scatter)
        return Belief(chances.astype(np.float32), scale.low + scale.span * candidates, right, clues)

    return Fitted(judge, learnable)


def _predictor(evidence: Evidence, targets: Floats) -> Callable[[Batch], Floats]:
    """Out-of-sample predictions, a standardised column per model."""
    kernel = evidence.ridge and evidence.ridge.fit(targets[:, None].astype(np.float32))

    def raw(batch: Batch) -> Floats:
        columns = [] if batch.examples.predictions is None else [batch.examples.predictions]
        if kernel and batch.features is not None:
            columns.append(kernel.predict(batch.features, batch.folds).astype(np.float64))
        return np.hstack(columns)

    seen = raw(evidence.sample)
    mean, spread = seen.mean(axis=0), seen.std(axis=0).clip(1e-12)
    return lambda batch: ((raw(batch) - mean) / spread).clip(-8, 8)


def _scatter(chances: Matrix, values: Floats) -> float:
    """How far sound labels lie from their predictions."""
    variances = chances @ values**2 - (chances @ values) ** 2
    return float(np.sqrt(max(variances.mean(), 1e-4)))


def _spread_out(chances: Matrix, steps: Floats) -> Floats:
    """Shares each level's chance between the two candidates beside it, which are `steps` away."""
    rows, count = len(chances), len(_OFFSETS)
    position = steps + count // 2
    below = np.floor(position)
    cells = (np.arange(rows)[:, None] * count + below.astype(np.int64)).ravel()
    above = (chances * (position - below)).ravel()
    total = np.bincount(cells, chances.ravel() - above, rows * count)
    total += np.bincount(cells + 1, above, rows * count)
    return np.asarray(total, np.float64).reshape(rows, count)


def _clues(pull: Floats, extremity: Floats, scatter: float) -> list[Matrix]:
    """The truth may be the label itself, or lie further off, or to one side of it."""
    distances = _OFFSETS / scatter
    clues = [
        3.0 * (_OFFSETS == 0),
        -np.abs(distances),
        -(distances.clip(-4, 4) ** 2) / 2,
        distances,
        distances * pull.clip(-3, 3),
        distances * extremity * 3,
    ]
    return [np.broadcast_to(clue, (len(pull), len(_OFFSETS))).astype(np.float32) for clue in clues]
