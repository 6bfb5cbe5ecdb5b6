"""Choosing a log, saying how to read it, and merging its activity names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from tracemend.logs.times import FORMATS
from tracemend.samples import SAMPLES
from tracemend.ui import widgets
from tracemend.ui.workspace import Workspace


def upload(label: str, key: str, take: Callable[[str, bytes], None]) -> bool:
    """Hand each uploaded file to `take` once. Tells whether one was taken just now."""
    file = st.file_uploader(label, key=key)
    if file and file.file_id != st.session_state.get(f"{key} taken"):
        with widgets.showing_problems():
            with st.spinner("Reading the file"):
                take(file.name, file.getvalue())
            st.session_state[f"{key} taken"] = file.file_id
            return True
    return False


def choose_log(work: Workspace) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        upload("Your event log: CSV, XES, XLSX or Parquet, also in gzip or zip", "log file", work.open)
    right.caption("Or open a sample")
    with right.container(horizontal=True):
        for name, sample in SAMPLES.items():
            st.button(
                sample.title, help=sample.summary, icon=":material/science:", on_click=work.open_sample, args=(name,)
            )


def edit_columns(work: Workspace) -> None:
    assert work.source
    headers, now, key = list(work.source.table.columns), work.columns, work.version

    def column(role: str, label: str) -> str:
        options = ["", *headers]
        return st.selectbox(
            label, options, options.index(getattr(now, role)), lambda name: name or "(none)", key=f"{role}{key}"
        )

    with st.form(f"columns{key}", border=False):
        left, middle, right = st.columns(3)
        with left:
            roles: dict[str, Any] = {"case": column("case", "Case")}
            activity = st.multiselect(
                "Activity", headers, now.label_parts, key=f"activity{key}", help="Several columns make one label."
            )
            roles["resource"] = column("resource", "Resource")
        with middle:
            roles["timestamp"] = column("timestamp", "Timestamp, or end time")
            roles["start"] = column("start", "Start time")
            roles["clock"] = column("clock", "Time of day, if it has its own column")
            roles["start_clock"] = column("start_clock", "The same for the start")
        with right:
            formats = list(dict.fromkeys(["", *FORMATS, now.time_format or ""]))
            guess = ", ".join(set(work.log.time_formats.values())) if work.log and not now.time_format else ""
            time_format = st.selectbox(
                "Time format",
                formats,
                formats.index(now.time_format or ""),
                lambda name: name or f"(guessed{': ' * bool(guess)}{guess})",
                key=f"format{key}",
                accept_new_options=True,
                help="Or type a pattern, such as `%d.%m.%Y %H:%M`.",
            )
            missing = st.multiselect(
                "Marks for a missing label",
                now.missing_marks,
                now.missing_marks,
                key=f"missing{key}",
                accept_new_options=True,
            )
        if st.form_submit_button("Read it this way"):
            work.read_as(
                replace(now, activity=tuple(activity), time_format=time_format or None, **roles).with_missing_marks(
                    missing
                )
            )
            st.rerun()


def merge_names(work: Workspace) -> None:
    assert work.log is not None
    alike, names = work.quality.alike, work.log.activities
    likely = next(iter(alike.values()), None)
    with st.form(f"merge{work.version}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        old = st.multiselect("Merge these activities", names, [name for name in alike if alike[name] == likely])
        new = st.selectbox("into this one", names, names.index(likely) if likely else None)
        if st.form_submit_button("Merge") and old and new:
            earlier = {name: new if into in old else into for name, into in work.merges.items()}
            work.merge(earlier | {name: new for name in old if name != new})
            st.rerun()
    if work.merges:
        st.text(
            "Merged, and marked as corrected in the file: "
            + "; ".join(f"{name} → {into}" for name, into in work.merges.items())
        )
        st.button("Undo the merges", on_click=work.merge, args=({},), icon=":material/undo:")
