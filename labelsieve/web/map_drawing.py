"""Lays out the map of a dataset: a coloured dot for each row, and the same in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from labelsieve.labels.kind import NO_CLASS
from labelsieve.schemas.findings import MapPoint, MapQuery
from labelsieve.schemas.summary import Summary
from labelsieve.services.jobs import dataset_map
from labelsieve.services.platform.backend import Scope
from labelsieve.web.confusion_grid import heading_of

WIDTH, HEIGHT = 900, 600
_MOST_DOTS = 5000
_GOLDEN_ANGLE = 137.508
"""Turning the hue by it keeps the first colours far apart, however many follow."""
_UNLABELLED = ("no label", "oklch(65% 0 0)")
_AREAS = (
    ("Top left", "Top", "Top right"),
    ("Left", "Centre", "Right"),
    ("Bottom left", "Bottom", "Bottom right"),
)


@dataclass(frozen=True)
class Dots:
    """The rows of one colour. `plain` and `flagged` are SVG paths."""

    name: str
    colour: str
    plain: str
    flagged: str


@dataclass(frozen=True)
class Area:
    name: str
    region: str
    """As the findings' filter takes it."""
    dots: int
    flagged: int
    commonest: list[str]


@dataclass(frozen=True)
class Drawing:
    rows: int
    drawn: int
    dots: list[Dots]
    areas: list[Area]
    width: int = WIDTH
    height: int = HEIGHT


def drawing_of(scope: Scope, job_id: str, summary: Summary) -> Drawing | None:
    """None for a job that has no map."""
    found = dataset_map.points(scope, job_id, MapQuery(limit=_MOST_DOTS))
    if not found.points:
        return None
    keys = _keys(summary, found.points)
    by_key = defaultdict(list)
    for point, key in zip(found.points, keys, strict=True):
        by_key[key].append(point)
    # Small classes are drawn last, so that large ones do not cover them. Bands keep their order.
    order = sorted(by_key, key=lambda key: key if summary.scale else -len(by_key[key]))
    legend = {key: _legend(summary, key, rank) for rank, key in enumerate(order)}
    dots = [Dots(*legend[k], _path(by_key[k], False), _path(by_key[k], True)) for k in order]
    areas = _areas(found.points, [legend[key][0] for key in keys])
    return Drawing(found.rows, len(found.points), dots, areas)


def _keys(summary: Summary, points: Sequence[MapPoint]) -> list[int]:
    """Each point's class, or its band of the scale. -1 stands for no label."""
    kind = summary.kind
    numbers = np.array([np.nan if p.given is None else kind.number(p.given) for p in points])
    if (strata := kind.strata(numbers)) is None:
        bands = np.searchsorted([band.low for band in summary.scale], numbers, "right") - 1
        strata = np.where(np.isnan(numbers), -1, bands)
    return [*map(int, strata)]


def _legend(summary: Summary, key: int, rank: int) -> tuple[str, str]:
    if key < 0:
        return _UNLABELLED
    if summary.scale:
        along = key / max(len(summary.scale) - 1, 1)
        colour = f"oklch({52 + 26 * along:.0f}% 0.15 {285 - 205 * along:.0f})"
        return heading_of(summary.scale[key]).text, colour
    colour = f"oklch({(60, 73, 66)[rank % 3]}% 0.15 {(255 + rank * _GOLDEN_ANGLE) % 360:.0f})"
    return [*summary.class_names, NO_CLASS][key], colour


def _path(points: Sequence[MapPoint], flagged: bool) -> str:
    """A line of no length with round ends is a dot, and a tenth the size of a circle element."""
    chosen = (point for point in points if point.flagged == flagged)
    return "".join(f"M{point.x * WIDTH:.0f} {point.y * HEIGHT:.0f}h0" for point in chosen)


def _areas(points: Sequence[MapPoint], names: Sequence[str]) -> list[Area]:
    """The most flagged first."""
    areas, side = [], len(_AREAS)
    for line, column in product(range(side), repeat=2):
        x0, y0, x1, y1 = (round(at / side, 4) for at in (column, line, column + 1, line + 1))
        inside = [at for at, p in enumerate(points) if x0 <= p.x <= x1 and y0 <= p.y <= y1]
        if inside:
            commonest = [name for name, _ in Counter(names[at] for at in inside).most_common(3)]
            flagged = sum(points[at].flagged for at in inside)
            region = f"{x0},{y0},{x1},{y1}"
            areas.append(Area(_AREAS[line][column], region, len(inside), flagged, commonest))
    return sorted(areas, key=lambda area: -area.flagged)
