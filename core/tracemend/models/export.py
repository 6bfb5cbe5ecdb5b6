"""Models as BPMN, PNML and DOT files."""

from tracemend.logs.files import require_suffix
from tracemend.models.drawing import draw_diagram
from tracemend.models.layout import lay_out
from tracemend.models.model import Diagram, Model

SUFFIXES = (".bpmn", ".pnml", ".dot")


def model_bytes(model: Model, name: str) -> bytes:
    if (suffix := require_suffix(name, SUFFIXES)) == ".dot":
        return draw_diagram(model.bpmn or model.net).encode()
    from tracemend.models.bridge import bpmn_diagram, pm4py, to_net

    if suffix == ".pnml":
        return pm4py.serialize(*to_net(model.net))[1]
    return pm4py.serialize(_laid_out(model.bpmn or bpmn_diagram(pm4py.convert_to_bpmn(*to_net(model.net)))))[1]


def _laid_out(diagram: Diagram) -> object:
    """BPMN with coordinates, without which an editor shows nothing."""
    from tracemend.models.bridge import to_bpmn

    (bpmn, nodes, flows), layout = to_bpmn(diagram), lay_out(diagram)
    for node, box in zip(nodes, layout.boxes, strict=True):
        shape = bpmn.get_layout().get(node)
        for name, value in box._asdict().items():
            getattr(shape, f"set_{name}")(value)
    for flow, route in zip(flows, layout.routes, strict=True):
        line = bpmn.get_layout().get(flow)
        line.del_waypoints()
        for point in route:
            line.add_waypoint(point)
    return bpmn
