"""Escaping-edges precision and generalization, from one walk over the log's prefixes."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from tracemend.logs.event_log import BLANK
from tracemend.models.traces import Traces

_MOST_STATE_BYTES = 500_000_000


class Walk(Protocol):
    start: Any

    def enabled(self, state: Any) -> Iterable[int]: ...

    @property
    def after(self) -> Any:
        """Called with a state and a label that it enables."""


@dataclass(frozen=True)
class Prefixes:
    precision: float | None
    generalization: float | None
    share: float
    """Of all the log's proper prefixes, those that were counted."""
    finished: bool


def walk_prefixes(walk: Walk, traces: Traces, seconds: float) -> Prefixes:
    """The commonest prefixes come first, so that what is left out when time runs short matters least."""
    deadline, variants = time.monotonic() + seconds, list(traces.variants.items())
    enabled_in: dict[Any, frozenset[int]] = {}
    leads_to: dict[tuple[Any, int], Any] = {}
    visits: dict[Any, int] = defaultdict(int)
    taken: dict[Any, set[int]] = defaultdict(set)
    escaping = enabled = held = 0
    # Each entry is a prefix: minus its cases, the range of the variants that start with it, its length, its state.
    waiting = [(-traces.cases, 0, 0, len(variants), walk.start)]
    while waiting and time.monotonic() < deadline and held < _MOST_STATE_BYTES:
        _, first, depth, end, state = heapq.heappop(waiting)
        following: dict[int, list[int]] = {}
        for at in range(first, end):
            trace, count = variants[at]
            if depth < len(trace) and trace[depth] != BLANK:
                group = following.setdefault(trace[depth], [0, at, at])
                group[0], group[2] = group[0] + count, at + 1
        if not following:
            continue
        if state not in enabled_in:
            enabled_in[state] = frozenset(walk.enabled(state))
        cases, allowed = sum(group[0] for group in following.values()), enabled_in[state]
        fitting = allowed.intersection(following)
        enabled, escaping = enabled + cases * len(allowed), escaping + cases * (len(allowed) - len(fitting))
        visits[state] += cases
        taken[state].update(following)
        for label in fitting:
            if (state, label) not in leads_to:
                leads_to[state, label] = walk.after(state, label)
                held += leads_to[state, label].__sizeof__()
            count, low, high = following[label]
            heapq.heappush(waiting, (-count, low, depth + 1, high, leads_to[state, label]))

    counted = sum(visits.values())
    share = counted / sum(len(trace) * count for trace, count in variants)
    if not enabled:
        return Prefixes(None, None, share, not waiting)
    surprises = sum(count * _chance_of_news(len(taken[state]), count) for state, count in visits.items())
    return Prefixes(1 - escaping / enabled, 1 - surprises / counted, share, not waiting)


def _chance_of_news(seen: int, visits: int) -> float:
    """That the next visit to a state shows a new activity (van der Aalst, Adriansyah and van Dongen, 2012)."""
    return seen * (seen + 1) / (visits * (visits - 1)) if visits >= seen + 2 else 1
