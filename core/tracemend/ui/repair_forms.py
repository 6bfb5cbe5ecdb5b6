"""The settings of damage and of a method."""

from typing import Any

import streamlit as st

from tracemend.damage import DEFAULT_RATE, Masking, damage_log, list_applicable_patterns
from tracemend.logs.columns import Columns
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import read_source
from tracemend.logs.times import as_datetimes
from tracemend.methods import METHODS, able
from tracemend.review.inspection import damaged_case
from tracemend.settings import (
    ACTIONS,
    CHOICES,
    DAMAGE_KINDS,
    DAMAGE_PATTERNS,
    MAX_WINDOW,
    MISSING_LABELS,
    REGULAR_MASKS,
    Settings,
)
from tracemend.ui import widgets
from tracemend.ui.log_forms import upload
from tracemend.ui.widgets import kept
from tracemend.ui.workspace import Workspace

_CASES_PREVIEWED = 2


def damage_kind(key: str) -> str:
    return st.selectbox(
        "Kind of damage", list(DAMAGE_KINDS), format_func=lambda kind: f"{kind}: {DAMAGE_KINDS[kind]}", **kept(key)
    )


def select_damage_pattern(log: EventLog, kind: str, key: str) -> str:
    """Offers the patterns that `log` has the columns for, and that `kind` allows."""
    patterns = list_applicable_patterns(log, kind)
    return st.selectbox(
        "Where it falls",
        patterns,
        format_func=lambda pattern: f"{pattern}: {DAMAGE_PATTERNS[pattern]}",
        disabled=len(patterns) == 1,
        **kept(key, *patterns),
    )


def masking_form(log: EventLog, key: int) -> Masking:
    kind, since, until, rate, count = damage_kind("kind"), None, None, None, None
    pattern = select_damage_pattern(log, kind, "pattern")
    if pattern not in REGULAR_MASKS:
        rate = st.slider("Share of the events", 1, 90, round(100 * DEFAULT_RATE), format="%d%%", **kept("rate")) / 100
    with st.expander("More damage settings"):
        if pattern not in REGULAR_MASKS:
            count = st.number_input(
                "A number of events, in place of the share", 1, len(log), None, **kept("count", key)
            )
        whole_row = st.checkbox("Blanks lose the resource and the other fields too", **kept("whole_row"))
        one_per_case = st.checkbox("At most one event in a case", **kept("one_per_case"))
        activities = st.multiselect("Only these activities", log.activities, **kept("activities", key))
        resources = []
        if log.columns.resource:
            found = sorted({name.strip() for name in log.table[log.columns.resource].unique()} - {""})
            resources = st.multiselect("Only these resources", found, **kept("resources", key))
        if log.start is not None and st.checkbox("Only in a period", **kept("in_period")):
            first, last = (time.date() for time in as_datetimes(log.start[[log.start.argmin(), log.start.argmax()]]))
            since = st.date_input("From", first, first, last, **kept("since", key))
            until = st.date_input("To", last, first, last, **kept("until", key))
        seed = st.number_input("Seed of the damage", 0, **kept("damage_seed"))
    return Masking(
        None if count else rate,
        count,
        one_per_case,
        whole_row,
        tuple(activities),
        tuple(resources),
        since,
        until,
        seed,
        kind,
        pattern,
    )


def preview(log: EventLog, masking: Masking) -> None:
    with widgets.showing_problems():
        damage = damage_log(log, masking)
        st.caption(f"{len(damage.truth):,} events are damaged, for example:")
        for case in damage.truth["case"].unique()[:_CASES_PREVIEWED]:
            widgets.steps(case, damaged_case(damage, case))


def fix_form(log: EventLog, key: int) -> tuple[str, ...]:
    meanings = [
        f"Fill the {log.blank.sum():,} missing labels",
        "Correct labels that look wrong",
        "Insert events that were never recorded",
    ]
    boxes = {
        kind: st.checkbox(text, kind == MISSING_LABELS and bool(log.blank.any()), **kept(kind, key))
        for kind, text in zip(ACTIONS, meanings, strict=True)
    }
    return tuple(kind for kind, ticked in boxes.items() if ticked)


def settings_form(work: Workspace, log: EventLog, fix: tuple[str, ...], unfair: list[str]) -> Settings:
    """`unfair` are the columns to hide unless the user keeps them."""
    methods = able(fix)
    method = st.radio(
        "Method",
        methods,
        captions=[METHODS[name].summary for name in methods],
        label_visibility="collapsed",
        **kept("method", *fix),
    )
    own: dict[str, Any] = {}
    with st.expander("Settings"):
        for name in METHODS[method].options:
            if name in CHOICES:
                own[name] = st.selectbox(name.capitalize(), CHOICES[name], **kept(name))
            else:
                own[name] = st.slider("Labels to either side", 1, MAX_WINDOW, Settings.window, **kept(name))
        extra = [name for name in dict.fromkeys((log.columns.start, log.columns.timestamp, *log.attributes)) if name]
        hidden = st.multiselect(
            "Columns that the method may not read", extra, unfair, **kept("hidden", work.version, bool(unfair))
        )
        seed = st.number_input("Seed", 0, **kept("seed"))
        _trusted_log(work)
    use = tuple(name for name in extra if name not in hidden) if hidden else None
    return Settings(method, fix, seed, use, **own)


def _trusted_log(work: Workspace) -> None:
    def take(name: str, data: bytes) -> None:
        source = read_source(data)
        columns = Columns() if work.columns == work.guessed else work.columns.as_far_as_in(source.table)
        work.trusted = name, EventLog.of(source, columns)

    upload("Learn from a trusted log, and not from this one", "trusted file", take)
    if work.trusted:
        st.text(f"Learning from {work.trusted[0]}: {work.trusted[1].describe()}.")
        st.button("Learn from this log after all", on_click=setattr, args=(work, "trusted", None))
