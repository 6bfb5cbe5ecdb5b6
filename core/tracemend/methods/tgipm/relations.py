"""What the log says of its process: durations, succession, concurrency, and which activities go together."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import Events

EDGE = -1
"""The start or the end of a case, in the last row and column of the tables."""


@dataclass(frozen=True, eq=False)
class Relations:
    follows: np.ndarray
    """How often one activity is the next to start after another."""
    succession: np.ndarray
    """How often it starts next, and only once the other has ended."""
    concurrency: np.ndarray
    """How often two activities overlap in a case."""
    lag: np.ndarray
    """The expected time from the start of one activity to the start of the next."""

    @property
    def plausibility(self) -> np.ndarray:
        """The log-probability of each activity after each other. Concurrent ones may come in either order."""
        counts = self.follows + 0.02
        counts[:-1, :-1] += 0.5 * (self.concurrency > 0)
        return np.log(counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def relations_of(events: Events, overlap: bool) -> Relations:
    """Without `overlap`, each activity is expected to wait for the one before it to end."""
    size = len(events.activities) + 1
    known = np.zeros(len(events), bool)
    known[events.examples] = True

    def table(earlier: np.ndarray, later: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(earlier % size * size + later % size, values, size * size).reshape(size, size).astype(float)

    label = events.label
    second = np.flatnonzero(known & events.neighbour(known, -1, False))
    pairs = table(label[second - 1], label[second])
    opening, closing = label[known & (events.before == 0)], label[known & (events.after == 0)]
    follows = pairs + table(np.full(len(opening), EDGE), opening) + table(closing, np.full(len(closing), EDGE))
    if events.start is None or events.end is None:
        return Relations(follows, pairs[:-1, :-1], np.zeros((size - 1, size - 1)), np.zeros((size, size), np.float32))

    concurrency = np.zeros((size, size))
    for far in range(1, 9):
        at = np.flatnonzero(
            known & events.neighbour(known, far, False) & (events.neighbour(events.start, far, np.inf) < events.end)
        )
        concurrency += table(label[at], label[at + far])
    in_turn = second[events.wait[second] >= 0]

    def mean(at: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(label[at], values[at], size) / np.maximum(np.bincount(label[at], minlength=size), 1)

    duration, wait = mean(events.examples, events.end - events.start), mean(in_turn, events.wait)
    waits = np.where(
        pairs > 0, table(label[second - 1], label[second], events.wait[second]) / np.maximum(pairs, 1), wait
    )
    lag = np.maximum(duration[:, None] + (waits if overlap else np.maximum(waits, 0)), 0)
    lag[EDGE] = lag[:, EDGE] = 0
    succession = table(label[in_turn - 1], label[in_turn])
    return Relations(follows, succession[:-1, :-1], (concurrency + concurrency.T)[:-1, :-1], lag.astype(np.float32))


def presence(events: Events, at: np.ndarray) -> sparse.csr_array:
    """[cases, activities], 1 where one of these events gives the case that activity."""
    at = at[events.label[at] != BLANK]
    shape = (len(events.bounds) - 1, len(events.activities))
    return sparse.csr_array((np.ones(len(at)), (events.case[at], events.label[at])), shape=shape).sign()
