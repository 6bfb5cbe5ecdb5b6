"""Columns that give the label away. Reading them is right in a real repair, but flatters a method in an experiment."""

import numpy as np
import pandas as pd

from tracemend.logs.event_log import EventLog
from tracemend.logs.source import coded

_NEARLY_ALL, _FOLLOWS, _MOST = 0.99, 0.95, 0.8


def giveaways(log: EventLog) -> dict[str, str]:
    """For each such column, what it is. The resource is never one: every paper reads it."""
    if len(log.activities) < 2:
        return {}
    first = log.bounds[:-1]
    variant = pd.factorize(pd.Series([trace.tobytes() for trace in np.split(log.label, first[1:])]))[0]
    whole = np.bincount(log.case, log.blank) == 0
    found = {}
    for name in log.attributes:
        if name == log.columns.resource:
            continue
        codes = coded(log.table[name])[0][log.rows]
        values, label = codes[~log.blank], log.label[~log.blank]
        # A name that several activities share is still a copy, if it follows from the label and nearly tells it.
        if (telling := _telling(values, label)) >= _NEARLY_ALL or (
            telling >= _MOST and _telling(label, values) >= _FOLLOWS
        ):
            found[name] = "a copy of the label under other names"
        elif (codes == codes[first][log.case]).all() and _telling(codes[first][whole], variant[whole]) >= _NEARLY_ALL:
            found[name] = "a variant id"
    return found


def _telling(values: np.ndarray, outcome: np.ndarray) -> float:
    """The share of the wrong guesses at the outcome that knowing the value saves. Values seen once prove nothing."""
    shared = np.bincount(values, minlength=1)[values] > 1
    if shared.sum() < max(0.2 * len(values), 10):
        return 0
    pairs = pd.DataFrame({"value": values[shared], "outcome": outcome[shared]}).value_counts()
    wrong, without = (
        shared.sum() - pairs.groupby("value").max().sum(),
        shared.sum() - np.bincount(outcome[shared]).max(),
    )
    return float(1 - wrong / without) if without and len(pairs) < 0.5 * shared.sum() else 0
