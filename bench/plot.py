"""Draws launch time against nodes as SVG."""

import math

from results import Row

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 60, 620, 44, 370
COLOURS = ["#d55e00", "#0072b2", "#56b4e9", "#009e73", "#7a7a7a", "#cc79a7"]


def ticks(largest: float) -> list[float]:
    """Round numbers from 0 to at least `largest`."""
    scale = 10.0 ** math.floor(math.log10(largest / 5))
    step = next(scale * factor for factor in (1, 2, 5, 10) if scale * factor * 6 >= largest)
    return [step * count for count in range(math.ceil(largest / step) + 1)]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def scaling_plot(rows: list[Row]) -> str:
    lines: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        for series in row.series:
            if series.values:
                lines.setdefault(series.name, []).append((row.nodes, series.median / 1000))
    most_nodes = max(row.nodes for row in rows)
    seconds = ticks(max((time for points in lines.values() for _, time in points), default=1))

    def x(nodes: int) -> float:
        return LEFT + (RIGHT - LEFT) * nodes / most_nodes

    def y(time: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * time / seconds[-1]

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" '
        'font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 24, "Seconds to launch 2 ranks a node over SSH", "start"),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, "Nodes"),
        *(text(x(row.nodes), BOTTOM + 18, str(row.nodes)) for row in rows),
    ]
    for time in seconds:
        parts.append(f'<path d="M{LEFT} {y(time):.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y(time) + 4, f"{time:g}", "end"))
    for index, (name, points) in enumerate(lines.items()):
        colour = COLOURS[index % len(COLOURS)]
        path = " ".join(f"{x(nodes):.1f},{y(time):.1f}" for nodes, time in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += (f'<circle cx="{x(nodes):.1f}" cy="{y(time):.1f}" r="3" fill="{colour}"/>' for nodes, time in points)
        parts.append(text(RIGHT + 20, TOP + 20 * index + 4, f"&#9679; {name}", "start", colour))
    return "\n".join([*parts, "</svg>", ""])
