"""Scoring a process tree without its markings, of which parallel branches make exponentially many.

Both methods rest on each activity occurring once in the tree: an event then belongs to one branch only.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from numba import njit

from tracemend.logs.event_log import BLANK
from tracemend.models.alignments import UNFINISHED
from tracemend.models.model import CHOICE, LOOP, PARALLEL, SEQUENCE, Tree
from tracemend.models.traces import Trace

_LONGEST_TRACE = 1_000


class TreeAligner:
    """For each node and each stretch of a trace: the length of the node's best run, less 2 for each event it matches.

    Parallel branches could each match the same blank, so with blanks the cost is a lower bound.
    """

    def __init__(self, tree: Tree, codes: Mapping[str, int]) -> None:
        self._tree = tree
        self._alphabet = {
            id(node): frozenset([BLANK, *map(codes.__getitem__, node.activities)]) for node in tree.walk()
        }
        self._known: dict[tuple[int, Trace], np.ndarray] = {}
        self.work = 10_000

    def costs(self, traces: Sequence[Trace], seconds: float) -> np.ndarray:
        found, deadline = np.full(len(traces), UNFINISHED), time.monotonic() + seconds
        for at, trace in enumerate(traces):
            if len(trace) <= _LONGEST_TRACE and time.monotonic() < deadline:
                found[at] = max(len(trace) + self._stretches(self._tree, trace)[0, -1], 0)
        return found

    def _stretches(self, node: Tree, trace: Trace) -> np.ndarray:
        """[i, j] for the events from i up to j. It is worked out on the node's own events alone."""
        alphabet = self._alphabet[id(node)]
        own = tuple(label for label in trace if label in alphabet)
        found = self._known.get((id(node), own))
        if found is None:
            found = self._combined(node, own)
            if len(own) < 12:
                self._known[id(node), own] = found
        passed = np.cumsum([0, *(label in alphabet for label in trace)])
        return found[passed[:, None], passed]

    def _combined(self, node: Tree, trace: Trace) -> np.ndarray:
        if not node.operator:
            at = np.arange(len(trace) + 1)
            return np.where(at[:, None] < at, -1, 1).astype(np.int32) * bool(node.label)
        parts = [self._stretches(child, trace) for child in node.children]
        if node.operator == LOOP:
            return _repeated(parts[0], _in_turn(reduce(np.minimum, parts[1:]), parts[0]))
        combine: Any = {SEQUENCE: _in_turn, CHOICE: np.minimum, PARALLEL: np.add}[node.operator]
        return reduce(combine, parts)


@njit(cache=True, nogil=True)
def _in_turn(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    found = np.full_like(one, 2**20)
    for start in range(len(one)):
        for cut in range(start, len(one)):
            for end in range(cut, len(one)):
                found[start, end] = min(found[start, end], one[start, cut] + other[cut, end])
    return found


@njit(cache=True, nogil=True)
def _repeated(once: np.ndarray, again: np.ndarray) -> np.ndarray:
    found = once.copy()
    for start in range(len(once)):
        for cut in range(start, len(once)):
            for end in range(cut + 1, len(once)):
                found[start, end] = min(found[start, end], found[start, cut] + again[cut, end])
    return found


_LEAF, _STAR, _DONE = "leaf", "star", 0


class TreeWalk:
    """Follows a trace through the tree. A state is the number of an expression for what may still happen."""

    def __init__(self, tree: Tree, codes: Mapping[str, int]) -> None:
        self._terms: list[tuple[str, tuple[int, ...]]] = [(SEQUENCE, ())]
        self._numbers = {self._terms[_DONE]: _DONE}
        self._may_end, self._first = [True], [frozenset[int]()]
        self.after = cache(self._derive)
        self.start = self._of(tree, codes)

    def enabled(self, state: int) -> Iterable[int]:
        return self._first[state]

    def _of(self, node: Tree, codes: Mapping[str, int]) -> int:
        if not node.operator:
            return self._term(_LEAF, [codes[node.label]]) if node.label else _DONE
        parts = [self._of(child, codes) for child in node.children]
        if node.operator != LOOP:
            return self._term(node.operator, parts)
        again = self._term(SEQUENCE, [self._term(CHOICE, parts[1:]), parts[0]])
        return self._term(SEQUENCE, [parts[0], self._term(_STAR, [again])])

    def _term(self, operator: str, parts: list[int]) -> int:
        if operator in (SEQUENCE, CHOICE, PARALLEL):
            nested = (self._terms[part][1] if self._terms[part][0] == operator else (part,) for part in parts)
            parts = [part for some in nested for part in some if part != _DONE or operator == CHOICE]
            parts = parts if operator == SEQUENCE else sorted(set(parts))
            if len(parts) < 2:
                return parts[0] if parts else _DONE
        term = (operator, tuple(parts))
        if term not in self._numbers:
            self._numbers[term] = len(self._terms)
            self._terms.append(term)
            if operator == _LEAF:
                self._may_end.append(False)
                self._first.append(frozenset(parts))
            else:
                ends = [self._may_end[part] for part in parts]
                self._may_end.append(operator == _STAR or (any(ends) if operator == CHOICE else all(ends)))
                self._first.append(frozenset().union(*(self._first[parts[at]] for at in self._open(*term))))
        return self._numbers[term]

    def _open(self, operator: str, parts: tuple[int, ...]) -> range:
        """The parts in which the next event may fall."""
        blocked = (at + 1 for at, part in enumerate(parts) if operator == SEQUENCE and not self._may_end[part])
        return range(next(blocked, len(parts)))

    def _derive(self, state: int, label: int) -> int:
        """What may still happen after an enabled label: Brzozowski's derivative."""
        operator, parts = self._terms[state]
        if operator == _LEAF:
            return _DONE
        ways = []
        for at in self._open(operator, parts):
            if label in self._first[parts[at]]:
                rest = {CHOICE: (), _STAR: (state,), SEQUENCE: parts[at + 1 :], PARALLEL: parts[:at] + parts[at + 1 :]}[
                    operator
                ]
                ways.append(
                    self._term(PARALLEL if operator == PARALLEL else SEQUENCE, [self.after(parts[at], label), *rest])
                )
        return self._term(CHOICE, ways)
