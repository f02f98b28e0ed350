"""Scores flags against true labels."""

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.schemas.examples import Examples


def wrong_labels(examples: Examples, gold: Floats) -> Bools:
    """Marks the rows whose label is wrong. A row that lacks either label is not."""
    return np.abs(examples.labels - gold) > examples.kind.tolerance(examples.labels)


def precision_and_recall(flagged: Bools, wrong: Bools) -> tuple[float, float]:
    """Each is NaN where it is undefined: with nothing flagged, or nothing wrong."""
    hits = int((flagged & wrong).sum())
    precision = hits / int(flagged.sum()) if flagged.any() else np.nan
    recall = hits / int(wrong.sum()) if wrong.any() else np.nan
    return precision, recall
