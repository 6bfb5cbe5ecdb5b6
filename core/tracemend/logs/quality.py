"""What is wrong with a log, and what can be done about each thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tracemend.logs.event_log import EventLog
from tracemend.logs.files import LogLike, read_log
from tracemend.logs.giveaways import giveaways
from tracemend.logs.source import RECORD
from tracemend.logs.spelling import find_similar_names
from tracemend.models.traces import Traces

BEYOND_REPAIR = (
    "Tracemend changes labels and adds events. It never deletes a row, moves a time, or splits or joins cases, and it "
    "can't name an activity that is never labelled."
)
_VARIANTS_SHOWN = 200


@dataclass(frozen=True, eq=False)
class Quality:
    checks: pd.DataFrame
    """A row per check: how often it `found` something, an `example`, and the `advice`."""
    alike: dict[str, str]
    """Activities that look like another spelling of a commoner one."""
    giveaways: dict[str, str]
    activities: pd.DataFrame
    variants: pd.DataFrame
    """The commonest ones."""
    variant_count: int

    def summary(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).to_dict("records") for name in ("checks", "activities", "variants")}
        return tables | {"alike": self.alike, "variant_count": self.variant_count, "beyond_repair": BEYOND_REPAIR}


def inspect_log(log: LogLike) -> Quality:
    events = read_log(log)
    counts = pd.Series(np.bincount(events.label[~events.blank], minlength=len(events.activities)), events.activities)
    counts = counts.sort_values(ascending=False, kind="stable")
    alike, telling = find_similar_names(counts), giveaways(events)
    rows = _event_checks(events)
    rows.append(
        (
            "Near-duplicate activity names",
            len(alike),
            "; ".join(f"{old} ≈ {new}" for old, new in list(alike.items())[:1]),
            "Merge them if they mean the same.",
        )
    )
    rows.append(
        (
            "Columns that give the label away",
            len(telling),
            ", ".join(telling),
            "A repair reads them; an experiment leaves them out.",
        )
    )

    variants, names = Traces.of(events).variants, [*events.activities, "?"]
    common = sorted(variants, key=variants.__getitem__, reverse=True)[:_VARIANTS_SHOWN]
    shown = [
        (variants[trace], len(trace), " → ".join(names[label] for label in trace[:60]) + " …" * (len(trace) > 60))
        for trace in common
    ]
    return Quality(
        pd.DataFrame(rows, columns=["check", "found", "example", "advice"]),
        alike,
        telling,
        counts.rename_axis("activity").reset_index(name="events"),
        pd.DataFrame(shown, columns=["cases", "events", "trace"]),
        len(variants),
    )


def _event_checks(log: EventLog) -> list[tuple[str, int, str, str]]:
    def check(name: str, marked: np.ndarray, advice: str) -> tuple[str, int, str, str]:
        first = log.locate(np.flatnonzero(marked)[:1])
        return (
            name,
            int(marked.sum()),
            "".join(f"case {row.case}, step {row.step}" for row in first.itertuples()),
            advice,
        )

    rows = [check("Missing labels", log.blank, "A repair fills them.")]
    if log.start is not None and log.end is not None:
        follows = np.diff(log.case, prepend=-1) == 0
        tied = follows & (np.diff(log.start, prepend=np.nan) == 0)
        rows.append(check("Events tied in time", tied, "They keep the order of their rows."))
        backward = follows & (np.diff(log.rows, prepend=0) < 0)
        rows.append(
            check(
                "Times that run backwards down the file",
                backward,
                "Events are read in time order. Wrong times can't be fixed.",
            )
        )
        if log.columns.start:
            rows.append(check("Events that end before they start", log.end < log.start, "Can't be fixed."))
        suspects = log.table.drop(columns=list(RECORD), errors="ignore").iloc[log.rows[tied | np.roll(tied, -1)]]
        repeated = np.isin(log.ids, suspects.index[suspects.duplicated()]) & ~log.blank
        rows.append(check("Duplicate events", repeated, "Can't be fixed: no row is ever deleted."))
    return rows
