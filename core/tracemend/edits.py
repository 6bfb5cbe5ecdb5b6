"""Making changes to the user's table, and recording each one in it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tracemend.errors import SettingsError
from tracemend.logs.event_log import BLANK, LABEL_JOINER, EventLog
from tracemend.logs.source import ACTION, CASE_PREFIX, CONFIDENCE, ORIGINAL, RECORD
from tracemend.logs.times import DAY_SECONDS, read_times, write_time
from tracemend.methods.events import Events
from tracemend.methods.timing import Timing
from tracemend.settings import CORRECTED, FILLED, INSERTED


def edited(log: EventLog, changes: pd.DataFrame, parts: pd.DataFrame, timing: Timing | None = None) -> EventLog:
    """The log with these rows of a suggestions table applied. The record of an earlier repair is kept."""
    inserted = (changes["action"] == INSERTED).to_numpy()
    relabelled = log.with_table(_relabelled(log, changes[~inserted], parts))
    return (
        relabelled.with_table(_with_new_rows(relabelled, changes[inserted], parts, timing))
        if inserted.any()
        else relabelled
    )


def merge_activities(log: EventLog, merges: Mapping[str, str]) -> EventLog:
    """The log with each activity of `merges` renamed. Each event is marked as corrected."""
    if not merges:
        return log
    if unknown := sorted(set(merges) - set(log.activities)):
        raise SettingsError(f"This log has no activity called {unknown[0]!r}.")
    if chained := sorted(set(merges) & set(merges.values())):
        raise SettingsError(
            f"{chained[0]!r} is both merged away and merged into. Merge each name into the one that stays."
        )
    label = pd.Series(log.names, dtype="str").map(merges).dropna()
    changes = pd.DataFrame({"event": log.ids[label.index], "label": label, "action": CORRECTED, "confidence": np.nan})
    width, new = log.parts.shape[1], sorted(set(merges.values()) - set(log.activities))
    pieces = [name.rsplit(LABEL_JOINER, width - 1) for name in new]
    if any(len(some) < width or not all(map(str.strip, some)) for some in pieces):
        raise SettingsError(
            f"A new name needs a part for each of {', '.join(log.parts.columns)}, joined by {LABEL_JOINER}."
        )
    return edited(log, changes, pd.concat([log.parts, pd.DataFrame(pieces, new, log.parts.columns, dtype="str")]))


def with_cells(table: pd.DataFrame, rows: np.ndarray, cells: dict[str, pd.Series]) -> pd.DataFrame:
    """A copy of the table with new text in some rows, given by position."""
    picks = np.arange(len(table))
    picks[rows] = len(table) + np.arange(len(rows))
    return table.assign(
        **{name: pd.concat([table[name], new.astype("str")]).array[picks] for name, new in cells.items()}
    )


def label_cells(labels: pd.Series, parts: pd.DataFrame) -> dict[str, pd.Series]:
    """For each of the label's columns, its part of each label."""
    activity = parts.index.get_indexer(labels)
    return {name: pd.Series(parts[name].astype("str").array[activity]) for name in parts.columns}


def _record(changes: pd.DataFrame) -> dict[str, pd.Series]:
    levels, level = np.unique(np.round(changes["confidence"].fillna(-1).to_numpy(), 4), return_inverse=True)
    texts = pd.array([f"{value:.4f}" if value >= 0 else "" for value in levels], "str")
    return {ACTION: changes["action"].reset_index(drop=True), CONFIDENCE: pd.Series(texts[level])}


