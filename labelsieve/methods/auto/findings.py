"""From probabilities to findings: what is worth a look, and what is safe to change."""

from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.summary import Skill

_TUNED = PARAMETERS.findings
_MIN_VOTED_GAIN = PARAMETERS.opinions.min_gain


@dataclass(frozen=True)
class Thresholds:
    """What differs between noise models in flagging and repairing."""

    verified_margin: float
    """How much likelier than the label a suggestion must be, once many rows are verified."""
    min_flagged: float = _TUNED.min_flagged
    bold: bool = True
    """Whether the model learns from the labels, and so may have learnt some of their errors."""


class Findings:
    """Each array has an entry per example."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        rows = len(examples)
        self.verified = np.full(rows, np.nan) if examples.verified is None else examples.verified
        self.tolerance = examples.kind.tolerance(examples.labels)
        """How far from the truth a label may be and still be right."""
        self.p_wrong, self.suggested, self.smoothed = np.zeros((3, rows))
        self.gain = np.zeros(rows)
        """The probability that the suggestion is right, less the probability that the label is."""
        self.cautious_p_wrong, self.cautious_gain = np.zeros((2, rows))
        self.cut = np.inf
        """The `p_wrong` from which a further row, such as a held-out one, would be flagged."""
        self.skill: Skill = "none"
        self.scored, self.flagged, self.repairable = np.zeros((3, rows), bool)
        self.voted = np.zeros(rows, bool)
        """The rows that have a vote from a source of opinions that is used."""
        self.opinion_aid = 0.0
        """From 0 to 1: how far opinions show what the probabilities are worth."""
        self.reasons = np.full(rows, "", object)
        """The sentence of the source that speaks most against the label, yet to be filled in."""

    @property
    def checkable(self) -> Bools:
        """The rows that have a label for the model to doubt."""
        return self.scored & self.examples.labelled & np.isnan(self.verified)

    def decide(self, checked: Bools, correlation: float, thresholds: Thresholds) -> None:
        """Flags and repairs among the `checked` rows."""
        self.p_wrong[~checked] = 0
        if (new := self.examples.new) is None:
            return self._decide(checked, correlation, thresholds)
        # The earlier rows show what the model is worth. The new ones have noise of their own.
        self._decide(checked & ~new, correlation, thresholds)
        flagged, skill = self.flagged, self.skill
        self.flagged, self.repairable = np.zeros((2, len(new)), bool)
        self._decide(checked & new, correlation, thresholds)
        self.flagged |= flagged
        self.repairable &= skill == "good"
        self.skill = skill
        return None

    def _decide(self, checked: Bools, correlation: float, thresholds: Thresholds) -> None:
        if correlation == 0 or not checked.any():
            return
        p_wrong = self.p_wrong[checked]
        cut = _cut(p_wrong, self.cautious_p_wrong[checked] if thresholds.bold else p_wrong)
        cut = max(cut, thresholds.min_flagged)
        self.flagged = checked & (self.p_wrong >= cut)
        self.cut = min(cut, 0.5)  # The last flagged row may be all but certain.
        self.flagged &= self.suggested != self.examples.labels

        aided = min(1, (~np.isnan(self.verified)).sum() / _TUNED.many_verified + self.opinion_aid)
        margin = np.interp(p_wrong.mean(), *_TUNED.margin_by_noise)
        repairs = self.flagged & (
            self.gain > margin + aided * (thresholds.verified_margin - margin)
        )
        repairs &= self.cautious_gain > (1 - aided) * _TUNED.cautious_margin
        # A vote is news from outside the labels, so with one even a small gain is real.
        outvoted = checked & self.voted & (self.suggested != self.examples.labels)
        repairs |= outvoted & (np.minimum(self.gain, self.cautious_gain) > _MIN_VOTED_GAIN)
        self.flagged |= repairs
        # Each repair wins or loses about one row, or for a score that moves little, mostly none.
        # Together they must be most unlikely to lose.
        at_stake = np.where(self.voted, (2 * self.p_wrong - self.gain).clip(0, 1), 1)[repairs]
        gains = self.cautious_gain[repairs]
        safe = gains.sum() >= _TUNED.standard_errors * np.sqrt((at_stake - gains**2).clip(0).sum())
        enough = (1 - self.opinion_aid) * _TUNED.min_repairs_if_weak * checked.sum()
        proven = safe and repairs.sum() >= enough
        self.skill = "good" if proven or correlation >= _TUNED.good_correlation else "weak"
        if safe and self.skill == "good":
            self.repairable = repairs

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


def _cut(p_wrong: Floats, cautious: Floats) -> float:
    """Where flagging should stop.

    Errors that fall at random are proven by the labels, and their probabilities are true, so the
    cut is at the best expected F1. Errors that follow patterns are half learnt, and get far too low
    a probability. They are still among the rows that are doubted much more than the average one.
    """
    falling = np.sort(p_wrong)[::-1]
    expected = np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    best = falling[expected.argmax()]
    bold = min(best, _TUNED.flag_ratio * p_wrong.mean())
    proven = cautious.sum() / max(p_wrong.sum(), 1e-9)
    return float(np.interp(proven, _TUNED.proven_shares, (bold, best)))
