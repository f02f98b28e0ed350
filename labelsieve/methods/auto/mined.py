"""Judges mined pairs, which all carry the one label "these two match".

With no second class to learn from, a pair is placed between the likeness of texts paired at
random and that of the dataset's good pairs.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.beliefs import Batch, Belief, Fitted
from labelsieve.methods.auto.descriptions import (
    LENGTH,
    LIKENESS,
    NUMBERS_THAT_DIFFER,
    Corpus,
)
from labelsieve.methods.auto.features import CHUNK_ROWS
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples

_WEIGHTS = np.array([0.55, 0.35, 0.1], np.float32)
"""Of the last layer's cosine, the middle layer's, and shared characters."""
_MIDPOINT = 0.47
"""A pair this far along the way from random pairs to good ones is as likely wrong as right."""
_STEEPNESS = 7.0
_PER_NUMBER, _PER_LENGTH = 0.7, 0.3
"""Encoders overlook a changed number, and long texts that differ still have much in common."""
_LEAST_GAP = 0.05


def is_mined(examples: Examples) -> bool:
    """A row or two of another class are too few to learn from, and so change nothing."""
    if examples.task != "class" or not examples.paired:
        return False
    return bool(
        (examples.labels[examples.labelled] != mined_class(examples)).sum() < MIN_CLASS_ROWS
    )


def mined_class(examples: Examples) -> int:
    return int(np.bincount(examples.labels[examples.labelled].astype(np.int64)).argmax())


def fit_mined(corpus: Corpus, sample: Batch) -> Fitted:
    matching = mined_class(sample.examples)
    match, mismatch = np.eye(len(sample.examples.classes), dtype=np.float32)[
        [matching, int(not matching)]
    ]
    rows = sample.rows[: 2 * CHUNK_ROWS]
    rarity = corpus.word_rarity(rows)
    true = corpus.describe(rows, rarity).measures
    random = corpus.describe(rows, rarity, np.roll(rows, 1)).measures[:, :LIKENESS].mean(axis=0)
    gap = np.quantile(true[:, :LIKENESS], 0.75, axis=0) - random
    spread = true.std(axis=0).clip(0.02)
    lead = (true[:, 0].mean() - random[0]) / spread[0]

    def judge(batch: Batch) -> Belief:
        measures = _in_chunks(lambda part: corpus.describe(part, rarity).measures, batch.rows)
        along = (measures[:, :LIKENESS] - random) / gap.clip(_LEAST_GAP) @ _WEIGHTS
        doubt = _PER_NUMBER * measures[:, NUMBERS_THAT_DIFFER]
        doubt += _PER_LENGTH * (measures[:, LENGTH] - true[:, LENGTH].mean())
        p_wrong = expit(_STEEPNESS * (_MIDPOINT - along) + doubt)
        chances = np.outer(1 - p_wrong, match) + np.outer(p_wrong, mismatch)
        clues = [np.outer(clue, match) for clue in ((measures - true.mean(axis=0)) / spread).T]
        return Belief.of_classes(batch, chances, clues)

    return Fitted(judge, learnable=bool(lead > max(0.2, 3 / np.sqrt(len(rows)))))


def take_predictions(batch: Batch) -> Belief:
    """With one label only, there is nothing to calibrate the user's predictions against."""
    assert batch.examples.predictions is not None
    return Belief.of_classes(batch, batch.examples.predictions.astype(np.float32), [])


def _in_chunks(work: Callable[[Ints], Matrix], rows: Ints) -> Matrix:
    return np.vstack([work(part) for part in np.split(rows, range(0, len(rows), CHUNK_ROWS)[1:])])
