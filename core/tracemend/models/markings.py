"""A Petri net's markings, explored once so that every trace can be scored against the same graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from tracemend.models.model import Diagram

SILENT = -1
_MOST_MARKINGS = 150_000
_MOST_STEPS = 3_000_000
_MOST_BYTES = 400_000_000
_TOKEN_CAPS = (1, 2, 3, 5, 9)


@dataclass(frozen=True, eq=False)
class Net:
    takes: sparse.csr_array
    """[transitions, places]"""
    gives: sparse.csr_array
    label: np.ndarray
    initial: np.ndarray
    final: np.ndarray

    @classmethod
    def of(cls, diagram: Diagram, codes: Mapping[str, int]) -> Net:
        kinds = np.array([node.kind for node in diagram.nodes])
        is_step = np.isin(kinds, ["task", "silent"])
        edges = np.array(diagram.edges, int).reshape(-1, 2)
        arcs = sparse.csr_array((np.ones(len(edges), np.int64), tuple(edges.T)), shape=(len(kinds),) * 2)
        steps, places = np.flatnonzero(is_step), np.flatnonzero(~is_step)
        label = np.array([codes.get(diagram.nodes[step].label, SILENT) for step in steps], np.int32)
        initial, final = ((kinds[places] == kind).astype(np.uint8) for kind in ("source", "sink"))
        return cls(arcs[places][:, steps].T.tocsr(), arcs[steps][:, places], label, initial, final)


@dataclass(frozen=True, eq=False)
class Graph:
    """Steps between markings, sorted by the marking that they leave. Marking 0 is the initial one."""

    first: np.ndarray
    """Where each marking's steps begin."""
    target: np.ndarray
    label: np.ndarray
    final: int
    """-1 where the final marking was not reached. Otherwise every marking here can reach it."""
    limit: str
    """What cut the exploration short; "" where nothing did."""

    @property
    def size(self) -> int:
        return len(self.first) - 1

    @property
    def source(self) -> np.ndarray:
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.first))


