"""A plain layout in columns, for files that need coordinates. pm4py's own needs the `dot` program."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tracemend.models.model import Diagram

_COLUMN, _ROW = 170, 100


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]
    routes: list[list[tuple[int, int]]]
    width: int
    height: int


def lay_out(diagram: Diagram) -> Layout:
    column = _columns(diagram)
    filled, boxes, routes = Counter[int](), [], []
    for node, at in zip(diagram.nodes, column, strict=True):
        width, height = (120, 64) if node.kind == "task" else (40, 40)
        boxes.append(Box(70 + at * _COLUMN - width // 2, 50 + filled[at] * _ROW - height // 2, width, height))
        filled[at] += 1
    for source, target in diagram.edges:
        one, other = boxes[source], boxes[target]
        start, end = (one.x + one.width, one.y + one.height // 2), (other.x, other.y + other.height // 2)
        lane = max(start[1], end[1]) + _ROW // 2 - 4 * (source % 4)  # between two rows, where no box is
        detour = [(start[0] + 12, start[1]), (start[0] + 12, lane), (end[0] - 14, lane), (end[0] - 14, end[1])]
        routes.append([start, *(detour if column[target] != column[source] + 1 else []), end])
    return Layout(boxes, routes, (max(column) + 1) * _COLUMN, max(filled.values()) * _ROW + 20)


def _columns(diagram: Diagram) -> list[int]:
    """The longest way to each node, leaving out the edges that close a loop."""
    after: list[list[int]] = [[] for _ in diagram.nodes]
    for source, target in diagram.edges:
        after[source].append(target)
    finished: dict[int, int] = {}
    seen = set()
    stack = [(node, False) for node in reversed(range(len(after)))]
    while stack:
        node, done = stack.pop()
        if done:
            finished[node] = len(finished)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((target, False) for target in after[node])]
    column = [0] * len(after)
    for node in reversed(finished):
        for target in after[node]:
            if finished[target] < finished[node]:
                column[target] = max(column[target], column[node] + 1)
    return column
