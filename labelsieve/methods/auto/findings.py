"""From probabilities to findings: what is worth a look, and what is safe to change."""

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_TUNED = PARAMETERS.findings


class Findings:
    """Each array has an entry per example."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        rows = len(examples)
        self.verified = np.full(rows, np.nan) if examples.verified is None else examples.verified
        self.tolerance = examples.kind.tolerance(examples.labels)
        """How far from the truth a label may be and still be right."""
        self.p_wrong, self.suggested, self.p_suggested, self.smoothed = np.zeros((4, rows))
        self.scored, self.flagged, self.repairable = np.zeros((3, rows), bool)
        self.reasons = np.full(rows, "", object)
        """The sentence of the source that speaks most against the label, yet to be filled in."""

    @property
    def checkable(self) -> Bools:
        """The rows that have a label for the model to doubt."""
        return self.scored & self.examples.labelled & np.isnan(self.verified)

    def decide(self, checked: Bools, learnable: bool, verified_margin: float) -> None:
        """Flags and repairs among the `checked` rows."""
        self.p_wrong[~checked] = 0
        if learnable:
            worth_it = self.p_wrong >= _threshold(self.p_wrong[checked])
            self.flagged = checked & worth_it & (self.suggested != self.examples.labels)
        margin = np.interp(self.p_wrong.sum() / max(checked.sum(), 1), *_TUNED.margin_by_noise)
        verified = (~np.isnan(self.verified)).sum()
        margin = np.interp(verified, (0, _TUNED.many_verified), (margin, verified_margin))
        self.repairable = self.flagged & (self.p_suggested > 1 - self.p_wrong + margin)

    def keep_unflagged(self, labels: Floats) -> None:
        """A labelled row that is not flagged has its entry of `labels` for a suggestion."""
        self.suggested = np.where(self.examples.labelled & ~self.flagged, labels, self.suggested)

    def follow_verified(self) -> None:
        """A verified label stands, however near the given one it is."""
        verified = ~np.isnan(self.verified)
        differs = verified & self.examples.labelled & (self.verified != self.examples.labels)
        self.p_wrong[differs] = 1
        self.flagged |= differs
        self.repairable |= differs
        self.suggested[verified] = self.smoothed[verified] = self.verified[verified]


def _threshold(p_wrong: Floats) -> float:
    """Where flagging should stop for the best expected F1, if the probabilities are true."""
    if len(p_wrong) == 0:
        return 1.0
    falling = np.sort(p_wrong)[::-1]
    expected = np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    return max(float(falling[expected.argmax()]), _TUNED.min_flagged)
