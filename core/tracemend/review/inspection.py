"""The suggestions of a repair as a reviewer sees them: filtered, and each in its case and its context."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracemend.damage import Damage
from tracemend.logs.event_log import LABEL_JOINER, EventLog
from tracemend.repairs import Repair
from tracemend.settings import INSERTED

NOTHING = "(no event)"


class Step(NamedTuple):
    label: str
    change: str = ""
    """The action that made or that would mend this step, if any."""
    chosen: bool = False


@dataclass(frozen=True)
class Filter:
    actions: tuple[str, ...] = ()
    activities: tuple[str, ...] = ()
    case: str = ""
    confidence: tuple[float, float] = (0, 1)


def matching(repair: Repair, wanted: Filter) -> pd.DataFrame:
    """The suggestions that pass the filter, least sure first, with their `status` and the `outcome` label."""
    table = repair.suggestions.table
    keep = table["confidence"].between(*wanted.confidence)
    if wanted.actions:
        keep &= table["action"].isin(wanted.actions)
    if wanted.activities:
        keep &= table["label"].isin(wanted.activities) | table["given"].isin(wanted.activities)
    if case := wanted.case.strip():
        exact = table["case"] == case
        keep &= exact if exact.any() else table["case"].str.contains(case, case=False, regex=False)
    table = table[keep].sort_values("confidence", kind="stable")
    outcome = repair.changes["label"].reindex(table.index)
    decided, applied = table.index.isin(list(repair.decisions)), outcome.notna()
    tests = [decided & ~applied, decided & (outcome == table["label"]), decided, applied]
    status = pd.array(["rejected", "accepted", "relabelled", "applied", "not applied"], "str")[
        np.select(tests, range(4), 4)
    ]
    return table.assign(status=status, outcome=outcome.fillna(""))


def _events(log: EventLog, case: str) -> slice:
    return slice(*log.bounds[log.case_ids.get_loc(case) :][:2])


def _labels(log: EventLog, case: str) -> list[str]:
    return [log.activities[label] if label >= 0 else "" for label in log.label[_events(log, case)]]


def before_and_after(repair: Repair, row: int) -> tuple[list[Step], list[Step]]:
    """The case of one suggestion, as it was given and as it is repaired."""
    asked = repair.suggestions.table.loc[row]
    before = [
        Step(label, chosen=at + 1 == int(asked["step"]) and asked["action"] != INSERTED)
        for at, label in enumerate(_labels(repair.original, asked["case"]))
    ]
    after = list(before)
    for change in repair.changes[repair.changes["case"] == asked["case"]].iloc[::-1].itertuples():
        at, step = change.step - 1, Step(change.label, change.action, bool(change.Index == row))
        after[at : at + (change.action != INSERTED)] = [step]
        if change.action != INSERTED:
            before[at] = before[at]._replace(change=change.action)
    return before, after


def damaged_case(damage: Damage, case: str) -> list[Step]:
    """A case of the clean log, with what the damage made of each step. A removed one keeps its label."""
    steps = [Step(label) for label in _labels(damage.clean, case)]
    for hit in damage.truth[damage.truth["case"] == case].itertuples():
        now = (
            LABEL_JOINER.join(damage.log.table.loc[hit.event, list(damage.log.columns.label_parts)]).strip(LABEL_JOINER)
            if hit.action != INSERTED
            else hit.label
        )
        steps[hit.step - 1] = Step(now, hit.action)
    return steps


def evidence(repair: Repair, row: int) -> tuple[str, pd.Series]:
    """The suggestion's context in words, and what the log's other cases recorded in that context."""
    log, asked = repair.original, repair.suggestions.table.loc[row]
    events, inserted = _events(log, asked["case"]), asked["action"] == INSERTED
    known, changes = _labels(log, asked["case"]), repair.changes
    for change in changes[(changes["case"] == asked["case"]) & (changes["action"] != INSERTED)].itertuples():
        known[change.step - 1] = change.label
    neighbours = [known[at] if 0 <= at < len(known) else None for at in (asked["step"] - 2, asked["step"] - inserted)]

    # One line of all labels, with a mark between the cases.
    edge, codes = len(log.activities), {name: code for code, name in enumerate(log.activities)}
    line = np.full(len(log) + len(log.case_ids) + 1, edge)
    line[np.arange(len(log)) + log.case + 1] = log.label
    line[events.start + log.case[events.start] + 1 : events.stop + log.case[events.start] + 1] = -1
    left, right = (line == (edge if name is None else codes.get(name, edge + 1)) for name in neighbours)
    words = [
        f"after {neighbours[0] or 'a blank'}" if neighbours[0] is not None else "at the start",
        f"before {neighbours[1] or 'a blank'}" if neighbours[1] is not None else "at the end",
    ]
    anything = np.ones(len(line), bool)
    for text, one, other in (
        (" and ".join(words), left, right),
        (words[0], left, anything),
        (words[1], anything, right),
    ):
        between = line[1:-1][one[:-2] & other[2:]]
        counts = pd.Series(np.bincount(between[(between >= 0) & (between < edge)], minlength=edge), log.activities)
        if inserted and one is left and other is right:
            counts[NOTHING] = np.count_nonzero(left[:-1] & right[1:])
        if counts.any():
            return text, counts[counts > 0].sort_values(ascending=False)
    return " and ".join(words), counts[:0]


def threshold_curve(repair: Repair) -> pd.DataFrame:
    """For each `threshold` in per cent: how many suggestions it leaves `applied`, and their expected `accuracy`."""
    confidence = repair.suggestions.table["confidence"].to_numpy()
    level = (confidence * 100).astype(int)
    applied, summed = (np.cumsum(np.bincount(level, weights, 101)[::-1])[::-1] for weights in (None, confidence))
    return pd.DataFrame({"threshold": range(101), "applied": applied, "accuracy": summed / np.maximum(applied, 1)})[
        applied > 0
    ]


def change_list(repair: Repair) -> pd.DataFrame:
    """Every change made, for a reader."""
    changes = repair.changes
    columns = ["case", "step", "action", "given", "label", "confidence"]
    return changes[columns].assign(decided_by=np.where(changes.index.isin(list(repair.decisions)), "user", "threshold"))
