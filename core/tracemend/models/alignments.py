"""The cost of each trace's best alignment: one for a move on the log alone, and one on a visible transition alone."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numba import njit

from tracemend.logs.event_log import BLANK
from tracemend.models.markings import SILENT, Graph
from tracemend.models.traces import Trace

UNFINISHED = -1
_FAR = 2**30
_SHARED_DEPTH = 200
_OPERATIONS_PER_SECOND = 100_000_000


class GraphAligner:
    """A dynamic programme over the log's prefix tree, with one cost for each marking."""

    def __init__(self, graph: Graph, activities: int) -> None:
        self._graph = graph
        order = np.argsort(graph.label, kind="stable")
        self._by_label = (
            graph.source[order],
            graph.target[order],
            np.searchsorted(graph.label[order], np.arange(activities + 1)),
        )
        self.work = graph.size + len(graph.target) // 4
        """Roughly what one event costs."""

    def costs(self, traces: Sequence[Trace], seconds: float) -> np.ndarray:
        """For traces in lexical order. Those that there is no time for are `UNFINISHED`."""
        graph = self._graph
        events = np.fromiter(chain.from_iterable(traces), np.int32)
        bounds = np.r_[0, np.cumsum([len(trace) for trace in traces])]
        budget = int(seconds * _OPERATIONS_PER_SECOND)
        return _align(graph.first, graph.target, graph.label, *self._by_label, graph.final, events, bounds, budget)


@njit(cache=True, nogil=True)
def _spread(
    first: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    cost: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
    count: int,
) -> int:
    """Pass the lowered costs of the queued markings on through moves on the model. Gives the work done."""
    head, tail, work = 0, count % len(queue), 0
    while count:
        marking, head, count = queue[head], head + 1 if head + 1 < len(queue) else 0, count - 1
        queued[marking] = False
        work += 1 + first[marking + 1] - first[marking]
        for step in range(first[marking], first[marking + 1]):
            there, through = target[step], cost[marking] + (label[step] != SILENT)
            if through < cost[there]:
                cost[there] = through
                if not queued[there]:
                    queued[there], queue[tail], count = True, there, count + 1
                    tail = tail + 1 if tail + 1 < len(queue) else 0
    return work


@njit(cache=True, nogil=True)
def _align(
    first: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    label_from: np.ndarray,
    final: int,
    events: np.ndarray,
    bounds: np.ndarray,
    budget: int,
) -> np.ndarray:
    """Costs are kept less the number of events read. A move on the log then adds nothing; a match takes 1 off."""
    size, traces = len(first) - 1, len(bounds) - 1
    shared = np.zeros(traces + 1, np.int64)
    for trace in range(1, traces):
        most = min(bounds[trace] - bounds[trace - 1], bounds[trace + 1] - bounds[trace], _SHARED_DEPTH)
        while (
            shared[trace] < most and events[bounds[trace - 1] + shared[trace]] == events[bounds[trace] + shared[trace]]
        ):
            shared[trace] += 1
    saved, offers = np.empty((shared.max() + 1, size), np.int32), np.empty(len(sources), np.int32)
    queue, queued = np.zeros(size, np.int32), np.zeros(size, np.bool_)
    saved[0] = _FAR
    saved[0, 0] = 0
    _spread(first, target, label, saved[0], queue, queued, 1)

    found = np.full(traces, UNFINISHED, np.int64)
    for trace in range(traces):
        cost, length = saved[shared[trace]].copy(), bounds[trace + 1] - bounds[trace]
        for depth in range(shared[trace], length):
            event, count = events[bounds[trace] + depth], 0
            low, high = (
                (label_from[0], label_from[-1]) if event == BLANK else (label_from[event], label_from[event + 1])
            )
            for step in range(low, high):
                offers[step] = cost[sources[step]] - 1
            for step in range(low, high):
                if offers[step] < cost[targets[step]]:
                    cost[targets[step]] = offers[step]
                    if not queued[targets[step]]:
                        queued[targets[step]], queue[count], count = True, targets[step], count + 1
            budget -= high - low + _spread(first, target, label, cost, queue, queued, count)
            if budget < 0:
                return found
            if depth < shared[trace + 1]:
                saved[depth + 1] = cost
        found[trace] = cost[final] + length
    return found
