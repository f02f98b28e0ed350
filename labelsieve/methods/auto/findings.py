"""From beliefs to findings: what to suggest, what is worth a look, and what is safe to change."""

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.labels.grid import on_grid
from labelsieve.labels.scale import Scale
from labelsieve.methods.auto.beliefs import Belief
from labelsieve.methods.scoring import WRONG_SHARE_OF_RANGE
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples

_LEAST_FLAGGED = 0.28
"""However few errors there seem to be, a row less suspect than this is not worth a look."""
# How much likelier than the label a suggestion must be. Where the model finds few errors, most of
# them are its own; verified rows show what its chances are worth.
_MARGIN_BY_NOISE = ((0.03, 0.12), (0.7, 0.3))
_VERIFIED_MARGINS, _MANY_VERIFIED = {"class": 0.05, "score": 0.3}, 100
_ROWS_TO_KNOW_A_CLASS = 10


class Findings:
    """`record` a belief about every row, then `settle`. Each array has an entry per example."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        rows = len(examples)
        self.verified = np.full(rows, np.nan) if examples.verified is None else examples.verified
        self.p_wrong, self.suggested, self.smoothed = np.zeros((3, rows))
        self.flagged, self.repairable = np.zeros((2, rows), bool)
        self._p_suggested = np.zeros(rows)
        self._recorded = np.zeros(rows, bool)
        self.spared_classes: list[str] = []
        """Classes that would have been flagged away."""
        self.tolerance = 0.0
        """How far from the truth a label may be and still be right."""
        if examples.task == "score":
            self._scale = Scale.of(examples.labels)
            self.tolerance = WRONG_SHARE_OF_RANGE * self._scale.span

    def record(self, rows: Ints, belief: Belief) -> None:
        """Notes, among other things, the likeliest truth in case the label is wrong."""
        wrong = belief.chances * ~belief.right
        self.p_wrong[rows], self._recorded[rows] = belief.p_wrong, True
        if self.examples.task == "class":
            self.suggested[rows] = np.where(belief.right, -1, wrong).argmax(axis=1)
            self._p_suggested[rows] = wrong.max(axis=1)
            return
        # Where the truth may lie on either side of the label, the middle is no suggestion.
        above = belief.candidates > self.examples.labels[rows, None]
        upward = (wrong * above).sum(axis=1) > (wrong * ~above).sum(axis=1)
        weights = wrong * (above == upward[:, None]) + 1e-30
        best = (weights * belief.candidates).sum(axis=1) / weights.sum(axis=1)
        close = np.abs(belief.candidates - best[:, None]) < self.tolerance
        self.suggested[rows] = best
        self._p_suggested[rows] = (belief.chances * close).sum(axis=1)
        mean = (belief.chances * belief.candidates).sum(axis=1)
        self.smoothed[rows] = mean.clip(self._scale.low, self._scale.high)

    def settle(self, learnable: bool) -> None:
        labels, labelled = self.examples.labels, self.examples.labelled
        if self.examples.task == "score":
            self.suggested = on_grid(self.suggested, labels)
        checked = ~np.isnan(self.verified)
        open_ = self._recorded & labelled & ~checked & ~self._in_tiny_class()
        self.p_wrong[~open_] = 0
        if learnable:
            worth_it = self.p_wrong >= _threshold(self.p_wrong[open_])
            self.flagged = open_ & worth_it & (self.suggested != labels)
        margin = np.interp(self.p_wrong.sum() / max(open_.sum(), 1), *_MARGIN_BY_NOISE)
        aided = _VERIFIED_MARGINS[self.examples.task]
        margin = np.interp(checked.sum(), (0, _MANY_VERIFIED), (margin, aided))
        self.repairable = self.flagged & (self._p_suggested > 1 - self.p_wrong + margin)
        kept = labels
        if self.examples.task == "class":
            self._spare_classes(open_)
        else:
            # A score far off the scale may be a true extreme, if the model points the same way.
            low, high, near = self._scale.low, self._scale.high, self.tolerance
            extreme = (labels > high) & (self.suggested > high - near)
            extreme |= (labels < low) & (self.suggested < low + near)
            self.repairable &= ~extreme
            trusted = labelled & (extreme | ~(open_ & learnable))
            self.smoothed = np.where(trusted, labels, self.smoothed)
            kept = np.where(open_ & learnable, on_grid(self.smoothed, labels), labels)
        self.suggested = np.where(labelled & ~self.flagged, kept, self.suggested)

        # A person's word stands, however near the label it is.
        differs = checked & labelled & (self.verified != labels)
        self.p_wrong[differs] = 1
        self.flagged |= differs
        self.repairable |= differs
        self.suggested[checked] = self.smoothed[checked] = self.verified[checked]

    def _in_tiny_class(self) -> Bools:
        if self.examples.task == "score":
            return np.zeros(len(self.examples), bool)
        _, index, counts = np.unique(self.examples.labels, return_inverse=True, return_counts=True)
        return counts[index] < MIN_CLASS_ROWS

    def _spare_classes(self, open_: Bools) -> None:
        """A class that the model hardly ever accepts may be one that it failed to learn."""
        given, count = self.examples.labels, len(self.examples.classes)
        flags = np.bincount(given[self.flagged].astype(np.int64), minlength=count)
        sizes = np.bincount(given[open_].astype(np.int64), minlength=count)
        accepted = sizes - flags
        for unknown in np.flatnonzero((flags > accepted) & (accepted < _ROWS_TO_KNOW_A_CLASS)):
            rows = np.flatnonzero(self.flagged & (given == unknown))
            worst_first = rows[np.argsort(-self.p_wrong[rows], kind="stable")]
            self.flagged[worst_first[(sizes[unknown] - 1) // 2 :]] = False
            self.repairable[rows] = False
            self.spared_classes.append(self.examples.classes[unknown])


def _threshold(p_wrong: Floats) -> float:
    """Where flagging should stop for the best expected F1, if the chances are true."""
    if len(p_wrong) == 0:
        return 1.0
    falling = np.sort(p_wrong)[::-1]
    expected = np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    return max(float(falling[expected.argmax()]), _LEAST_FLAGGED)
