"""95% intervals for a share that was sampled by strata, and for a ratio of two such shares."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelsieve.arrays import Floats

_Z = 1.96
_GRID, _ZOOMS = 100, 3
_HALVINGS = 30


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class StratumCounts:
    """One entry per stratum."""

    rows: Floats
    drawn: Floats
    hits: Floats


def share(tally: StratumCounts) -> Interval:
    """The score interval, which is Wilson's when there is one stratum.

    A share is inside when the sample is within 1.96 standard errors of it, those errors being
    taken at the likeliest stratum shares that add up to it. So a stratum with no hit still counts
    as uncertain.
    """
    value = float(np.average(tally.hits / tally.drawn, weights=tally.rows))
    low, high = min(_end(tally, value, -1), value), max(_end(tally, value, 1), value)
    margin = _continuity(tally, Interval(value, low, high))
    return Interval(value, max(low - margin, 0), min(high + margin, 1))


def part_of_sum(part: Interval, rest: Interval) -> Interval:
    """part / (part + rest), for independent estimates (the MOVER method of Donner and Zou)."""
    value = part.value / (part.value + rest.value)
    return Interval(value, _least_part(part, rest), 1 - _least_part(rest, part))


def _end(tally: StratumCounts, value: float, direction: int) -> float:
    """Pulls the strata's shares ever harder one way, for as long as the sample allows them."""
    weights, seen = tally.rows / tally.rows.sum(), tally.hits / tally.drawn
    unseen = (tally.rows - tally.drawn) / np.maximum(tally.rows - 1, 1)
    leverage = weights * unseen / tally.drawn
    pulls = np.geomspace(1e-6, 1e12, _GRID)
    for _ in range(_ZOOMS):
        shares = _likeliest(seen, direction * np.outer(pulls, leverage))
        ends, variances = shares @ weights, (shares - shares**2) @ (weights * leverage)
        last = np.flatnonzero((ends - value) ** 2 <= _Z**2 * variances + 1e-20).max(initial=0)
        pulls = np.linspace(pulls[last], pulls[min(last + 1, _GRID - 1)], _GRID)
    return float(ends[last])


def _continuity(tally: StratumCounts, found: Interval) -> float:
    """Counts are whole, which makes coverage dip below 95%. A row more on each side makes up
    for it, as far as that leaves the interval no wider than Wilson's for a plain sample."""
    drawn, value = float(tally.drawn.sum()), found.value
    plain = _Z * math.sqrt(drawn * value * (1 - value) + _Z**2 / 4) / (drawn + _Z**2)
    unseen = max(1 - drawn / float(tally.rows.sum()), 0)
    room = plain * math.sqrt(unseen) - (found.high - found.low) / 2
    return min(unseen / drawn, max(room, 0))


def _likeliest(seen: Floats, pull: Floats) -> Floats:
    """Solves p - seen = pull * p * (1 - p), the likelihood's peak under a Lagrange multiplier."""
    # By symmetry, a pull downwards is a pull upwards on the misses.
    start, strength = np.where(pull < 0, 1 - seen, seen), np.maximum(np.abs(pull), 1e-300)
    root = np.sqrt((strength - 1) ** 2 + 4 * strength * start)
    weak = 2 * start / np.maximum(root + 1 - strength, 1e-300)
    pulled = np.where(strength < 1, weak, (root + strength - 1) / (2 * strength))
    return np.asarray(np.where(pull < 0, 1 - pulled, pulled).clip(0, 1))


def _least_part(part: Interval, rest: Interval) -> float:
    """Where (1 - r) * part - r * rest, less the two margins added in quadrature, is zero."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        r = (low + high) / 2
        margin = math.hypot((1 - r) * (part.value - part.low), r * (rest.high - rest.value))
        low, high = (r, high) if (1 - r) * part.value - r * rest.value > margin else (low, r)
    return low
