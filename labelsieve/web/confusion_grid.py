"""Lays out where the flags lie: given labels against suggested ones."""

import math
from collections import Counter
from dataclasses import dataclass

from labelsieve.schemas.summary import ScoreBand, Summary
from labelsieve.web import wording

_MOST_CLASSES = 12
_SHADES = 5
_FEW = 10
"""A row or two is no pattern, and stays pale even where it is the most."""


@dataclass(frozen=True)
class Heading:
    text: str
    filter: str
    """What `given` or `suggested` must be to list its rows."""


@dataclass(frozen=True)
class Grid:
    headings: list[Heading]
    """Of the lines, which are given labels, and of the columns, which are suggested ones."""
    counts: list[list[int]]

    def shade(self, count: int) -> int:
        """From 1 up. The root keeps small counts apart beside one very large one."""
        darkest = max(_FEW, *map(max, self.counts))
        return math.ceil(_SHADES * math.sqrt(count / darkest))


def grid_of(summary: Summary) -> Grid | None:
    """None where nothing is flagged, or too many classes are involved for a grid to be read."""
    if not summary.flagged:
        return None
    if summary.scale:
        return Grid([*map(heading_of, summary.scale)], [band.suggested for band in summary.scale])
    counts = Counter({(pair.given, pair.suggested): pair.rows for pair in summary.confusion})
    involved = {name for pair in counts for name in pair}
    if len(involved) > _MOST_CLASSES:
        return None
    names = [name for name in summary.class_names if name in involved]
    return Grid(
        [Heading(name, name) for name in names],
        [[counts[given, suggested] for suggested in names] for given in names],
    )


def heading_of(band: ScoreBand) -> Heading:
    if band.low == band.high:
        return Heading(wording.label(band.low), repr(band.low))
    low, high = (wording.label(float(f"{end:.3g}")) for end in (band.low, band.high))
    return Heading(f"{low} to {high}", f"{band.low!r}..{band.high!r}")
