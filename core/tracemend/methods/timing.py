"""When a missing event probably happened, and whether its case simply hadn't got that far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemend.methods.events import Events
from tracemend.methods.findings import WORTH_A_LOOK, Guesses
from tracemend.settings import LIKELIER_THAN_NOT

_LEAST_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Timing:
    """What the activities usually take. The last row and column stand for a missing label."""

    duration: np.ndarray
    wait: np.ndarray
    """[earlier, later], from the end of one to the start of the next. It is negative where they run in parallel."""
    spread: np.ndarray
    """How much the time from the start of one to the start of the next varies."""

    @classmethod
    def of(cls, events: Events, overlap: bool) -> Timing:
        """Medians, which a lost event or a case left over the weekend doesn't move. `overlap` allows parallel work."""
        assert events.start is not None and events.end is not None
        size = len(events.activities) + 1
        table = pd.DataFrame(
            {
                "earlier": np.roll(events.label, 1) % size,
                "later": events.label % size,
                "duration": np.maximum(events.end - events.start, 0),
                "wait": events.wait if overlap else np.maximum(events.wait, 0),
                "lag": events.start - np.roll(events.start, 1),
            }
        )
        duration = table.groupby("later")["duration"].median().reindex(range(size)).fillna(0).to_numpy()
        wait, spread = np.zeros((size, size), np.float32), np.ones((size, size), np.float32)
        for keys in (["later"], ["earlier", "later"]):  # a pair that is seen often enough overrules the activity alone
            groups = table.dropna().groupby(keys)
            found = pd.DataFrame(
                {"wait": groups["wait"].median(), "spread": groups["lag"].quantile(0.85) - groups["lag"].quantile(0.15)}
            )
            found = found[groups.size() >= (_LEAST_PAIRS if len(keys) > 1 else 1)]
            cells = (..., *(found.index.get_level_values(key).to_numpy() for key in keys))
            wait[cells], spread[cells] = found["wait"].to_numpy(), found["spread"].to_numpy()
        return cls(duration, wait, spread)

    def place(self, events: Events, gaps: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Start and end times for new events, given gap by gap and in their order. Sorting by start keeps it."""
        assert events.start is not None and events.end is not None
        before, after = events.around(gaps)
        first, last = np.r_[True, np.diff(gaps) != 0], np.r_[np.diff(gaps) != 0, True]
        chain = np.cumsum(first) - 1
        earlier = np.where(first, events.label[before], np.roll(label, 1))
        later = np.where(last, events.label[after], np.roll(label, -1))

        def along(values: np.ndarray) -> np.ndarray:
            return pd.Series(values).groupby(chain).cumsum().to_numpy()

        # First as things usually go. What the gap then has too much or too little of falls to the steps that vary most.
        usual = events.end[before] + along(self.wait[earlier, label] + np.where(first, 0, self.duration[earlier]))
        slack = (events.start[after] - usual - self.duration[label] - self.wait[label, later])[last][chain]
        give = along(self.spread[earlier, label].astype(float) ** 2 + 1e-6)
        share = give / (give + self.spread[label, later].astype(float) ** 2 + 1e-6)[last][chain]
        start = usual + slack * np.select([before < 0, after < 0], [1, 0], share)

        earliest = np.where(before < 0, -np.inf, events.start[before])
        latest = np.where(after < 0, np.inf, events.start[after])
        in_turn = first & (before >= 0) & (self.wait[earlier, label] >= 0)
        start = np.clip(start, np.where(in_turn, np.maximum(events.end[before], earliest), earliest), latest)
        start = pd.Series(start).groupby(chain).cummax().to_numpy()
        next_start = np.where(last, latest, np.roll(start, -1))
        return start, np.minimum(
            start + self.duration[label], np.where(self.wait[label, later] >= 0, next_start, np.inf)
        )


def spare_running_cases(events: Events, insertions: Guesses, loss_rate: float) -> Guesses:
    """Lower the confidence of events after the end of a case, by the chance that they were still to come."""
    if events.end is None or not len(insertions.events):
        return insertions
    before, after = events.around(insertions.events)
    ends = np.flatnonzero(after < 0)
    idle = events.end[events.trusted :].max() - events.end[before[ends]]
    to_come = np.zeros(len(ends))
    for label in np.unique(insertions.labels[ends, 0]):
        # An event is only recorded once it has ended.
        waits = np.sort((events.end - np.roll(events.end, 1))[(events.label == label) & np.isfinite(events.wait)])
        own = insertions.labels[ends, 0] == label
        to_come[own] = 1 - np.searchsorted(waits, idle[own]) / len(waits) if len(waits) else 0
    # If one step of a case was still to come, so were the steps after it.
    likely = insertions.confidence[ends] >= LIKELIER_THAN_NOT
    to_come = np.maximum(
        to_come, pd.Series(to_come * likely).groupby(insertions.events[ends]).transform("max").to_numpy()
    )
    lost = np.ones(len(after))
    lost[ends] = (loss_rate + 1e-6) * (1 - to_come) / ((loss_rate + 1e-6) * (1 - to_come) + to_come)
    spared = insertions.rescored(insertions.probabilities * lost[:, None])
    return spared.take(spared.confidence >= WORTH_A_LOOK)
