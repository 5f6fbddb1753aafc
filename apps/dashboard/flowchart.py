"""Where the boxes and arrows of a workflow's graph go: a row for each wave, from the top down."""

import unicodedata
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from apps.workflows.graph import Graph, waves

WIDTH, HEIGHT = 164, 68

_LANE, _GAP, _ROW, _MARGIN, _ARROWHEAD = 4, 14, HEIGHT + 44, 4, 6


@dataclass(frozen=True)
class Box:
    name: str
    x: int
    y: int


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    path: str


@dataclass(frozen=True)
class Chart:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


def lay_out(graph: Graph) -> Chart:
    """A step that is needed further down keeps a lane in each row between, so no box is crossed."""
    rows = waves(graph)
    row_of = {name: index for index, row in enumerate(rows) for name in row}
    needed_until = {need: row_of[name] for row in rows for name in row for need in graph[name]}
    # The middle of each box and lane, measured from the middle of the chart.
    middles: list[dict[str, float]] = []
    widest = 0
    for index, row in enumerate(rows):
        above = middles[-1] if middles else {}
        pull = {name: fmean([above[need] for need in graph[name]] or [0]) for name in row}
        pull |= {name: x for name, x in above.items() if needed_until.get(name, 0) > index}
        order = sorted(pull, key=pull.__getitem__)
        sizes = [(WIDTH if name in row else _LANE) + _GAP for name in order]
        placed = zip(order, sizes, accumulate(sizes), strict=True)
        middles.append({name: end - (size + sum(sizes)) / 2 for name, size, end in placed})
        widest = max(widest, sum(sizes))

    def x_of(name: str, row: int) -> int:
        return round(middles[row][name] + widest / 2)

    def arrow(source: str, target: str) -> Arrow:
        x, y = x_of(source, row_of[source]), _top(row_of[source]) + HEIGHT
        path = f"M{x} {y}"
        for row in range(row_of[source] + 1, row_of[target] + 1):
            is_last = row == row_of[target]
            to, top = x_of(target if is_last else source, row), _top(row) - _ARROWHEAD
            bend = (y + top) // 2
            path += f"C{x} {bend} {to} {bend} {to} {top}"
            x, y = to, _top(row) + HEIGHT
            path += "" if is_last else f"V{y}"
        return Arrow(source, target, path)

    boxes = [Box(name, x_of(name, row) - WIDTH // 2, _top(row)) for name, row in row_of.items()]
    arrows = [arrow(need, name) for name, needs in graph.items() for need in needs]
    return Chart(widest, _top(len(rows) - 1) + HEIGHT + _MARGIN, boxes, arrows)


def fitted(text: str, columns: int) -> str:
    """SVG does not cut text short. A wide character takes two columns."""
    widths = list(accumulate(1 + (unicodedata.east_asian_width(c) in "WF") for c in text))
    if not text or widths[-1] <= columns:
        return text
    return text[: sum(width < columns for width in widths)] + "…"


def _top(row: int) -> int:
    return _MARGIN + row * _ROW
