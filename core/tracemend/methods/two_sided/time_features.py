"""The network's inputs that no masking changes: an event's position in its case, and its times."""

import numpy as np
import pandas as pd

from tracemend.logs.times import DAY_SECONDS
from tracemend.methods.events import EMPTY, Events
from tracemend.methods.features import gap_bucket

_PERIOD_COUNT = 24


def encode_position_and_time(events: Events) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Categorical and numeric features, each of shape [events]."""
    numbers = [_compute_signed_log(events.before), _compute_signed_log(events.after)]
    tokens = [(4 * position).astype(np.int8) for position in numbers]
    start, end = events.start, events.end
    if start is None or end is None:
        return tokens, numbers

    intervals = [events.wait, events.neighbour(events.wait, 1, np.nan)]
    if end is not start:
        # After parallel work, an event waits for the latest end so far, which need not be its neighbour's.
        latest_end = events.neighbour(pd.Series(end).groupby(events.case).cummax().to_numpy(), -1, np.nan)
        intervals += [end - start, start - latest_end, end - events.neighbour(end, -1, np.nan)]
    for seconds in intervals:
        tokens.append(gap_bucket(seconds, 1.5))
        numbers += [_compute_signed_log(seconds), (seconds == 0).astype(np.float32)]

    indices, (tied_before, tied_after) = np.arange(len(events)), events.ties
    period_bounds = np.quantile(start[:: len(events) // 10_000 + 1], np.arange(1, _PERIOD_COUNT) / _PERIOD_COUNT)
    period, whole_seconds = np.searchsorted(period_bounds, start), start.astype(np.int64)
    roundness = (start == whole_seconds) * (1 + (whole_seconds % 60 == 0) + (whole_seconds % 3600 == 0))
    tie = np.minimum(tied_before, 4) * 5 + np.minimum(tied_after, 4)
    hour, weekday = whole_seconds // 3600 % 24, whole_seconds // DAY_SECONDS % 7
    tokens += [values.astype(np.int8) for values in (hour, weekday, period, roundness, tie)]
    around_tie = (events.wait[indices - tied_before], events.wait[(indices + tied_after + 1) % len(events)])
    in_case = (start - start[indices - events.before], start[indices + events.after] - start)
    numbers += [period.astype(np.float32), *map(_compute_signed_log, (*around_tie, *in_case))]
    return tokens, numbers


def encode_resource_timeline(events: Events, resource: np.ndarray, order: np.ndarray) -> list[np.ndarray]:
    """Tokens for the previous and next event of each event's resource: how far away, and at which end of a case.

    They show batch work without any label. `order` sorts the events by `resource`, then by time.
    """
    if events.start is None:
        return []
    tokens, step_type = [], 1 + (events.before == 0) + 2 * (events.after == 0)
    for shift in (1, -1):
        other = np.empty_like(order)
        other[order] = np.roll(order, shift)
        exists, in_same_case = (resource[other] == resource) & (resource != EMPTY), events.case[other] == events.case
        distance = gap_bucket(np.where(exists, np.abs(events.start[other] - events.start), np.nan), 1)
        tokens += [2 * distance + in_same_case, step_type[other] * (exists & ~in_same_case)]
    return [values.astype(np.int8) for values in tokens]


def _compute_signed_log(seconds: np.ndarray) -> np.ndarray:
    seconds = np.nan_to_num(seconds).astype(np.float32)
    return np.sign(seconds) * np.log1p(np.abs(seconds))
