"""Cases laid into rows of one length, so that little is padding and the step is compiled once.

A case longer than a row is cut into pieces. That bounds the memory of attention, however long the case.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tracemend.methods.events import Events

PADDING = -1

Piece = tuple[int, int]
"""The first event of a stretch of one case, and the one after its last."""


@dataclass(frozen=True)
class Rows:
    events: np.ndarray
    """[rows, length], with `PADDING` where there is no event."""
    piece: np.ndarray
    positions: np.ndarray
    """Counted within the piece, and from the row's length on in a piece that doesn't start its case."""
    context: np.ndarray
    """How many events there are to the nearer cut of the piece, at most the row's length."""


def pieces(events: Events, cases: np.ndarray, length: int, rng: np.random.Generator | None) -> Iterator[Piece]:
    """With a generator, cuts fall at random. Without one, pieces overlap by half, so each event is central in one."""
    for first, end in zip(events.bounds[cases].tolist(), events.bounds[cases + 1].tolist(), strict=True):
        if end - first <= length:
            yield first, end
        elif rng is None:
            starts = [*range(first, end - length, length // 2), end - length]
            yield from ((start, start + length) for start in starts)
        else:
            cuts = [first, *range(first + int(rng.integers(length // 4 + 1, length + 1)), end, length), end]
            yield from pairwise(cuts)


def pack(events: Events, found: Iterable[Piece], length: int) -> Rows:
    """Each piece goes into the fullest row that has room for it."""
    with_room: list[list[int]] = [[] for _ in range(length + 1)]
    placed, rows = [], 0
    for first, end in found:
        room = next((room for room in range(end - first, length) if with_room[room]), length)
        row = with_room[room].pop() if room < length else rows
        rows += room == length
        with_room[room - (end - first)].append(row)
        placed.append((first, end - first, row * length + length - room))

    firsts, sizes, cells = np.array(placed).T
    piece = np.repeat(np.arange(len(sizes)), sizes)
    offset = np.arange(len(piece)) - (np.cumsum(sizes) - sizes)[piece]
    cut_before, cut_after = events.before[firsts] > 0, events.after[firsts + sizes - 1] > 0
    context = np.minimum(
        np.where(cut_before[piece], offset, length), np.where(cut_after[piece], sizes[piece] - 1 - offset, length)
    )

    def laid(values: np.ndarray, padding: int) -> np.ndarray:
        grid = np.full(rows * length, padding, np.int32)
        grid[cells[piece] + offset] = values
        return grid.reshape(rows, length)

    return Rows(
        laid(firsts[piece] + offset, PADDING),
        laid(piece, PADDING),
        laid(offset + length * cut_before[piece], 0),
        laid(context, 0),
    )
