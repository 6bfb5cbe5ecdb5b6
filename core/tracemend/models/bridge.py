"""Between pm4py's objects and plain data."""

import contextlib
import io
from collections.abc import Callable, Iterable
from typing import Any

with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    import pm4py  # prints a banner; the README and the dashboard carry its licence notice instead

from pm4py.objects.bpmn.obj import BPMN
from pm4py.objects.petri_net.obj import Marking, PetriNet
from pm4py.objects.petri_net.utils.petri_utils import add_arc_from_to

from tracemend.models.model import Diagram, Node, Tree

__all__ = ["bpmn_diagram", "net_diagram", "plain_tree", "pm4py", "to_bpmn", "to_net"]

Naming = Callable[[Any], str]
_BPMN_KINDS = {
    "start": BPMN.StartEvent,
    "end": BPMN.EndEvent,
    "task": BPMN.Task,
    "xor": BPMN.ExclusiveGateway,
    "and": BPMN.ParallelGateway,
    "or": BPMN.InclusiveGateway,
}


def _diagram(nodes: dict[Any, Node], edges: Iterable[tuple[Any, Any]]) -> Diagram:
    """Numbered from the start onwards and by what surrounds each node, since pm4py's own order and ids are random."""
    pairs = list(edges)
    after: dict[Any, list[Any]] = {key: [] for key in nodes}
    before: dict[Any, list[Any]] = {key: [] for key in nodes}
    for source, target in pairs:
        after[source].append(target)
        before[target].append(source)
    looks: dict[Any, Any] = dict(nodes)
    for _ in range(5):
        found = {
            key: (looks[key], *(tuple(sorted(looks[other] for other in side[key])) for side in (after, before)))
            for key in nodes
        }
        ranks = {look: rank for rank, look in enumerate(sorted(set(found.values())))}
        looks = {key: ranks[look] for key, look in found.items()}

    number: dict[Any, int] = {}
    for root in sorted(nodes, key=lambda key: (nodes[key].kind not in ("source", "start"), looks[key])):
        queue = [root]
        for key in queue:
            if key not in number:
                number[key] = len(number)
                queue += sorted(after[key], key=looks.__getitem__)
    return Diagram(
        tuple(nodes[key] for key in number), tuple(sorted((number[source], number[target]) for source, target in pairs))
    )


def net_diagram(marked: tuple[PetriNet, Marking, Marking], name: Naming = str) -> Diagram:
    net, initial, final = marked
    nodes = {
        id(place): Node("source" if place in initial else "sink" if place in final else "place") for place in net.places
    }
    nodes |= {
        id(step): Node("silent") if step.label is None else Node("task", name(step.label)) for step in net.transitions
    }
    return _diagram(nodes, ((id(arc.source), id(arc.target)) for arc in net.arcs))


def bpmn_diagram(bpmn: BPMN, name: Naming = str) -> Diagram:
    nodes = {}
    for node in bpmn.get_nodes():
        kind = next(kind for kind, its_class in _BPMN_KINDS.items() if isinstance(node, its_class))
        nodes[node.get_id()] = Node(kind, name(node.get_name()) if kind == "task" else "")
    return _diagram(nodes, ((flow.get_source().get_id(), flow.get_target().get_id()) for flow in bpmn.get_flows()))


def plain_tree(tree: Any, name: Naming = str) -> Tree:
    if tree.operator is None:
        return Tree("", label="" if tree.label is None else name(tree.label))
    return Tree(tree.operator.value, tuple(plain_tree(child, name) for child in tree.children))


def to_net(diagram: Diagram) -> tuple[PetriNet, Marking, Marking]:
    net, parts = PetriNet("net"), []
    for number, node in enumerate(diagram.nodes):
        is_step = node.kind in ("task", "silent")
        parts.append(PetriNet.Transition(f"t{number}", node.label or None) if is_step else PetriNet.Place(f"p{number}"))
        (net.transitions if is_step else net.places).add(parts[-1])
    for source, target in diagram.edges:
        add_arc_from_to(parts[source], parts[target], net)
    initial, final = (
        Marking({part: 1 for part, node in zip(parts, diagram.nodes, strict=True) if node.kind == kind})
        for kind in ("source", "sink")
    )
    return net, initial, final


def to_bpmn(diagram: Diagram) -> tuple[BPMN, list[Any], list[Any]]:
    """The model, with its nodes and its flows in the diagram's order."""
    bpmn = BPMN(process_id="process")
    nodes = [
        _BPMN_KINDS[node.kind](id=f"n{number}", name=node.label, process="process")
        for number, node in enumerate(diagram.nodes)
    ]
    flows = [
        BPMN.SequenceFlow(nodes[source], nodes[target], id=f"f{number}", process="process")
        for number, (source, target) in enumerate(diagram.edges)
    ]
    for node in nodes:
        bpmn.add_node(node)
    for flow in flows:
        bpmn.add_flow(flow)
    return bpmn, nodes, flows
