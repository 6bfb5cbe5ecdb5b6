"""From a log, and perhaps a trusted one to learn from, to the events that a method is shown."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tracemend.errors import LogError
from tracemend.logs.columns import find_column
from tracemend.logs.event_log import BLANK, EventLog
from tracemend.logs.source import coded
from tracemend.methods.events import EMPTY, Attribute, Events, LabelPart


def label_parts(log: EventLog, trusted: EventLog | None) -> pd.DataFrame:
    """Every activity of either log, in order, with its text in each of the label's columns."""
    if not (trusted or log).activities:
        raise LogError(
            f"No event {'of the trusted log ' if trusted else ''}has a label, so there is nothing to learn from."
        )
    parts = log.parts
    if trusted:
        if trusted.parts.shape[1] != parts.shape[1]:
            raise LogError("The labels of the two logs must be made of the same number of columns.")
        parts = pd.concat([parts, trusted.parts.set_axis(parts.columns, axis=1)])
        parts = parts[~parts.index.duplicated()].sort_index()
    return parts


def events_of(log: EventLog, use: Sequence[str] | None = None, trusted: EventLog | None = None) -> Events:
    logs, parts = [trusted, log] if trusted else [log], label_parts(log, trusted)
    allowed = list(log.table.columns) if use is None else [find_column(name, log.table) for name in use]
    attributes = {}
    for name in log.attributes:
        if name in allowed and all(twins := [_twin(name, log, each) for each in logs]):
            found = _attribute(
                pd.concat([each.table[twin].iloc[each.rows] for each, twin in zip(logs, twins, strict=True)])
            )
            if found.codes.min() < found.codes.max():
                attributes[name] = found
    # An event keeps its place in the case even when the method may not read its times.
    times = [
        np.concatenate([getattr(each, side) for each in logs])
        for role, side in (("start", "start"), ("timestamp", "end"))
        if getattr(log.columns, role) in allowed and all(getattr(each.columns, role) for each in logs)
    ]
    several = log.columns.label_parts if len(log.columns.label_parts) > 1 else ()
    return Events(
        case=np.r_[trusted.case, len(trusted.case_ids) + log.case] if trusted else log.case,
        label=np.concatenate(
            [np.r_[parts.index.get_indexer(each.activities), BLANK][each.label] for each in logs]
        ).astype(np.int32),
        activities=tuple(parts.index),
        start=times[0] if times else None,
        end=times[-1] if times else None,
        attributes=attributes,
        resource=log.columns.resource if log.columns.resource in attributes else None,
        parts=tuple(_label_part(logs, at, parts[name]) for at, name in enumerate(several)),
        trusted=len(trusted or ()),
    )


def differences(log: EventLog, trusted: EventLog) -> Iterator[str]:
    """What only one of the two logs has."""
    twins = {name: _twin(name, log, trusted) for name in log.attributes}
    unshared = [name for name, twin in twins.items() if not twin]
    unshared += [name for name in trusted.attributes if name not in twins.values()]
    for role in ("start", "timestamp"):
        if len(times := [name for each in (log, trusted) if (name := getattr(each.columns, role))]) == 1:
            unshared += times
    for names, meaning in (
        (
            set(log.activities) - set(trusted.activities),
            "Activities that the trusted log lacks are taken to be new, and are never corrected",
        ),
        (set(trusted.activities) - set(log.activities), "Activities that only the trusted log has may be suggested"),
        (set(unshared), "Columns that only one of the logs has were not read"),
    ):
        if names:
            yield f"{meaning}: {', '.join(sorted(names)[:10])}{' and more' if len(names) > 10 else ''}."


def _twin(name: str, log: EventLog, other: EventLog) -> str | None:
    """What another log calls one of this log's attributes."""
    if name == log.columns.resource and other.columns.resource in other.attributes:
        return other.columns.resource
    return name if name in other.attributes else None


def _attribute(cells: pd.Series) -> Attribute:
    codes, texts = coded(cells)
    filled = np.asarray(texts != "")
    return Attribute((np.cumsum(filled) * filled).astype(np.int32)[codes], texts[filled].insert(EMPTY, ""))


def _label_part(logs: list[EventLog], at: int, of_activity: pd.Series) -> LabelPart:
    survived = np.concatenate([log.surviving_part(log.columns.label_parts[at]) for log in logs])
    codes = pd.factorize(np.r_[survived, of_activity.to_numpy(object)])[0]
    return LabelPart(np.where(survived == "", BLANK, codes[: len(survived)]), codes[len(survived) :])
