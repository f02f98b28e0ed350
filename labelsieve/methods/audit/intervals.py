"""95% intervals for a share that was sampled by strata, and for a ratio of two such shares."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelsieve.schemas.examples import Floats

_Z = 1.96
_HALVINGS = 40


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """One entry per stratum."""

    rows: Floats
    drawn: Floats
    hits: Floats


def share(tally: Tally) -> Interval:
    """The score interval, which is Wilson's when there is one stratum.

    A share is inside when the sample is within 1.96 standard errors of it, those errors being
    taken at the likeliest stratum shares that add up to it. So a stratum with no hit still counts
    as uncertain.
    """
    value = float(np.average(tally.hits / tally.drawn, weights=tally.rows))
    return Interval(value, min(_end(tally, value, -1), value), max(_end(tally, value, 1), value))


def part_of_sum(part: Interval, rest: Interval) -> Interval:
    """part / (part + rest), for independent estimates (the MOVER method of Donner and Zou)."""
    value = part.value / (part.value + rest.value)
    return Interval(value, min(_least_part(part, rest), value), 1 - _least_part(rest, part))


def _end(tally: Tally, value: float, direction: int) -> float:
    weights, seen = tally.rows / tally.rows.sum(), tally.hits / tally.drawn
    unseen = (tally.rows - tally.drawn) / np.maximum(tally.rows - 1, 1)
    leverage = weights * unseen / tally.drawn
    inside, outside, end = -10.0, 30.0, value
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        pull = direction * math.exp(middle) * leverage
        shares = _likeliest(seen, pull)
        if (weights @ shares - value) ** 2 <= _Z**2 * (weights * leverage) @ (shares - shares**2):
            inside, end = middle, float(weights @ shares)
        else:
            outside = middle
    return min(max(end, 0.0), 1.0)


def _likeliest(seen: Floats, pull: Floats) -> Floats:
    """Solves p - seen = pull * p * (1 - p), the likelihood's peak under a Lagrange multiplier."""
    # By symmetry, a pull downwards is a pull upwards on the misses.
    start, strength = np.where(pull < 0, 1 - seen, seen), np.maximum(np.abs(pull), 1e-300)
    root = np.sqrt((strength - 1) ** 2 + 4 * strength * start)
    weak = 2 * start / np.maximum(root + 1 - strength, 1e-300)
    pulled = np.where(strength < 1, weak, (root + strength - 1) / (2 * strength))
    return np.where(pull < 0, 1 - pulled, pulled).clip(0, 1)


def _least_part(part: Interval, rest: Interval) -> float:
    """Where (1 - r) * part - r * rest, less the two margins added in quadrature, is zero."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        r = (low + high) / 2
        margin = math.hypot((1 - r) * (part.value - part.low), r * (rest.high - rest.value))
        low, high = (r, high) if (1 - r) * part.value - r * rest.value > margin else (low, r)
    return low
