"""Which rows an audit asks about, and in what order.

A job and a seed fix one order of all its rows, and a sample is the start of that order. So a sample
can be extended, or left half answered, and is still a stratified random sample.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints

BLOCK = 20
"""Strata are shuffled within blocks of this many rows. The first block has a row of each."""

_STRATA = 4
_FLAGGED_SHARE = 0.08
"""The least share of the sample that goes to flagged rows, so that their precision is measured."""
_TRUST = 0.6
"""How far `p_wrong` is believed when rows are shared out. Errors with a pattern escape it."""
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Frame:
    """Every row that has a label."""

    p_wrong: Floats
    flagged: Bools
    classes: Floats | Ints | None
    """What `LabelKind.strata` gives. A stratum's draws are spread evenly over these."""


class Stratum(NamedTuple):
    rows: int
    flagged: bool


@dataclass(frozen=True)
class Sample:
    strata: list[Stratum]
    positions: Ints
    """Into the frame, in the order to answer them in."""
    stratum: Ints
    """Of each drawn row."""


def draw(frame: Frame, size: int, seed: int) -> Sample:
    """Within a stratum every row has the same chance."""
    members = _stratify(frame)
    strata = [Stratum(len(rows), bool(frame.flagged[rows[0]])) for rows in members]
    shuffling, *starts = np.random.default_rng(seed).spawn(1 + len(strata))
    turns = _turns(strata, _shares(frame, members), size, shuffling)
    positions = np.zeros(len(turns), np.int64)
    for number, (rows, random) in enumerate(zip(members, starts, strict=True)):
        if frame.classes is not None:
            rows = rows[np.argsort(frame.classes[rows], kind="stable")]
        own = turns == number
        positions[own] = rows[_spread(len(rows), int(own.sum()), random)]
    return Sample(strata, positions, turns)


def _stratify(frame: Frame) -> list[Ints]:
    """Bands of `p_wrong` of about equal size. None mixes flagged rows with others."""
    ranked = np.argsort(frame.p_wrong, kind="stable")
    members: list[Ints] = []
    for side in (ranked[~frame.flagged[ranked]], ranked[frame.flagged[ranked]]):
        if len(side):
            members += np.array_split(side, max(1, round(_STRATA * len(side) / len(ranked))))
    return members


def _shares(frame: Frame, members: list[Ints]) -> Floats:
    """Neyman's allocation: more rows to the strata that are large and uncertain."""
    expected = (
        _TRUST * np.array([frame.p_wrong[rows].mean() for rows in members]) + (1 - _TRUST) / 2
    )
    shares = np.array([len(rows) for rows in members]) * np.sqrt(expected * (1 - expected))
    shares /= shares.sum()
    flagged = np.array([frame.flagged[rows[0]] for rows in members])
    if 0 < (share := shares[flagged].sum()) < _FLAGGED_SHARE:
        shares *= np.where(flagged, _FLAGGED_SHARE / share, (1 - _FLAGGED_SHARE) / (1 - share))
    return np.asarray(shares)


def _turns(strata: list[Stratum], shares: Floats, size: int, random: np.random.Generator) -> Ints:
    """The stratum of each draw. After every block, each has had its share or has run out."""
    length = math.ceil(size / BLOCK) * BLOCK
    counts = [min(stratum.rows, length) for stratum in strata]
    numbers = np.repeat(np.arange(len(strata)), counts)
    earlier = np.concatenate([np.arange(count) for count in counts])
    due = np.where(earlier == 0, 0, (earlier + 0.5) / shares[numbers])
    turns = numbers[np.argsort(due, kind="stable")][:length]
    for start in range(0, len(turns), BLOCK):
        random.shuffle(turns[start : start + BLOCK])
    return turns[:size]


def _spread(rows: int, count: int, random: np.random.Generator) -> Ints:
    """Strides round the rows from a random start, so that any run of draws covers them evenly."""
    stride = round(rows * _GOLDEN)
    while math.gcd(stride, rows) != 1:
        stride += 1
    return (random.integers(rows) + stride * np.arange(count)) % rows
