"""Models as Graphviz source, always from top to bottom. Nothing here needs the `dot` program."""

import math
import textwrap
from collections.abc import Iterable

import graphviz

from tracemend.colours import ADDED, NEUTRAL, REMOVED
from tracemend.errors import SettingsError
from tracemend.logs.files import LogLike, read_log
from tracemend.models.maps import EDGE, Map, Path, commonest, map_of
from tracemend.models.model import Diagram
from tracemend.models.traces import Traces

_ROUND = {"shape": "circle", "fixedsize": "true", "width": "0.28", "label": ""}
_GATEWAY = {"shape": "diamond", "fixedsize": "true", "width": "0.4", "height": "0.4", "fontsize": "16"}
_SHAPES = {
    "start": _ROUND,
    "end": _ROUND | {"penwidth": "4"},
    "source": _ROUND | {"label": "●"},
    "sink": _ROUND | {"shape": "doublecircle"},
    "place": _ROUND | {"width": "0.2"},
    "silent": {
        "label": "",
        "style": "filled",
        "fillcolor": NEUTRAL,
        "fixedsize": "true",
        "width": "0.28",
        "height": "0.1",
    },
    "xor": _GATEWAY | {"label": "×"},
    "and": _GATEWAY | {"label": "+"},
    "or": _GATEWAY | {"label": "○"},
}


def as_typed(*lines: str) -> str:
    """A label that Graphviz shows letter for letter: it would otherwise read backslashes, entities and <…>."""
    escaped = (
        part.replace("\\", "\\\\").replace("&", "&amp;")
        for line in lines
        for part in textwrap.wrap(line, 22, break_long_words=False, break_on_hyphens=False)
    )
    return graphviz.nohtml("\\n".join(escaped))


def canvas() -> graphviz.Digraph:
    """Nodes are white and lines grey, which shows on a light page and on a dark one."""
    return graphviz.Digraph(
        graph_attr={
            "rankdir": "TB",
            "bgcolor": "transparent",
            "nodesep": "0.2",
            "ranksep": "0.22",
            "nslimit": "4",
        },
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fillcolor": "white",
            "color": NEUTRAL,
            "fontname": "Helvetica",
            "fontsize": "13",
            "height": "0.35",
        },
        edge_attr={
            "color": NEUTRAL,
            "fontcolor": NEUTRAL,
            "fontname": "Helvetica",
            "fontsize": "11",
            "arrowsize": "0.6",
        },
    )


def draw_diagram(diagram: Diagram, colour: str = NEUTRAL) -> str:
    """BPMN or a Petri net."""
    graph = canvas()
    for number, node in enumerate(diagram.nodes):
        if node.kind == "task":
            graph.node(f"n{number}", as_typed(node.label), color=colour, penwidth="2")
        else:
            graph.node(f"n{number}", **{"style": "filled"} | _SHAPES[node.kind])
    graph.edges((f"n{source}", f"n{target}") for source, target in diagram.edges)
    return graph.source


def process_map(log: LogLike, activities: float = 1, paths: float = 0.2, before: LogLike | None = None) -> str:
    """A directly-follows map with these shares of the activities and paths; or how it differs from that of `before`."""
    if not (0 <= activities <= 1 and 0 <= paths <= 1):
        raise SettingsError("A map's activities and paths are shares from 0 to 1.")
    traces = Traces.of(read_log(log))
    shown = commonest(traces, activities)
    after = map_of(traces, shown, paths)
    return (
        draw_map(after) if before is None else draw_difference(map_of(Traces.of(read_log(before)), shown, paths), after)
    )


def draw_map(found: Map, colour: str = NEUTRAL) -> str:
    most = max(found.paths.values(), default=1)
    paths = {
        path: {"label": f" {count:,}", "penwidth": f"{0.7 + 3.5 * math.sqrt(count / most):.1f}"}
        for path, count in found.paths.items()
    }
    return _draw_paths(
        {name: as_typed(name, f"{count:,}") for name, count in found.activities.items()}, paths.items(), colour
    )


def draw_difference(before: Map, after: Map) -> str:
    """Paths that the repair removed are dashed, and those that it added are bold, so colour is not the only sign."""
    paths: dict[Path, dict[str, str]] = {}
    for path in after.paths | before.paths:
        if path not in after.paths:
            paths[path] = {
                "label": f" −{before.paths[path]:,}",
                "color": REMOVED,
                "fontcolor": REMOVED,
                "style": "dashed",
                "penwidth": "1.6",
                "weight": "0",
            }
        elif path not in before.paths:
            paths[path] = {"label": f" +{after.paths[path]:,}", "color": ADDED, "fontcolor": ADDED, "penwidth": "3"}
        else:
            paths[path] = {}
    return _draw_paths({name: as_typed(name) for name in after.activities | before.activities}, paths.items(), NEUTRAL)


def _draw_paths(labels: dict[str, str], paths: Iterable[tuple[Path, dict[str, str]]], colour: str) -> str:
    graph, ids = canvas(), {name: f"n{number}" for number, name in enumerate(labels)}
    for kind in ("start", "end"):
        graph.node(kind, **_SHAPES[kind])
    for (source, target), style in paths:
        graph.edge("start" if source == EDGE else ids[source], "end" if target == EDGE else ids[target], **style)
    for name, label in labels.items():
        graph.node(ids[name], label, color=colour, penwidth="2")
    return graph.source
