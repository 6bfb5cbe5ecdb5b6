"""How a repair did against the truth. Only the events that were damaged, or were changed, count."""

import numpy as np
import pandas as pd

from tracemend.damage import Damage
from tracemend.logs.event_log import BLANK
from tracemend.repairs import Repair
from tracemend.settings import CORRECTED, FILLED, INSERTED

_BINS = 10


def judged(suggestions: pd.DataFrame, damage: Damage) -> pd.DataFrame:
    """Rows of a suggestions table with `truth`, `right`, and for a right insertion the `lost_event` that it restores.

    A blank that the log had from the start has no truth, and is left out.
    """
    clean = damage.clean
    label = np.r_[clean.label, BLANK][pd.Index(clean.ids).get_indexer(suggestions["event"])]
    truth = pd.Series(pd.array([*clean.activities, ""], "str")[label], suggestions.index)
    inserted = suggestions["action"] == INSERTED
    lost = (_restored(suggestions[inserted], damage) if inserted.any() else pd.Series(dtype=float)).reindex(
        suggestions.index
    )
    truth = truth.mask(inserted, suggestions["label"].where(lost.notna(), ""))
    table = suggestions.assign(truth=truth, right=truth == suggestions["label"], lost_event=lost)
    return table[inserted | (truth != "")]


def _restored(insertions: pd.DataFrame, damage: Damage) -> pd.Series:
    """For each insertion that restores a removed event, that event's id."""
    clean, removed = damage.clean, damage.truth[damage.truth["action"] == INSERTED]
    kept = ~np.isin(clean.ids, removed["event"])
    opens = np.r_[True, (np.diff(clean.case[kept]) != 0) | (np.diff(clean.label[kept]) != 0)]
    into_run = np.arange(len(opens)) - np.flatnonzero(opens)[np.cumsum(opens) - 1]
    survivors, label = np.bincount(clean.case[kept], minlength=len(clean.case_ids)), clean.names[kept]

    def keys(table: pd.DataFrame, passed: np.ndarray) -> pd.DataFrame:
        """Where an event stands among the survivors. Before or after one of the same activity is the same place."""
        before = (np.cumsum(survivors) - survivors)[clean.case_ids.get_indexer(table["case"])] + passed - 1
        repeats = (passed > 0) & (label[before] == table["label"].to_numpy(object))
        found = table[["case", "label"]].assign(place=passed - np.where(repeats, into_run[before] + 1, 0))
        return found.assign(number=found.groupby(["case", "label", "place"]).cumcount())

    real = keys(removed, (removed["step"] - 1 - removed.groupby("case").cumcount()).to_numpy())
    surest_first = insertions.sort_values("confidence", ascending=False, kind="stable")
    made = keys(surest_first, surest_first["step"].to_numpy() - 1)
    return made.reset_index(names="row").merge(real.assign(event=removed["event"])).set_index("row")["event"]


def reliability(table: pd.DataFrame) -> pd.DataFrame:
    """For ten equal bands of confidence: how many judged suggestions, their mean confidence, the share right."""
    band = np.minimum(table["confidence"] * _BINS // 1, _BINS - 1)
    return table.groupby(band).agg(count=("right", "size"), confidence=("confidence", "mean"), right=("right", "mean"))


def per_activity(table: pd.DataFrame) -> pd.DataFrame:
    """Precision, recall and F1 for each activity that is the truth or the guess of a judged suggestion."""
    counts = {"events": table["truth"], "guessed": table["label"], "right": table["label"][table["right"]]}
    found = pd.DataFrame({name: labels.value_counts() for name, labels in counts.items()}).fillna(0)
    return found.assign(
        precision=found["right"] / found["guessed"].clip(lower=1),
        recall=found["right"] / found["events"].clip(lower=1),
        f1=2 * found["right"] / (found["events"] + found["guessed"]),
    )


def scores(repair: Repair, damage: Damage) -> dict[str, float]:
    table, hit = judged(repair.changes, damage), damage.truth["action"].value_counts()
    if hit.empty:
        return {"false_changes": float((table["action"] != FILLED).sum() / len(damage.log))}
    found = {}
    if len(fills := table[table["action"] == FILLED]):
        bands, macro = reliability(fills), per_activity(fills)[["precision", "recall", "f1"]].mean()
        found["accuracy"] = fills["right"].sum() / hit[FILLED]
        found |= macro.add_prefix("macro_").to_dict()
        found["calibration_error"] = (bands["count"] * (bands["confidence"] - bands["right"]).abs()).sum() / len(fills)
    for action in (CORRECTED, INSERTED):
        if action in hit:
            made = table[table["action"] == action]
            good = made["right"].sum()
            found |= {f"{action}_recall": good / hit[action], f"{action}_f1": 2 * good / (len(made) + hit[action])}
            if len(made):
                found |= {f"{action}_precision": good / len(made), f"{action}_confidence": made["confidence"].mean()}
    if damage.clean.start is not None and table["lost_event"].notna().any():
        found["inserted_time_error_s"] = _time_error(repair, damage, table)
    return {name: float(value) for name, value in found.items()}


def _time_error(repair: Repair, damage: Damage, table: pd.DataFrame) -> float:
    """The median distance of a rightly inserted event's start from the real one."""
    repaired, lost = repair.log, table["lost_event"][table["action"] == INSERTED].to_numpy()
    new = np.sort(np.setdiff1d(repaired.ids, repair.original.ids))  # ids rise in the order of the suggestions
    made = pd.Series(repaired.start, repaired.ids)[new].to_numpy()
    return float(np.nanmedian(np.abs(made - pd.Series(damage.clean.start, damage.clean.ids).reindex(lost).to_numpy())))
