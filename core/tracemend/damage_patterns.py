"""Which events each pattern of damage hits. `settings.DAMAGE_PATTERNS` describes the patterns."""

import numpy as np
import pandas as pd

from tracemend.errors import SettingsError
from tracemend.logs.event_log import EventLog
from tracemend.logs.source import coded
from tracemend.settings import REGULAR_MASKS

_AFFECTED_ACTIVITY_FRACTION = 0.3
_AFFECTED_ACTIVITY_WEIGHT = 10


def select_regular_mask(log: EventLog, pattern: str) -> np.ndarray:
    """[events], whether the regular mask `pattern` hits each event."""
    cycle = np.array(REGULAR_MASKS[pattern])
    return cycle[(np.arange(len(log)) - log.bounds[log.case]) % len(cycle)]


def order_events(
    log: EventLog, pattern: str, count: int, eligible_mask: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The events of `eligible_mask` in the order in which `pattern` hits them, when `count` are to be hit."""
    match pattern:
        case "outage" | "latest":
            if log.start is None:
                raise SettingsError(f"pattern {pattern!r} needs a timestamp column, and this log has none.")
            order = np.flatnonzero(eligible_mask)[np.argsort(log.start[eligible_mask], kind="stable")]
            if pattern == "latest":
                return order[::-1]
            return np.roll(order, -int((len(order) - count) * rng.uniform(0.2, 0.8)))
        case "resources":
            keys = _draw_resource_keys(log, rng)
        case "cases":
            keys = rng.permutation(len(log.case_ids))[log.case]
        case _:
            is_affected = rng.permutation(len(log.activities)) < _AFFECTED_ACTIVITY_FRACTION * len(log.activities)
            keys = rng.exponential(size=len(log)) / np.where(is_affected, _AFFECTED_ACTIVITY_WEIGHT, 1)[log.label]
    order = np.argsort(keys, kind="stable")
    return order[eligible_mask[order]]


def _draw_resource_keys(log: EventLog, rng: np.random.Generator) -> np.ndarray:
    """Sort keys that take one resource after another, from its last event back to its middle one; then the rest."""
    if not log.columns.resource:
        raise SettingsError("pattern 'resources' needs a resource column: name it with --resource.")
    resource = coded(log.table[log.columns.resource])[0][log.rows]
    time = pd.Series(np.arange(len(log)) if log.start is None else log.start)
    quantile = time.groupby(resource).rank(method="first", pct=True).to_numpy()
    resource_count = resource.max() + 1
    return rng.permutation(resource_count)[resource] + resource_count * (quantile <= 0.5) - quantile
