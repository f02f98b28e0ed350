"""What an audit's answers show: the share of wrong labels, and the flags' precision and recall."""

from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.evaluation.audit.intervals import Interval, StratumCounts, part_of_sum, share
from labelsieve.evaluation.audit.sampling import BLOCK, Stratum

SKIPPED_SHARE = 0.25
"""Answers count up to the last point at which at most this share of the rows has none."""


@dataclass(frozen=True)
class Answers:
    """One entry per drawn row, in the order of the draw."""

    stratum: Ints
    wrong: Floats
    """1, 0, or NaN for no answer."""
    verified: Bools
    """The detector was told this row's true label, so its flag shows nothing."""

    def take(self, which: Bools | slice) -> "Answers":
        return Answers(self.stratum[which], self.wrong[which], self.verified[which])


@dataclass(frozen=True)
class Estimates:
    counted: int
    needed: int
    skipped: int
    """Rows without an answer, among those that the estimate rests on."""
    noise: Interval | None = None
    precision: Interval | None = None
    recall: Interval | None = None


def estimate(strata: list[Stratum], answers: Answers) -> Estimates:
    """Uses the start of the sample only: rows answered out of turn may have been picked."""
    rows = np.array([stratum.rows for stratum in strata], float)
    reach = _reach(answers.wrong)
    counted = int(np.isfinite(answers.wrong[:reach]).sum())
    if reach < (least := min(BLOCK, int(rows.sum()))):
        return Estimates(counted, _needed(answers.wrong, least), reach - counted)
    answers = answers.take(slice(reach))
    noise = _wrong_share(rows, answers)

    fresh = answers.take(~answers.verified)
    fresh_rows = rows * _count(fresh.stratum, rows) / _count(answers.stratum, rows)
    flagged = np.array([stratum.flagged for stratum in strata])
    caught, missed = fresh_rows * flagged, fresh_rows * ~flagged
    precision, elsewhere = _wrong_share(caught, fresh), _wrong_share(missed, fresh)
    part, rest = _in_rows(precision, caught), _in_rows(elsewhere, missed)
    recall = part_of_sum(part, rest) if part.value + rest.value else None
    return Estimates(counted, 0, reach - counted, noise, precision, recall)


def _reach(wrong: Floats) -> int:
    answered = np.isfinite(wrong)
    lengths = np.arange(1, len(wrong) + 1)
    usable = answered & (np.cumsum(~answered) <= SKIPPED_SHARE * lengths)
    return int(lengths[usable].max(initial=0))


def _needed(wrong: Floats, least: int) -> int:
    """How many of the open rows must be answered, from the first on, to reach `least` rows."""
    filled = np.concatenate([wrong, np.full(max(least - len(wrong), 0), np.nan)])
    gaps, needed = np.flatnonzero(np.isnan(filled)), 0
    while _reach(filled) < least:
        filled[gaps[needed]] = 0
        needed += 1
    return needed


def _wrong_share(rows: Floats, answers: Answers) -> Interval | None:
    """Among the strata that have `rows`. The interval holds whatever the skipped rows are."""
    own = rows > 0
    drawn = _count(answers.stratum, rows)[own]
    wrong = _count(answers.stratum[answers.wrong == 1], rows)[own]
    skipped = _count(answers.stratum[np.isnan(answers.wrong)], rows)[own]
    if not (known := drawn - skipped).any():
        return None
    least = share(StratumCounts(rows[own], drawn, wrong))
    if not skipped.any():
        return least
    most = share(StratumCounts(rows[own], drawn, wrong + skipped))
    shares = np.where(known > 0, wrong / np.maximum(known, 1), wrong.sum() / known.sum())
    return Interval(float(np.average(shares, weights=rows[own])), least.low, most.high)


def _in_rows(wrong_share: Interval | None, rows: Floats) -> Interval:
    return Interval(*(end * float(rows.sum()) for end in wrong_share or (0, 0, 1)))


def _count(stratum: Ints, like: Floats) -> Floats:
    return np.bincount(stratum, minlength=len(like)).astype(float)
