"""What the rest of the log says for or against a candidate label.

The network sees one case at a time. These counts add what it can't see: what happened in the same situation in
other cases around the same time, which is how batch work, habits and drift show.
"""

from collections.abc import Iterator

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import Events, combine

_WINDOWS = (2, 12, 200)
_MAX_COLUMNS = 4
FEATURES = 104


class _Groups:
    """The events lined up group by group, so that any label can be counted over any range of the line."""

    def __init__(self, events: Events, group: np.ndarray, order: np.ndarray) -> None:
        sizes = np.bincount(group)
        self.line = order[np.argsort(_narrow(group)[order], kind="stable")]
        self.place = np.empty(len(group), np.int64)
        self.place[self.line] = np.arange(len(group))
        self.group, self.edges = group, np.r_[0, np.cumsum(sizes)]
        label = events.label[self.line]
        self.labelled = np.r_[0, np.cumsum(label != BLANK)]
        by_label = np.argsort(label.astype(np.int16), kind="stable")
        self.keys = label[by_label].astype(np.int64) * len(group) + by_label

    def rank(self, label: np.ndarray, place: np.ndarray) -> np.ndarray:
        """A running count of `label` up to `place`: only differences mean anything."""
        return np.searchsorted(self.keys, label * len(self.line) + place)


def _narrow(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.min_scalar_type(codes.max()))  # NumPy sorts 16-bit keys by radix, in linear time


def evidence(
    events: Events, fields: dict[str, np.ndarray], at: np.ndarray, label: np.ndarray, probability: np.ndarray
) -> np.ndarray:
    """A row of numbers for each candidate `label` of the event `at`. None depends on that event's own label."""
    found = np.zeros((FEATURES, len(at)), np.float32)
    columns = (*_from_other_cases(events, fields, at, label, probability), *_from_own_case(events, fields, at, label))
    for row, values in zip(found, columns, strict=False):
        row[:] = values
    return found.T


def _situations(events: Events, fields: dict[str, np.ndarray]) -> Iterator[np.ndarray]:
    near = {offset: events.neighbour(events.label, offset) for offset in (-2, -1, 1, 2)}
    yield from (combine(near[-1]), combine(near[1]), combine(near[-1], near[1]), combine(*near.values()))
    if events.start is not None:
        yield from (combine(*events.ties), combine(*events.ties, near[-1], near[1]))
    if events.resource:
        resource = fields[events.resource]
        previous, following = events.neighbour(resource, -1), events.neighbour(resource, 1)
        handover = (previous == resource) + 2 * (following == resource)
        yield from (combine(resource, other) for other in (near[-1], near[1], handover, previous, following))
        yield from (combine(other, handover) for other in (previous, following))
    # The network learns the values of a small column by itself.
    wide = [codes for name, codes in fields.items() if name != events.resource and codes.max() > 8]
    yield from sorted(wide, key=lambda codes: -np.count_nonzero(np.diff(codes)))[:_MAX_COLUMNS]


def _from_other_cases(
    events: Events, fields: dict[str, np.ndarray], at: np.ndarray, label: np.ndarray, probability: np.ndarray
) -> Iterator[np.ndarray]:
    """For each situation and window, how much more common the label is there than the network expects."""
    time = np.arange(len(events)) if events.start is None else events.start
    by_time = np.argsort(time, kind="stable")
    by_case = events.of_cases(np.argsort(time[events.bounds[:-1]], kind="stable"))

    def lift(groups: _Groups, skip_from: np.ndarray, skip_to: np.ndarray) -> Iterator[np.ndarray]:
        group = groups.group[at]
        skipped = groups.rank(label, skip_to) - groups.rank(label, skip_from)
        for window in _WINDOWS:
            first = np.maximum(groups.edges[group], skip_from - window)
            last = np.minimum(groups.edges[group + 1], skip_to + window)
            count = groups.rank(label, last) - groups.rank(label, first) - skipped
            total = (
                groups.labelled[last] - groups.labelled[skip_to] + groups.labelled[skip_from] - groups.labelled[first]
            )
            yield np.log((count + 2 * probability + 0.01) / (total + 2) / (probability + 0.01))
        yield np.log1p(total)

    for group in (np.zeros(len(events), int), *([fields[events.resource]] if events.resource else [])):
        groups = _Groups(events, group, by_time)
        yield from lift(groups, groups.place[at], groups.place[at] + 1)
    for group in _situations(events, fields):
        # A neighbour's situation includes the event's own label, so its whole case is left out of these counts.
        groups = _Groups(events, group, by_case)
        opens = np.r_[True, (np.diff(events.case[groups.line]) != 0) | (np.diff(group[groups.line]) != 0)]
        edges, run = np.r_[np.flatnonzero(opens), len(events)], (np.cumsum(opens) - 1)[groups.place[at]]
        yield from lift(groups, edges[run], edges[run + 1])


def _from_own_case(
    events: Events, fields: dict[str, np.ndarray], at: np.ndarray, label: np.ndarray
) -> Iterator[np.ndarray]:
    """How often, and how far away, the label occurs in the case, at the same instant and with the same resource."""
    everything = np.arange(len(events))
    scopes = [events.case, everything - events.ties[0]]
    for group in (*scopes, *([combine(events.case, fields[events.resource])] if events.resource else [])):
        groups = _Groups(events, group, everything)
        place = groups.place[at]
        upto, past = groups.rank(label, place), groups.rank(label, place + 1)
        earlier = upto - groups.rank(label, groups.edges[group[at]])
        later = groups.rank(label, groups.edges[group[at] + 1]) - past
        for count, nearest in ((earlier, upto - 1), (later, past)):
            distance = np.abs(groups.keys.take(nearest, mode="clip") - label * len(events) - place)
            yield from (np.log1p(count), (count > 0) / np.sqrt(np.maximum(distance, 1)))
        yield earlier + later > 0
