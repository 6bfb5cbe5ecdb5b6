"""Suggestions, a threshold and the user's decisions make a repaired log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tracemend.edits import edited
from tracemend.errors import SettingsError
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import LogLike, PathLike, read_log, write_log
from tracemend.progress import Report, ignore
from tracemend.settings import ACTIONS, FILLED, INSERTED, LIKELIER_THAN_NOT, MISSING_LABELS, Settings
from tracemend.suggestions import ALTERNATIVES, Suggestions, suggest


@dataclass(frozen=True, eq=False)
class Repair:
    """Making another with a different threshold or other decisions trains nothing."""

    original: EventLog
    suggestions: Suggestions
    min_confidence: float | None = None
    """`None` fills every blank, and applies a correction or an insertion that is likelier right than wrong."""
    decisions: Mapping[int, str | None] = field(default_factory=dict)
    """For a suggestion's row, the label to apply whatever the threshold, or `None` to reject it."""

    def __post_init__(self) -> None:
        _require_threshold(self.min_confidence)
        if unknown := set(self.decisions.values()) - {None, *self.suggestions.parts.index}:
            raise SettingsError(f"The log has no activity called {unknown.pop()!r}.")
        if self.decisions and not 0 <= min(self.decisions) <= max(self.decisions) < len(self.suggestions.table):
            raise SettingsError("A decision refers to a suggestion that this repair doesn't have.")

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The suggestions that are applied. A label that the user chose has the confidence that the method gave it."""
        table = self.suggestions.table
        default = np.where(table["action"] == FILLED, 0, LIKELIER_THAN_NOT)
        applied = table["confidence"] >= (default if self.min_confidence is None else self.min_confidence)
        if not self.decisions:
            return table[applied]
        decided = pd.Series(dict(self.decisions), dtype="str").reindex(table.index)
        applied = decided.notna() | (applied & ~table.index.isin(list(self.decisions)))
        label = decided.fillna(table["label"])
        confidence = table["confidence"].where(label == table["label"])
        for rank in range(1, ALTERNATIVES + 1):
            confidence = confidence.mask(label == table[f"alternative_{rank}"], table[f"probability_{rank}"])
        return table.assign(label=label, confidence=confidence)[applied & (label != table["given"])]

    @property
    def expected_accuracy(self) -> float | None:
        """The share of the changes that should be right, estimated without the truth."""
        known = self.changes["confidence"].dropna()
        return float(known.mean()) if len(known) else None

    @cached_property
    def log(self) -> EventLog:
        return edited(self.original, self.changes, self.suggestions.parts, self.suggestions.timing)

    def to_dataframe(self) -> pd.DataFrame:
        """The repaired events, ready for pm4py."""
        return self.log.to_dataframe()

    def write(self, path: PathLike) -> None:
        write_log(self.log, path)

    def describe(self) -> str:
        """What was changed and how far to trust it, in a sentence or two."""
        counts = self.changes["action"].value_counts()
        nouns = {action: "event" if action == INSERTED else "label" for action in ACTIONS.values() if action in counts}
        done = [f"{action} {counts[action]:,} {noun}{'s' * int(counts[action] > 1)}" for action, noun in nouns.items()]
        if not done:
            return "Nothing was changed."
        trust = (
            ""
            if self.expected_accuracy is None
            else f" Expect about {self.expected_accuracy:.1%} of these to be right."
        )
        return f"{', '.join(done).capitalize()}.{trust}"

    def summary(self) -> dict[str, Any]:
        log, found = self.original, self.suggestions
        return {
            "method": found.settings.method,
            "seed": found.settings.seed,
            "device": found.device,
            "cases": len(log.case_ids),
            "events": len(log),
            "activities": len(log.activities),
            "missing_labels": int(log.blank.sum()),
            "suggestions": len(found.table),
            **{action: int((self.changes["action"] == action).sum()) for action in ACTIONS.values()},
            "expected_accuracy": self.expected_accuracy and round(self.expected_accuracy, 4),
            "estimated_damage": {kind: round(share, 4) for kind, share in found.estimates.items()},
            "seconds": round(found.seconds, 2),
            "notes": [*log.notes, *found.notes],
            "curves": {name: [round(value, 4) for value in curve] for name, curve in found.curves.items()},
            "matrices": {name: matrix.to_dict("split") for name, matrix in found.matrices.items()},
        }


def repair(
    log: LogLike,
    method: str = Settings.method,
    *,
    fix: str | Sequence[str] = MISSING_LABELS,
    min_confidence: float | None = None,
    use: str | Sequence[str] | None = None,
    train_on: LogLike | None = None,
    report: Report = ignore,
    **settings: Any,
) -> Repair:
    """Repair a log, given as a path, a DataFrame or an `EventLog`. `settings` are the other fields of `Settings`."""
    _require_threshold(min_confidence)
    kinds = tuple(map(str.strip, fix.split(",") if isinstance(fix, str) else fix))
    chosen = Settings(
        method, kinds, use=None if use is None else (use,) if isinstance(use, str) else tuple(use), **settings
    )
    original, trusted = read_log(log), None if train_on is None else read_log(train_on)
    return Repair(original, suggest(original, chosen, trusted, report), min_confidence)


def _require_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise SettingsError(f"The minimum confidence is a number from 0 to 1, such as 0.8; {threshold:g} is not.")
