"""Discovery, through pm4py's miners."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tracemend.errors import NoModel
from tracemend.models.bridge import bpmn_diagram, net_diagram, plain_tree, pm4py
from tracemend.models.model import Model
from tracemend.models.succession import count_for_pm4py
from tracemend.models.traces import Traces
from tracemend.settings import Mining

_FEWER_ACTIVITIES = "Leave out rare activities (--rare 0.2), or use the directly-follows map."


class _OutOfTime(BaseException):
    """Not an Exception, so that no `except` inside a miner swallows it."""


def discover(traces: Traces, mining: Mining, seconds: float) -> Model:
    if not traces.activities:
        raise NoModel("No event has a label, so there is nothing to mine.")
    traces = traces.for_mining(mining.blanks, mining.rare)
    if not traces.variants:
        raise NoModel("No case is left to mine. Drop only the unlabelled events, or keep more of the rare activities.")

    # The miners see numbers, in the order of the names: a label can then never clash with their own ids and markers.
    def name(code: object) -> str:
        return traces.activities[int(str(code))]

    try:
        with _within(seconds):
            return _MINERS[mining.miner](traces, mining, name)
    except _OutOfTime:
        raise NoModel(f"The {mining.title} did not finish within {seconds:.0f} s. {_FEWER_ACTIVITIES}") from None
    except Exception as error:
        raise NoModel(f"pm4py's {mining.title} failed on this log ({error!r}). {_FEWER_ACTIVITIES}") from error


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    """Raise `_OutOfTime` in this thread after a while. Unlike an alarm signal, that works on any thread and system."""
    thread, lock, running = ctypes.c_ulong(threading.get_ident()), threading.Lock(), True

    def interrupt() -> None:
        with lock:
            if running:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_OutOfTime))

    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        with lock:
            running = False
        timer.cancel()


def _label_log(traces: Traces) -> object:
    """A log of labels alone, which pm4py mines many times faster than a DataFrame."""
    from pm4py.objects.log.obj import EventLog, Trace

    events = [{"concept:name": f"{label:06}"} for label in range(len(traces.activities))]
    cases = []
    for trace, count in traces.variants.items():
        cases += [Trace([events[label] for label in trace])] * count
    return EventLog(cases)


def _split(traces: Traces, mining: Mining, name: Callable[[object], str]) -> Model:
    bpmn = pm4py.discover_bpmn_split_miner(_label_log(traces), epsilon=mining.epsilon, eta=mining.eta)
    return Model(mining, net_diagram(pm4py.convert_to_petri_net(bpmn), name), bpmn_diagram(bpmn, name))


def _inductive(traces: Traces, mining: Mining, name: Callable[[object], str]) -> Model:
    count_for_pm4py()
    tree = pm4py.discover_process_tree_inductive(
        _label_log(traces), noise_threshold=mining.noise, multi_processing=False
    )
    net, bpmn = pm4py.convert_to_petri_net(tree), pm4py.convert_to_bpmn(tree)
    return Model(mining, net_diagram(net, name), bpmn_diagram(bpmn, name), plain_tree(tree, name))


def _heuristics(traces: Traces, mining: Mining, name: Callable[[object], str]) -> Model:
    net = pm4py.discover_petri_net_heuristics(
        _label_log(traces), mining.dependency, mining.parallel, mining.short_loops
    )
    return Model(mining, net_diagram(net, name))


_MINERS = {"split": _split, "inductive": _inductive, "heuristics": _heuristics}
