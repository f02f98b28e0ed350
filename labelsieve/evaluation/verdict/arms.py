"""The training sets that a verdict compares. Each is a label per row, NaN for a row left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.methods.interface import Detection
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.verdicts import ArmName

ARM_OF_STRATEGY: dict[Strategy, ArmName] = {
    "mark": "repaired",
    "repair": "repaired",
    "discard": "discarded",
    "resample": "discarded",
    "smooth": "smoothed",
    "consensus": "repaired",
}


@dataclass(frozen=True)
class DecidedLabels:
    """People's decisions, one entry per row."""

    rows: Bools
    labels: Floats
    """NaN where a row is dropped."""

    @classmethod
    def nothing(cls, rows: int) -> Self:
        return cls(np.zeros(rows, bool), np.full(rows, np.nan))

    def take(self, rows: Ints) -> "DecidedLabels":
        return DecidedLabels(self.rows[rows], self.labels[rows])


def cleaned_arms(
    given: Floats, found: Detection, decided: DecidedLabels, strategy: Strategy
) -> dict[ArmName, Floats]:
    """The labels that an export would hold: a person's decision beats the model's."""
    by_model: dict[ArmName, Floats] = {
        "discarded": np.where(found.flagged, np.nan, given),
        "repaired": np.where(found.repairable, found.suggested, given),
    }
    if strategy == "consensus" and found.smoothed is not None:
        # Among scores, the consensus also moves the labels that it does not overrule.
        unknown = np.isnan(given) | np.isnan(found.smoothed)
        by_model["repaired"] = np.where(unknown, by_model["repaired"], found.smoothed)
    if strategy == "smooth":
        smoothed = found.suggested if found.smoothed is None else found.smoothed
        by_model["smoothed"] = np.where(np.isnan(given), np.nan, smoothed)
    return {name: np.where(decided.rows, decided.labels, own) for name, own in by_model.items()}


def thinned(given: Floats, like: Floats, seed: int) -> Floats:
    """Leaves out rows at random until as few are left as in `like`: what losing rows costs."""
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(given)))
    labels = given.copy()
    labels[labelled[np.count_nonzero(~np.isnan(like)) :]] = np.nan
    return labels
