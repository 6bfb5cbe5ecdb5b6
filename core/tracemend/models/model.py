"""A discovered model as plain data, which crosses processes and needs no pm4py to be drawn or scored."""

from dataclasses import dataclass
from typing import NamedTuple

from tracemend.settings import Mining

SEQUENCE, CHOICE, PARALLEL, LOOP = "->", "X", "+", "*"


class Node(NamedTuple):
    kind: str
    """In a Petri net: place, source, sink, task or silent. In BPMN: start, end, task, xor, and or or."""
    label: str = ""


@dataclass(frozen=True)
class Diagram:
    nodes: tuple[Node, ...]
    edges: tuple[tuple[int, int], ...]


class Tree(NamedTuple):
    """A process tree. A leaf has no operator; its label is "" if it is silent. No activity occurs twice in it."""

    operator: str
    children: tuple[Tree, ...] = ()
    label: str = ""

    def walk(self) -> list[Tree]:
        """Every node, children before their parent."""
        return [*(node for child in self.children for node in child.walk()), self]

    @property
    def activities(self) -> set[str]:
        return {node.label for node in self.walk() if node.label}


@dataclass(frozen=True, eq=False)
class Model:
    mining: Mining
    net: Diagram
    bpmn: Diagram | None = None
    tree: Tree | None = None
