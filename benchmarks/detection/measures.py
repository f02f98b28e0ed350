"""What is measured of a detector's answer."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import Dataset
from labelsieve.arrays import Bools, Floats

Measures = dict[str, float]

_TOP = 50
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Answer:
    p_wrong: Floats
    flagged: Bools
    repaired: Floats
    """Every row's label after the detector's own repair."""
    smoothed: Floats | None = None


def measure(dataset: Dataset, answer: Answer) -> Measures:
    """Scores the rows that were not verified. A clean set gets only what needs no wrong row."""
    examples = dataset.examples
    scored = np.isnan(examples.verified) if examples.verified is not None else examples.labelled
    wrong, p_wrong, flagged = dataset.wrong[scored], answer.p_wrong[scored], answer.flagged[scored]
    measures = {
        "flagged": flagged.mean(),
        "changed": (answer.repaired != examples.labels)[scored].mean(),
        "error_before": wrong.mean(),
        "error_after": dataset.wrong_among(answer.repaired)[scored].mean(),
    }
    if examples.task == "score":
        versions = {"before": examples.labels, "after": answer.repaired, "smooth": answer.smoothed}
        for name, labels in versions.items():
            if labels is not None:
                measures[f"rmse_{name}"] = np.sqrt(np.mean((labels - dataset.gold)[scored] ** 2))
    if wrong.any():
        measures |= {
            "ap": average_precision_score(wrong, p_wrong),
            "f1": 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()),
            "top": wrong[np.argsort(-p_wrong, kind="stable")[:_TOP]].mean(),
            "ece": _calibration_error(p_wrong, wrong),
        }
    return {name: float(value) for name, value in measures.items()}


def _calibration_error(p_wrong: Floats, wrong: Bools) -> float:
    """The gap between claimed and true shares in bins of equal width, weighted by their rows."""
    bins = (p_wrong * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, p_wrong - wrong)).sum() / len(wrong))
