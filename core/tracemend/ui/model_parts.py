"""The parts of the Models page."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from tracemend.colours import LOGS
from tracemend.jobs.pool import Job
from tracemend.models.assessment import Assessment
from tracemend.models.drawing import draw_diagram, draw_difference, draw_map
from tracemend.models.maps import commonest, map_of
from tracemend.models.traces import Traces
from tracemend.settings import BLANK_READINGS, MINERS, THRESHOLDS, Mining
from tracemend.ui import charts, widgets
from tracemend.ui.widgets import kept
from tracemend.ui.workspace import PAGE_MINING

_MOST_EDGES = 700
"""The browser lays graphs out, and would freeze for minutes on more."""
_ACTIVITIES_AT_FIRST = 25
_BADGES: dict[str, Any] = {"Clean": "blue", "Damaged": "orange", "Repaired": "green"}


def mining_form() -> Mining:
    with st.container(horizontal=True, vertical_alignment="center"):
        miner = st.segmented_control(
            "Miner",
            list(MINERS),
            default=PAGE_MINING.miner,
            required=True,
            format_func=MINERS.__getitem__,
            label_visibility="collapsed",
            **kept("miner"),
        )
        with st.popover("Settings", icon=":material/tune:"):
            numbers = {
                name: st.slider(
                    name.replace("_", " ").capitalize(),
                    0.0,
                    1.0,
                    getattr(Mining, name),
                    0.05,
                    help=f"{what.capitalize()}.",
                    **kept(name),
                )
                for name, (reader, what) in THRESHOLDS.items()
                if reader in ("", miner)
            }
            readings = dict(zip(BLANK_READINGS, ("Drop that event", "Drop its whole case"), strict=True))
            blanks = st.radio(
                "Where a label is missing", BLANK_READINGS, format_func=readings.__getitem__, **kept("blanks")
            )
    return replace(Mining(miner, blanks), **numbers)


def score_chart(ready: dict[str, Assessment]) -> None:
    if scores := {name: found.scores for name, found in ready.items() if found.scores}:
        widgets.chart(charts.model_scores(scores), "Fitness, precision and F-score of each model")


def _widest(source: str) -> int:
    """A width in pixels that keeps a small graph from being blown up to fill a wide column."""
    return 360 + 11 * source.count(" -> ")


def _picture(name: str, source: str, zoom: int) -> None:
    if source.count(" -> ") > _MOST_EDGES:
        st.info("This is too large to draw here. Leave out rare activities or paths, or download it from Export.")
        return
    # Streamlit fits a graph to its column, and has no zoom of its own.
    frame, widest = f".st-key-picture-{name} .stGraphVizChart", _widest(source) * zoom // 100
    rules = f"{frame} {{overflow:auto;display:block;height:520px}}"
    rules += f"{frame} svg {{max-width:{widest}px;width:{zoom}%;height:auto;display:block;margin:auto}}"
    with st.container(border=True, key=f"picture-{name}", gap=None):
        st.html(f"<style>{rules}</style>")
        st.graphviz_chart(source, width="stretch", alt=f"The process model: {name}")


def _zoom() -> int:
    return st.slider("Zoom", 25, 800, 100, step=25, format="%d%%", width=260, **kept("zoom"))


def side_by_side(jobs: dict[str, Job]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        notation = st.segmented_control(
            "Notation",
            ["BPMN", "Petri net"],
            default="BPMN",
            required=True,
            label_visibility="collapsed",
            **kept("notation"),
        )
        zoom = _zoom()
    for column, (name, job) in zip(st.columns(len(jobs)), jobs.items(), strict=True):
        with column:
            st.badge(name, color=_BADGES[name])
            if job.error:
                widgets.problem(job.error)
            elif (found := job.result) is None:
                st.info("Mining and scoring…", icon="spinner")
            else:
                widgets.notes(found.notes)
                if found.model:
                    _picture(
                        name,
                        draw_diagram((notation == "BPMN" and found.model.bpmn) or found.model.net, LOGS[name]),
                        zoom,
                    )


def maps(versions: dict[str, Traces], difference: bool) -> None:
    repaired = versions["Repaired"]
    with st.container(horizontal=True, gap="large"):
        count = max(len(repaired.activities), 1)
        usual = min(100, round(100 * _ACTIVITIES_AT_FIRST / count))
        activities = st.slider(
            "Activities", 1, 100, max(usual, 1), format="%d%%", width=260, **kept("map activities", count)
        )
        paths = st.slider("Paths", 0, 100, 10, format="%d%%", width=260, **kept("map paths"))
        zoom = _zoom()
    shown = commonest(repaired, activities / 100)
    drawn = {name: map_of(traces, shown, paths / 100) for name, traces in versions.items()}
    if difference:
        st.markdown(":orange[**Dashed**] paths left the map with the repair, and :green[**bold**] ones joined it.")
        _picture("difference", draw_difference(drawn["Damaged"], drawn["Repaired"]), zoom)
        return
    for column, (name, found) in zip(st.columns(len(drawn)), drawn.items(), strict=True):
        with column:
            st.badge(name, color=_BADGES[name])
            _picture(name, draw_map(found, LOGS[name]), zoom)


def all_scores(ready: dict[str, Assessment]) -> None:
    table = {}
    for name, found in ready.items():
        if scores := found.scores:
            table[name] = {title.replace("_", "-").capitalize(): str(score) for title, score in scores.named.items()}
            table[name]["Share of prefixes behind precision"] = f"{scores.precision_share:.0%}"
            table[name] |= {
                f"TGIPM {title.replace('_', ' ')}": "none" if value is None else f"{value:.3g}"
                for title, value in scores.of_tree.items()
            }
    st.dataframe(pd.DataFrame(table), height="content", alt="Every score of every model")