def _relabelled(log: EventLog, changes: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    table = log.table.assign(**{name: "" for name in RECORD if name not in log.table})
    rows = table.index.get_indexer(changes["event"])
    given = [table[name].iloc[rows].reset_index(drop=True) for name in log.columns.label_parts]
    new = label_cells(changes["label"], parts)
    cells = {old.name: old.where(old.str.strip() == new[old.name], new[old.name]) for old in given}
    original = given[0].str.cat(given[1:], LABEL_JOINER) if given[1:] else given[0]
    original = original.where(original != LABEL_JOINER * len(given[1:]), "")
    # A row that was repaired before keeps what the user had there, and a guess that is only renamed stays a guess.
    earlier, record = table[list(RECORD)].iloc[rows].reset_index(drop=True), _record(changes)
    cells[ORIGINAL] = original.where(earlier[ACTION] == "", earlier[ORIGINAL])
    cells[ACTION] = earlier[ACTION].where(earlier[ACTION].isin([FILLED, INSERTED]), record[ACTION])
    cells[CONFIDENCE] = record[CONFIDENCE].where(record[CONFIDENCE] != "", earlier[CONFIDENCE])
    return with_cells(table, rows, cells)


def _with_new_rows(log: EventLog, changes: pd.DataFrame, parts: pd.DataFrame, timing: Timing | None) -> pd.DataFrame:
    table, gaps = log.table, changes["gap"].to_numpy()
    label = np.r_[parts.index.get_indexer(log.activities), BLANK][log.label]
    events = Events(log.case, label, tuple(parts.index), log.start, log.end, {}, None)
    before, after = events.around(gaps)
    beside = np.where(before < 0, after, before)
    neighbours = table.iloc[log.rows[beside]].reset_index(drop=True)

    new = pd.DataFrame("", neighbours.index, table.columns, dtype="str")
    new = new.assign(
        **{name: neighbours[name] for name in _case_columns(log)},
        **label_cells(changes["label"], parts),
        **_record(changes),
    )
    # A row goes right after the event before it. Only where it ties with the next event must it go before that one.
    leads = before < 0
    if timing and log.start is not None:
        start, end = timing.place(events, gaps, parts.index.get_indexer(changes["label"]))
        cells, written = _time_cells(log, neighbours, start, end)
        new = new.assign(**cells)
        leads |= (after >= 0) & (written >= log.start[after] - 1e-6) & (log.start[after] > log.start[before])
    position = np.where(leads, log.rows[after] - 0.25, log.rows[before] + 0.25)
    new.index += max(len(log.source.table), table.index.max() + 1)
    return pd.concat([table, new]).iloc[np.argsort(np.r_[np.arange(len(table)), position], kind="stable")]


def _case_columns(log: EventLog) -> list[str]:
    """The case id, and the attributes that never change within a case."""
    first = log.rows[log.bounds[log.case]]

    def steady(name: str) -> bool:
        codes = pd.factorize(log.table[name])[0]
        return (
            name != log.columns.resource
            and len(log.case_ids) < len(log)
            and bool((codes[log.rows] == codes[first]).all())
        )

    return [log.columns.case or "", *(name for name in log.attributes if name.startswith(CASE_PREFIX) or steady(name))]


def _time_cells(
    log: EventLog, neighbours: pd.DataFrame, start: np.ndarray, end: np.ndarray
) -> tuple[dict[str, pd.Series], np.ndarray]:
    """The times, spelled as each new event's neighbour spells them; and the start times that those spellings mean."""
    cells = {}
    for side, (name, clock) in log.columns.times.items():  # the start is last, and so has its way with a shared date
        seconds, written = end if side == "end" and log.columns.start else start, np.zeros(len(start))
        for column, time_format in ((name, log.time_formats[name]), *([(clock, "clock")] if clock else [])):
            like = _readable(neighbours[column], log.table[column], time_format)
            part = seconds - written
            if clock and column == name:
                part -= (part - read_times(like, time_format) + 1e-6) % DAY_SECONDS - 1e-6
            cells[column] = pd.Series(
                [write_time(*pair, time_format) for pair in zip(part, like, strict=True)], dtype="str"
            )
            written += read_times(cells[column], time_format)
    return cells, written


def _readable(like: pd.Series, column: pd.Series, time_format: str) -> pd.Series:
    """The cells to take the spelling from, with one from elsewhere in the column for each that has no time."""
    unreadable = np.isnan(read_times(like, time_format))
    if unreadable.any():
        like = like.mask(unreadable, column[np.isfinite(read_times(column, time_format))].iloc[0])
    return like
