"""Draws errors removed against the budget as SVG, a panel for each set."""

from collections.abc import Iterator, Mapping, Sequence

Curves = Mapping[str, Sequence[float]]

_STYLES = (
    'stroke="#1f5fbf" stroke-width="2.5"',
    'stroke="#c2570c" stroke-width="1.8" stroke-dasharray="6 3"',
    'stroke="#555" stroke-width="1.8" stroke-dasharray="2 3"',
)
_COLUMNS, _WIDTH, _HEIGHT = 3, 290, 240
_LEFT, _TOP, _PLOT_WIDTH, _PLOT_HEIGHT = 50, 34, 220, 160
_LOWEST = -0.25


def chart(budgets: Sequence[float], panels: Mapping[str, Curves]) -> str:
    """The legend takes the place after the last panel."""
    width, height = _COLUMNS * _WIDTH, (len(panels) // _COLUMNS + 1) * _HEIGHT
    groups = [_panel(name, budgets, curves) for name, curves in panels.items()]
    groups.append(_legend(list(next(iter(panels.values())))))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        "<title>Errors removed by repair, against the share of rows asked about</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, group in enumerate(groups):
        row, column = divmod(place, _COLUMNS)
        lines += [f'<g transform="translate({column * _WIDTH} {row * _HEIGHT})">', *group, "</g>"]
    return "\n".join([*lines, "</svg>", ""])


def _panel(name: str, budgets: Sequence[float], curves: Curves) -> Iterator[str]:
    yield f'<text x="{_LEFT}" y="20" font-weight="bold">{name}</text>'
    for share in (0, 0.25, 0.5, 0.75, 1):
        y, colour = _y(share), "#ddd" if share else "#888"
        yield f'<path d="M{_LEFT} {y}h{_PLOT_WIDTH}" stroke="{colour}"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{share:.0%}</text>'
    below = _TOP + _PLOT_HEIGHT + 14
    for share in (0, 0.2, 0.5, 1):
        yield f'<text x="{_x(share)}" y="{below}" text-anchor="middle">{share:.0%}</text>'
    yield f'<text x="{_x(0.5)}" y="{below + 17}" text-anchor="middle">rows asked about</text>'
    for style, values in reversed(list(zip(_STYLES, curves.values(), strict=True))):
        points = " ".join(f"{_x(x)},{_y(y)}" for x, y in zip(budgets, values, strict=True))
        yield f'<polyline points="{points}" fill="none" {style}/>'


def _legend(names: Sequence[str]) -> Iterator[str]:
    yield f'<text x="{_LEFT}" y="70" font-weight="bold">Errors removed</text>'
    for place, (style, name) in enumerate(zip(_STYLES, names, strict=True)):
        y = 94 + 24 * place
        yield f'<path d="M{_LEFT} {y}h30" {style}/>'
        yield f'<text x="{_LEFT + 38}" y="{y + 4}">{name}</text>'


def _x(share: float) -> int:
    return round(_LEFT + share * _PLOT_WIDTH)


def _y(share: float) -> int:
    return round(_TOP + (1 - max(share, _LOWEST)) / (1 - _LOWEST) * _PLOT_HEIGHT)
