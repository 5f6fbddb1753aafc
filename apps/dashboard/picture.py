"""Where a unit and its neighbours go in the picture on its page."""

from dataclasses import dataclass

from apps.wisunits.graph import Step
from apps.wisunits.models import Edge, Unit

WIDTH, BOX = 720, 176
_ROW, _SHOWN = 46, 6


@dataclass(frozen=True)
class Node:
    unit: Unit
    x: int
    y: int
    line: str
    label: str
    label_x: int
    is_guess: bool


@dataclass(frozen=True)
class Picture:
    height: int
    centre: int
    nodes: list[Node]
    more: int


def draw(steps: list[Step]) -> Picture:
    """What points at the unit is on the left, and what it points at on the right."""
    groups: dict[str, list[Step]] = {}
    for step in steps:
        groups.setdefault(step.unit.pk, []).append(step)
    sides = [[g for g in groups.values() if g[0].direction == way] for way in ("in", "out")]
    height = _ROW * max(1, *(len(side[:_SHOWN]) for side in sides))
    middle, nodes = height // 2, []
    inner = (WIDTH - BOX) // 2
    for is_right, side in enumerate(sides):
        for row, group in enumerate(side[:_SHOWN]):
            y = middle + _ROW * row - _ROW * (len(side[:_SHOWN]) - 1) // 2
            start, end = (
                ((inner + BOX, middle), (WIDTH - BOX, y))
                if is_right
                else ((BOX, y), (inner, middle))
            )
            bend = (start[0] + end[0]) // 2
            line = f"M{start[0]} {start[1]}C{bend} {start[1]} {bend} {end[1]} {end[0] - 2} {end[1]}"
            x, edge = WIDTH - BOX if is_right else 0, group[0].edge
            is_guess = edge.origin == Edge.Origin.SIMILARITY
            nodes.append(Node(group[0].unit, x, y, line, edge.type, x + BOX // 2, is_guess))
    return Picture(height, middle, nodes, len(groups) - len(nodes))
