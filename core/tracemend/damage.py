"""Damage a log on purpose, to see how well it can be repaired."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pandas as pd

from tracemend.damage_patterns import order_events, select_regular_mask
from tracemend.edits import label_cells, with_cells
from tracemend.errors import SettingsError
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import LogLike, read_log
from tracemend.logs.source import CASE_PREFIX, RECORD
from tracemend.logs.times import DAY_SECONDS
from tracemend.settings import (
    ACTIONS,
    CORRECTED,
    DAMAGE_KINDS,
    DAMAGE_PATTERNS,
    FILLED,
    INSERTED,
    MISSING_EVENTS,
    MISSING_LABELS,
    REGULAR_MASKS,
    WRONG_LABELS,
)

DEFAULT_RATE = 0.3
_REPAIRS = (
    {"blank": MISSING_LABELS}
    | dict.fromkeys(("wrong", "similar"), WRONG_LABELS)
    | dict.fromkeys(("drop", "drop-runs", "drop-ends"), MISSING_EVENTS)
)
_SELF_ORDERED_KINDS = {"drop-runs", "drop-ends"}
_MIXES = {
    "mix": {"blank": 0.5, "wrong": 0.25, "drop": 0.25},
    "8-1-1": {"blank": 0.8, "wrong": 0.1},
    "all-masked": {"blank": 1.0},  # the Transformer paper's names
    "all-random": {"wrong": 1.0},
}

Moment = str | date | datetime


@dataclass(frozen=True)
class Masking:
    """Which events to damage, and how."""

    rate: float | None = None
    """The share of the events that may be hit, rounded down; 0.3 when there is no `count` either."""
    count: int | None = None
    one_per_case: bool = False
    whole_row: bool = False
    """With a blank, also empty the event's other cells. Its case, its times and the `case:` columns stay."""
    activities: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    since: Moment | None = None
    until: Moment | None = None
    """With `activities`, `resources` and `since`, limits the events that may be hit. A date includes its whole day."""
    seed: int = 0
    kind: str = "blank"
    """One of `DAMAGE_KINDS`, or several with commas between them, which share the events equally."""
    pattern: str = "random"
    """One of `DAMAGE_PATTERNS`. A regular mask hits all of its steps, and takes no `rate` or `count`."""

    def __post_init__(self) -> None:
        for name in ("activities", "resources"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if self.rate is not None and self.count is not None:
            raise SettingsError("Give a rate or a count of events to damage, not both.")
        if self.rate is not None and not 0 <= self.rate <= 1:
            raise SettingsError(f"The rate is a share from 0 to 1, such as 0.3 for 30%; {self.rate:g} is not.")
        if (self.count or 0) < 0 or self.seed < 0:
            raise SettingsError("The count and the seed can't be negative.")
        if self.pattern not in DAMAGE_PATTERNS:
            raise SettingsError(f"pattern must be one of {', '.join(DAMAGE_PATTERNS)}, got {self.pattern!r}.")
        if self.is_regular and (self.rate is not None or self.count is not None):
            raise SettingsError(f"pattern {self.pattern!r} fixes which events are hit, so it takes no rate or count.")
        if self.shares.keys() & _SELF_ORDERED_KINDS and self.pattern != "random":
            raise SettingsError(
                f"kind {self.kind!r} has a pattern of its own, so pattern must be 'random', got {self.pattern!r}."
            )

    @property
    def is_regular(self) -> bool:
        return self.pattern in REGULAR_MASKS

    @property
    def nominal_rate(self) -> float:
        """`rate` or its default. For a regular mask, the fraction of a long case that it hits."""
        if self.is_regular:
            return round(float(np.mean(REGULAR_MASKS[self.pattern])), 2)
        return DEFAULT_RATE if self.rate is None else self.rate

    @property
    def shares(self) -> dict[str, float]:
        """What share of the chosen events each simple kind of damage gets."""
        shares: dict[str, float] = {}
        kinds = [kind.strip() for kind in self.kind.split(",")]
        for kind in kinds:
            if kind not in (*DAMAGE_KINDS, *_MIXES):
                raise SettingsError(f"The kind of damage is one or more of {', '.join(DAMAGE_KINDS)}, not {kind!r}.")
            for simple, share in _MIXES.get(kind, {kind: 1}).items():
                shares[simple] = shares.get(simple, 0) + share / len(kinds)
        return shares

    @property
    def fix(self) -> tuple[str, ...]:
        """The kinds of repair that this damage calls for."""
        return tuple(fix for fix in ACTIONS if fix in {_REPAIRS[kind] for kind in self.shares})


@dataclass(frozen=True, eq=False)
class Damage:
    """Methods are given arrays made from the table of `log`, and so never see the truth."""

    log: EventLog
    clean: EventLog
    truth: pd.DataFrame
    """A row for each event that was hit: its id as `event`, its `case`, its `step` in the clean case, the `action`
    that would mend it, and its real `label`."""


def damage_log(log: LogLike, masking: Masking | None = None) -> Damage:
    clean, masking = read_log(log), masking or Masking()
    rng = np.random.default_rng(masking.seed)
    label, action = clean.label.copy(), np.full(len(clean), "", object)
    for kind, hit in _choose(clean, masking, rng).items():
        action[hit] = ACTIONS[_REPAIRS[kind]]
        if _REPAIRS[kind] == WRONG_LABELS and len(hit):
            if len(clean.activities) < 2:
                raise SettingsError("A log with one activity can't have wrong labels.")
            others = (label[hit] + rng.integers(1, len(clean.activities), len(hit))) % len(clean.activities)
            label[hit] = others if kind == "wrong" else _most_similar(clean)[label[hit]]

    emptied = list(clean.columns.label_parts)
    if masking.whole_row:
        emptied += [name for name in clean.attributes if not name.startswith(CASE_PREFIX)]
    blank, wrong = clean.rows[action == FILLED], action == CORRECTED
    table = with_cells(clean.table, blank, dict.fromkeys(emptied, pd.Series("", range(len(blank)))))
    table = with_cells(table, clean.rows[wrong], label_cells(clean.parts.index[label[wrong]], clean.parts))
    record, touched = [name for name in RECORD if name in table], clean.rows[action != ""]
    table = with_cells(table, touched, dict.fromkeys(record, pd.Series("", range(len(touched)))))
    if (action == INSERTED).all():
        raise SettingsError("That would remove every event.")
    hit = np.flatnonzero(action != "")
    truth = clean.locate(hit).assign(action=pd.array(action[hit], "str"), label=pd.array(clean.names[hit], "str"))
    return Damage(clean.with_table(table.drop(clean.ids[action == INSERTED])), clean, truth)


def list_applicable_patterns(log: EventLog, kind: str) -> list[str]:
    """The patterns in which damage of this `kind` can be applied to `log`."""
    if kind in _SELF_ORDERED_KINDS:
        return ["random"]
    has_columns = dict.fromkeys(("outage", "latest"), log.start is not None) | {"resources": bool(log.columns.resource)}
    return [pattern for pattern in DAMAGE_PATTERNS if has_columns.get(pattern, True)]


def _most_similar(log: EventLog) -> np.ndarray:
    """For each activity, the other one that is most like it: in its name, and in what comes before and after it."""
    size = len(log.activities)
    follows = np.zeros((size, size))
    pair = log.followed
    np.add.at(follows, (log.label[pair], log.label[pair + 1]), 1)
    letters = pd.DataFrame([Counter(pairwise(name)) for name in map(str.casefold, log.activities)])
    likeness = np.zeros((size, size))
    for profile in (np.sqrt(np.c_[follows, follows.T]), letters.fillna(0).to_numpy(float).reshape(size, -1)):
        unit = profile / (np.linalg.norm(profile, axis=1, keepdims=True) + 1e-9)
        likeness += unit @ unit.T
    np.fill_diagonal(likeness, -1)
    return likeness.argmax(axis=1)


def _choose(log: EventLog, masking: Masking, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The events that each simple kind of damage hits."""
    free = _eligible(log, masking)
    rate = masking.nominal_rate
    if masking.is_regular:
        free &= select_regular_mask(log, masking.pattern)
    count = int(round(free.sum() * rate, 6)) if masking.count is None else masking.count
    most = len(np.unique(log.case[free])) if masking.one_per_case else int(free.sum())
    if masking.is_regular:
        count = most
    elif count > most:
        limit = " at one per case" if masking.one_per_case else ""
        raise SettingsError(f"That asks for {count:,} events, but only {most:,} can be damaged{limit}.")
    if masking.pattern != "random" and not masking.is_regular:
        # The pattern selects the events, and the kinds then share them at random.
        selected = _select_first(log, order_events(log, masking.pattern, count, free, rng), free, count, masking)
        free = np.isin(np.arange(len(log)), selected)
    chosen, shares = {}, masking.shares
    for kind, size in zip(shares, np.diff(np.round(np.cumsum([0, *shares.values()]) * count)).astype(int), strict=True):
        chosen[kind] = _select_first(log, _in_line(log, kind, rng), free, size, masking)
        free[np.isin(log.case, log.case[chosen[kind]]) if masking.one_per_case else chosen[kind]] = False
    return chosen


def _select_first(log: EventLog, order: np.ndarray, free: np.ndarray, count: int, masking: Masking) -> np.ndarray:
    """The first `count` events in `order` that are marked in `free`."""
    order = order[free[order]]
    if masking.one_per_case:
        order = order[np.sort(np.unique(log.case[order], return_index=True)[1])]
    return order[:count]


def _in_line(log: EventLog, kind: str, rng: np.random.Generator) -> np.ndarray:
    """All events, in the order in which a kind of damage takes them."""
    if kind not in _SELF_ORDERED_KINDS:
        return rng.permutation(len(log))
    at, lengths = np.arange(len(log)), np.bincount(log.case)
    from_end = np.cumsum(lengths)[log.case] - 1 - at
    if kind == "drop-runs":
        run = np.repeat(at, rng.integers(2, 5, len(log)))[: len(log)] + log.case
        return np.argsort(rng.random(run.max() + 1)[run], kind="stable")
    # Case after case loses a tail of one to four events. Only then do the tails grow, and first events go last.
    depth = from_end // rng.integers(1, 5, len(lengths))[log.case]
    return np.lexsort((from_end, rng.random(len(lengths))[log.case], depth, from_end == lengths[log.case] - 1))


def _eligible(log: EventLog, masking: Masking) -> np.ndarray:
    eligible = ~log.blank
    if masking.activities:
        eligible &= _among(log.names, masking.activities, "activity")
    if masking.resources:
        if not log.columns.resource:
            raise SettingsError("This log has no resource column: name it with --resource.")
        cells = log.table[log.columns.resource].str.strip().to_numpy()[log.rows]
        eligible &= _among(cells, masking.resources, "resource")
    if masking.since or masking.until:
        if log.start is None:
            raise SettingsError("This log has no times, so the damage can't be limited to a period.")
        if masking.since:
            eligible &= log.start >= _span(masking.since)[0]
        if masking.until:
            eligible &= log.start <= _span(masking.until)[1]
    if not eligible.any():
        raise SettingsError("No labelled event fits the chosen activities, resources and period.")
    return eligible


def _among(texts: np.ndarray, chosen: tuple[str, ...], what: str) -> np.ndarray:
    if unknown := sorted(set(chosen) - set(texts)):
        raise SettingsError(f"This log has no {what} called {unknown[0]!r}.")
    return pd.Index(texts).isin(chosen)


def _span(moment: Moment) -> tuple[float, float]:
    """The first and last instant that a date or a time covers, in UTC unless it has an offset."""
    text = str(moment).strip()
    try:
        first = pd.Timestamp(datetime.fromisoformat(text)).timestamp()
    except ValueError as error:
        raise SettingsError(f"Write {text!r} as a date such as 2026-01-31, or as '2026-01-31 14:05'.") from error
    return first, first + (0 if ":" in text else DAY_SECONDS - 1e-6)
