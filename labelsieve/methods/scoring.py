"""Scores flags against true labels."""

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.labels.scale import Scale
from labelsieve.schemas.examples import Examples

WRONG_SHARE_OF_RANGE = 0.2
"""A score is wrong when it is further than this share of the label range from the truth."""


def wrong_labels(examples: Examples, gold: Floats) -> Bools:
    """Marks the rows whose label is wrong. A row that lacks either label is not."""
    gap = np.abs(examples.labels - gold)
    if examples.task == "class":
        return gap > 0
    return gap > WRONG_SHARE_OF_RANGE * Scale.of(examples.labels).span


def precision_and_recall(flagged: Bools, wrong: Bools) -> tuple[float, float]:
    """Each is NaN where it is undefined: with nothing flagged, or nothing wrong."""
    hits = int((flagged & wrong).sum())
    precision = hits / int(flagged.sum()) if flagged.any() else np.nan
    recall = hits / int(wrong.sum()) if wrong.any() else np.nan
    return precision, recall