def explore(net: Net) -> Graph:
    """All markings or, for a net with too many, those with the most tokens in a place that there is room for."""
    consumers, rng = net.takes.T.tocsr(), np.random.default_rng(0)
    contested = (np.diff(consumers.indptr) > 1) | (net.final > 0)
    # A silent step that nothing competes with is in every complete run. Taking it at once changes no trace.
    forced = (net.label == SILENT) & (net.takes @ contested == 0) & (np.diff(net.takes.indptr) > 0)
    keys = rng.integers(-(2**62), 2**62, len(net.initial))
    arrays = [part.astype(np.int64) for matrix in (net.takes, net.gives) for part in (matrix.indptr, matrix.indices)]
    room, graph = min(_MOST_MARKINGS, _MOST_BYTES // len(net.initial)), None
    for cap in _TOKEN_CAPS:
        first, target, step, final, capped, full = _explore(
            *arrays, forced, net.initial, net.final, keys, cap, room, _MOST_STEPS
        )
        limit = f"the first {len(first) - 1:,} markings" if full else f"markings with at most {cap} tokens in a place"
        found = Graph(first, target, net.label[step], final, limit if full or capped else "")
        if graph is None or not full or graph.final < 0 <= final:
            graph = found
        if full or not capped:
            break
    assert graph
    return _completing(graph)


def _completing(graph: Graph) -> Graph:
    """Without the markings from which no run completes."""
    if graph.final < 0:
        return graph
    source = graph.source
    backwards = sparse.csr_array((np.ones(len(source)), (graph.target, source)), shape=(graph.size,) * 2)
    alive = np.zeros(graph.size, bool)
    alive[breadth_first_order(backwards, graph.final, return_predecessors=False)] = True
    number, kept = (np.cumsum(alive) - 1).astype(np.int32), alive[graph.target]
    first = np.searchsorted(number[source[kept]], np.arange(alive.sum() + 1))
    return Graph(first, number[graph.target[kept]], graph.label[kept], int(number[graph.final]), graph.limit)


@njit(cache=True, nogil=True)
def _explore(
    takes_from: np.ndarray,
    takes: np.ndarray,
    gives_from: np.ndarray,
    gives: np.ndarray,
    forced: np.ndarray,
    initial: np.ndarray,
    final: np.ndarray,
    keys: np.ndarray,
    cap: int,
    room: int,
    most_steps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, bool, bool]:
    """Breadth first. A marking is known by the sum of a random 64-bit key for each of its tokens."""
    markings, sums = np.empty((room, len(initial)), np.uint8), np.empty(room, np.int64)
    first, target, fired = np.zeros(room + 1, np.int64), np.empty(most_steps, np.int32), np.empty(most_steps, np.int32)
    markings[0], sums[0] = initial, (keys * initial).sum()
    known = {sums[0]: 0}
    enabled, steps, at, capped, full = np.empty(len(forced), np.int64), 0, 0, False, False
    while at < len(known):
        here, count = markings[at], 0
        for step in range(len(forced)):
            ready = True
            for arc in range(takes_from[step], takes_from[step + 1]):
                ready = ready and here[takes[arc]] > 0
            if ready and forced[step]:
                enabled[0], count = step, 1
                break
            if ready:
                enabled[count], count = step, count + 1
        for step in enabled[:count]:
            key, taken, given = (
                sums[at],
                takes[takes_from[step] : takes_from[step + 1]],
                gives[gives_from[step] : gives_from[step + 1]],
            )
            for place in taken:
                key -= keys[place]
            for place in given:
                key += keys[place]
            if steps == most_steps or (len(known) == room and key not in known):
                full = True
                continue
            if key not in known:
                there, over = markings[len(known)], False
                there[:] = here
                for place in taken:
                    there[place] -= 1
                for place in given:
                    there[place] += 1
                    over = over or there[place] > cap
                if over:
                    capped = True
                    continue
                sums[len(known)] = key
                known[key] = len(known)
            target[steps], fired[steps], steps = known[key], step, steps + 1
        at += 1
        first[at] = steps
    end = (keys * final).sum()
    reached = known[end] if end in known else -1  # noqa: SIM401  (Numba types dict.get as optional)
    return first[: at + 1].copy(), target[:steps].copy(), fired[:steps].copy(), reached, capped, full


class GraphWalk:
    """Follows a trace through the graph. A state is the set of markings that the trace may have led to."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._seen = graph, np.zeros(graph.size, np.bool_)
        self.start = self._closed(np.zeros(1, np.int32))

    def enabled(self, state: bytes) -> Iterable[int]:
        labels = np.unique(self._graph.label[self._steps(state)])
        return labels[labels != SILENT].tolist()

    def after(self, state: bytes, label: int) -> bytes:
        steps = self._steps(state)
        return self._closed(self._graph.target[steps[self._graph.label[steps] == label]])

    def _steps(self, state: bytes) -> np.ndarray:
        markings = np.frombuffer(state, np.int32)
        ends, counts = self._graph.first[markings + 1], self._graph.first[markings + 1] - self._graph.first[markings]
        return np.repeat(ends - np.cumsum(counts), counts) + np.arange(counts.sum())

    def _closed(self, markings: np.ndarray) -> bytes:
        graph = self._graph
        return np.sort(_silent_closure(graph.first, graph.target, graph.label, markings, self._seen)).tobytes()


@njit(cache=True, nogil=True)
def _silent_closure(
    first: np.ndarray, target: np.ndarray, label: np.ndarray, markings: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    found, count, at = np.empty(len(seen), np.int32), 0, 0
    for marking in markings:
        if not seen[marking]:
            seen[marking], found[count], count = True, marking, count + 1
    while at < count:
        for step in range(first[found[at]], first[found[at] + 1]):
            if label[step] == SILENT and not seen[target[step]]:
                seen[target[step]], found[count], count = True, target[step], count + 1
        at += 1
    for at in range(count):
        seen[found[at]] = False
    return found[:count]
