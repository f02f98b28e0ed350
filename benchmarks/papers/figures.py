"""Draws figure 1 and the sweep of mined pairs as SVG, from the results."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from benchmarks.papers.experiments import memorisation, mined_sweep
from benchmarks.papers.profiles import Profile
from benchmarks.papers.runner import Result, runs_of

_COLOURS = ("#1f5fbf", "#17803d", "#c2570c", "#8b2fa8")
_GREY = "#555"
_WIDTH, _HEIGHT, _LEGEND_HEIGHT = 380, 240, 32
_LEFT, _TOP, _PLOT_WIDTH, _PLOT_HEIGHT = 50, 34, 305, 160
_MOST_TICKS = 6


@dataclass(frozen=True)
class Line:
    points: dict[float, float]
    colour: str
    dashed: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    lines: list[Line]


def figures(profile: Profile, results: Sequence[Result]) -> dict[str, str]:
    """By file name. A figure none of whose runs has been made is left out."""
    drawn = {
        "memorisation.svg": _memorisation(profile, results),
        "mined-pairs.svg": _sweep(profile, results),
    }
    return {name: svg for name, svg in drawn.items() if svg}


def _memorisation(profile: Profile, results: Sequence[Result]) -> str:
    panels = Panel("Squared error", "epoch", []), Panel("Pearson r", "epoch", [])
    series = ("validation_loss", "loss"), ("pearson", "training_pearson")
    legend = {}
    for row, colour in zip(memorisation(profile), _COLOURS, strict=True):
        if runs := runs_of(row, results):
            legend[row.name] = Line({}, colour)
            for panel, (validation, training) in zip(panels, series, strict=True):
                panel.lines.append(Line(_by_epoch(runs, validation), colour))
                panel.lines.append(Line(_by_epoch(runs, training), colour, dashed=True))
    legend |= {"validation": Line({}, _GREY), "training": Line({}, _GREY, dashed=True)}
    return _svg("Loss and r by epoch, at four levels of corruption", panels, legend)


def _sweep(profile: Profile, results: Sequence[Result]) -> str:
    methods = {"baseline": _COLOURS[2], "noise-layer": _COLOURS[0]}
    made = [(row.setup, runs) for row in mined_sweep(profile) if (runs := runs_of(row, results))]

    def line(misaligned: bool, method: str, figure: str) -> dict[float, float]:
        return {
            100 * setup.noise: mean(run["test"][figure] for run in runs)
            for setup, runs in made
            if (setup.misaligned, setup.options.name) == (misaligned, method)
        }

    panels = []
    for misaligned, pairs in [(True, "Misaligned pairs"), (False, "Real false pairs")]:
        for figure, title in [("accuracy", "accuracy"), ("predicted_positive", "called a match")]:
            lines = [Line(line(misaligned, name, figure), methods[name]) for name in methods]
            if figure == "predicted_positive":
                truth = line(misaligned, "baseline", "true_positive")
                lines.append(Line(truth, _GREY, dashed=True))
            panels.append(Panel(f"{pairs}: {title}", "false pairs in training, %", lines))
    legend = {name: Line({}, colour) for name, colour in methods.items()}
    legend["true share"] = Line({}, _GREY, dashed=True)
    return _svg("Results on the test pairs as the noise rises", panels, legend)


def _by_epoch(runs: Sequence[Result], series: str) -> dict[float, float]:
    epochs = enumerate(zip(*(run["epochs"] for run in runs), strict=True), 1)
    return {
        epoch: mean(point[series] for point in points)
        for epoch, points in epochs
        if all(series in point for point in points)
    }


def _svg(title: str, panels: Sequence[Panel], legend: dict[str, Line]) -> str:
    """Two panels to a row, on white, so that it reads the same on a dark page."""
    panels = [panel for panel in panels if any(line.points for line in panel.lines)]
    if not panels:
        return ""
    height = math.ceil(len(panels) / 2) * _HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _WIDTH} '
        f'{height + _LEGEND_HEIGHT}" role="img" font-family="sans-serif" font-size="12" '
        'fill="#222">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, panel in enumerate(panels):
        row, column = divmod(place, 2)
        corner = f"{column * _WIDTH} {row * _HEIGHT}"
        parts += [f'<g transform="translate({corner})">', *_panel(panel), "</g>"]
    x = 16
    for name, line in legend.items():
        parts.append(f'<path d="M{x} {height + 10}h22" {_stroke(line)}/>')
        parts.append(f'<text x="{x + 27}" y="{height + 14}">{name}</text>')
        x += 42 + 7 * len(name)
    return "\n".join([*parts, "</svg>", ""])


def _panel(panel: Panel) -> Iterator[str]:
    across = sorted({at for line in panel.lines for at in line.points})
    ticks = _ticks([value for line in panel.lines for value in line.points.values()])
    x = _scale(across, _LEFT, _PLOT_WIDTH)
    y = _scale(ticks, _TOP + _PLOT_HEIGHT, -_PLOT_HEIGHT)
    yield f'<text x="{_LEFT}" y="20" font-weight="bold">{panel.title}</text>'
    for tick in ticks:
        yield f'<path d="M{_LEFT} {y(tick)}h{_PLOT_WIDTH}" stroke="#ddd"/>'
        yield f'<text x="{_LEFT - 8}" y="{y(tick) + 4}" text-anchor="end">{tick:g}</text>'
    below, middle = _TOP + _PLOT_HEIGHT + 16, _LEFT + _PLOT_WIDTH // 2
    for at in across[:: math.ceil(len(across) / 10)]:
        yield f'<text x="{x(at)}" y="{below}" text-anchor="middle">{at:g}</text>'
    yield f'<text x="{middle}" y="{below + 17}" text-anchor="middle">{panel.x_label}</text>'
    for line in panel.lines:
        points = [(x(at), y(value)) for at, value in sorted(line.points.items())]
        path = " ".join(f"{left},{top}" for left, top in points)
        yield f'<polyline points="{path}" fill="none" {_stroke(line)}/>'
        for left, top in () if line.dashed else points:
            yield f'<circle cx="{left}" cy="{top}" r="3" fill="{line.colour}"/>'


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values. The least step keeps a trifle from filling the panel."""
    step = next(
        step
        for power in range(-1, 9)
        for step in (10.0**power / 2, 10.0**power, 10.0**power * 2)
        if max(values) - min(values) <= step * _MOST_TICKS
    )
    first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
    return [at * step for at in range(first, last + 1)]


def _scale(values: Sequence[float], start: int, length: int) -> Callable[[float], int]:
    return lambda value: round(start + length * (value - values[0]) / (values[-1] - values[0] or 1))


def _stroke(line: Line) -> str:
    style = 'stroke-width="1.5" stroke-dasharray="5 3"' if line.dashed else 'stroke-width="2.2"'
    return f'stroke="{line.colour}" {style}'
