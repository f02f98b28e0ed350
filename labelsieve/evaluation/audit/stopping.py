"""Whether a review that goes down the ranking still finds enough wrong labels to go on."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelsieve.arrays import Bools, Ints
from labelsieve.evaluation.audit.intervals import Interval

SHORTEST_WINDOW, LONGEST_WINDOW = 30, 100
"""The rule looks at the later half of the answers, within these lengths. With a short window
throughout, a long review that pays would sooner or later be stopped by a run of right labels."""
FEWEST_TO_STOP = 20
PAYS = 0.1
"""A review pays while at least this share of its checks find a wrong label."""

_RULED_OUT = 2 * PAYS
_Z = 1.645
_SKIPPED_SHARE, _SKIPPED_ROWS = 0.25, 10


@dataclass(frozen=True)
class Yield:
    checked: int
    wrong: int
    share: Interval | None
    """With Wilson's 90% interval."""

    @property
    def answer(self) -> Literal["go_on", "stop", "too_early"]:
        """Stopping takes evidence, since a wrong label that is left costs more than a check."""
        if self.share is None:
            return "too_early"
        if self.share.value >= PAYS:
            return "go_on"
        settled = self.checked >= FEWEST_TO_STOP and self.share.high < _RULED_OUT
        return "stop" if settled else "too_early"


def recent_yield(ranks: Ints, wrong: Bools, open_ranks: Ints) -> Yield:
    """Of the last answers in the order of their `ranks`, which rise, as `open_ranks` do.

    An answer with many open rows above it was picked out, and says nothing of the rows in turn.
    """
    skipped = np.searchsorted(open_ranks, ranks)
    in_turn = skipped <= most_skipped(np.arange(len(ranks)))
    reach = len(ranks) if in_turn.all() else int(in_turn.argmin())
    window = min(max(reach // 2, SHORTEST_WINDOW), LONGEST_WINDOW)
    recent = wrong[:reach][-window:]
    checked, found = len(recent), int(recent.sum())
    return Yield(checked, found, _wilson(found, checked) if checked else None)


def most_skipped(answers: Ints) -> Ints:
    """How many open rows may lie above an answer that has so many others above it."""
    return (_SKIPPED_ROWS + _SKIPPED_SHARE * answers).astype(np.int64)


def _wilson(hits: int, trials: int) -> Interval:
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    return Interval(hits / trials, max(centre - margin, 0), min(centre + margin, 1))
