# SPDX-License-Identifier: BSD-3-Clause
"""Charts as plain SVG."""

from html import escape

from .cases import GENERAL_LIMIT, HEADLINE, INSTRUCTIONS, SWEEPS
from .compare import Cost, Point

WIDTH = 760
PINION_COLOUR, RIVAL_COLOUR, GRID_COLOUR, LIMIT_COLOUR = "#0072b2", "#a6a6a6", "#e4e4e4", "#444444"
LINE_COLOURS = [PINION_COLOUR, "#009e73", "#d55e00"]


def _text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _line(corners: list[tuple[float, float]], colour: str, style: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def _picture(title: str, height: int, legend: dict[str, str], shapes: list[str]) -> str:
    """The background is opaque, so that the chart can be read on a dark page."""
    head = [_box(0, 0, WIDTH, height, "white"),
            _text(16, 26, title, style='font-size="15" font-weight="bold"')]
    for index, (name, colour) in enumerate(legend.items()):
        head += [_box(16 + index * 140, 41, 12, 12, colour), _text(34 + index * 140, 52, name)]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>", *head, *shapes, "</svg>", ""])


def _bars(costs: dict[str, Cost]) -> str:
    left, top, pitch, bar = 230, 72, 48, 17
    longest = max(max(cost.pinion, cost.rival) for cost in costs.values())
    scale = (WIDTH - left - 60) / longest
    shapes = []
    for index, (title, cost) in enumerate(costs.items()):
        y = top + index * pitch
        shapes.append(_text(left - 10, y + bar + 5, title, "end"))
        for value, colour, bar_y in ((cost.pinion, PINION_COLOUR, y),
                                     (cost.rival, RIVAL_COLOUR, y + bar + 1)):
            shapes += [_box(left, bar_y, value * scale, bar, colour),
                       _text(left + value * scale + 6, bar_y + 13, f"{value:.1f}")]
    return _picture("Instructions per 64-byte packet, on the software card",
                    top + len(costs) * pitch + 4,
                    {"Pinion": PINION_COLOUR, "In-tree mlx5": RIVAL_COLOUR}, shapes)


def _ratios(unit: str, series: dict[str, dict[int, Cost]], limit: float) -> str:
    left, right, top, bottom = 50, WIDTH - 60, 72, 290
    bursts = SWEEPS[0].points
    highest = max(cost.ratio for costs in series.values() for cost in costs.values())
    fifths = int(max(highest, limit) * 5) + 1

    def at(burst: int, ratio: float) -> tuple[float, float]:
        return (left + (right - left) * (burst - bursts[0]) / (bursts[-1] - bursts[0]),
                bottom - (bottom - top) * ratio * 5 / fifths)

    shapes = [_text((left + right) / 2, bottom + 40, "Packets in a burst", "middle")]
    for ratio in (fifth / 5 for fifth in range(fifths + 1)):
        shapes += [_line([at(bursts[0], ratio), at(bursts[-1], ratio)], GRID_COLOUR),
                   _text(left - 8, at(0, ratio)[1] + 4, f"{ratio:.1f}", "end")]
    shapes += [_text(at(burst, 0)[0], bottom + 20, str(burst), "middle") for burst in bursts[::8]]
    shapes += [_line([at(bursts[0], limit), at(bursts[-1], limit)], LIMIT_COLOUR,
                     'stroke-dasharray="5 4"'), _text(right + 8, at(0, limit)[1] + 4, "limit")]
    shapes += [_line([at(burst, cost.ratio) for burst, cost in costs.items()], colour,
                     'stroke-width="2"') for costs, colour in zip(series.values(), LINE_COLOURS)]
    return _picture(f"Pinion's {unit} over in-tree mlx5's, on the software card", bottom + 54,
                    dict(zip(series, LINE_COLOURS)), shapes)


def draw(points: list[Point]) -> dict[str, str]:
    """Returns each chart under its file name."""
    def sweeps(unit: str) -> dict[str, dict[int, Cost]]:
        return {case.title: {point.value: point.costs[unit] for point in points
                             if point.case is case} for case in SWEEPS}

    return {
        "performance-instructions.svg": _bars({point.case.title: point.costs[INSTRUCTIONS]
                                               for point in points if point.case in HEADLINE}),
        "performance-burst-instructions.svg": _ratios("instructions", sweeps("instructions"),
                                                      GENERAL_LIMIT),
        "performance-burst-cycles.svg": _ratios("cycles", sweeps("cycles"), GENERAL_LIMIT),
    }
