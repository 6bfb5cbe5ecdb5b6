"""Choosing the labels of a case's blanks together, so that neighbouring fills don't make a path that no case has."""

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import OUTSIDE, Events
from tracemend.methods.findings import Guesses
from tracemend.methods.missingness import compute_run_ids

_MAX_PENALTY = 1.0
"""The expected number of right labels that avoiding one unobserved pair is worth."""
_NOVELTY_DISCOUNT = 20


def decode_fills(events: Events, fills: Guesses) -> Guesses:
    """The fills with the chosen label of each blank first. Every label keeps its own probability.

    Viterbi's algorithm maximises the expected number of right labels, less a penalty for each directly-follows pair
    that the labelled events never show.
    """
    if not len(fills.events):
        return fills
    penalties = _build_penalties(events)
    before, after = (events.neighbour(events.label, offset)[fills.events, None] for offset in (-1, 1))
    utility = np.where(fills.probabilities > 0, fills.probabilities, -1e6)
    utility = utility - penalties[before, fills.labels] - penalties[fills.labels, after]

    # Runs of consecutive blanks are independent. Only those whose greedy labels pay a penalty need the search.
    run = compute_run_ids(fills.events - np.arange(len(fills.events)) + events.case[fills.events])
    choice, continues = utility.argmax(axis=1), np.diff(run, prepend=-1) == 0
    labels = fills.labels[np.arange(len(choice)), choice]
    rows = np.flatnonzero(np.isin(run, run[continues & (penalties[np.roll(labels, 1), labels] > 0)]))
    if len(rows):
        choice[rows] = _run_viterbi(utility[rows], fills.labels[rows], run[rows], penalties)
    order = np.argsort(np.arange(fills.labels.shape[1]) != choice[:, None], axis=1, kind="stable")
    return Guesses(fills.events, *(np.take_along_axis(part, order, 1) for part in (fills.labels, fills.probabilities)))


def _build_penalties(events: Events) -> np.ndarray:
    """[earlier, later], by label. The last two indices are `OUTSIDE` and `BLANK`."""
    size = len(events.activities) + 2
    earlier = np.r_[events.neighbour(events.label, -1), events.label[events.after == 0]] % size
    later = np.r_[events.label, np.full(len(events.bounds) - 1, OUTSIDE)] % size
    counts = np.bincount(earlier * size + later, minlength=size**2).reshape(size, size)[:BLANK, :BLANK]
    # Good-Turing: an activity with few observed neighbours, or many seen once, is likely to have a new one.
    successors, predecessors = (((counts == 1).sum(axis) + 1) / (counts.sum(axis) + 1) for axis in (1, 0))
    novelty = np.maximum(successors[:, None], predecessors)
    penalties = (counts == 0) * _MAX_PENALTY / (1 + _NOVELTY_DISCOUNT * novelty)
    return np.pad(penalties.astype(np.float32), (0, 1))


def _run_viterbi(utility: np.ndarray, labels: np.ndarray, run: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """For each row of `utility` [blanks, candidates], the candidate on the best path. All runs advance together."""
    depth = np.arange(len(run)) - np.searchsorted(run, run)
    layers = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])[1:]
    totals, backpointers = utility.copy(), np.zeros(utility.shape, int)
    for rows in layers:
        paths = totals[rows - 1, :, None] - penalties[labels[rows - 1, :, None], labels[rows, None, :]]
        totals[rows], backpointers[rows] = totals[rows] + paths.max(axis=1), paths.argmax(axis=1)
    choice = totals.argmax(axis=1)
    for rows in reversed(layers):
        choice[rows - 1] = backpointers[rows, choice[rows]]
    return choice
