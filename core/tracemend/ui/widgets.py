"""Small pieces that several pages use. Anything from a log goes through `st.text`, a table or `escape`."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from tracemend.colours import DAMAGED, NEUTRAL, REPAIRED
from tracemend.errors import TracemendError
from tracemend.jobs.pool import Job, Pool
from tracemend.review.inspection import Step
from tracemend.settings import INSERTED
from tracemend.ui import charts
from tracemend.ui.session import KEPT
from tracemend.ui.workspace import Workspace

_STEPS_SHOWN = 14


def kept(*name: object) -> dict[str, Any]:
    """The arguments with which a widget keeps its value on other pages and after a refresh."""
    return {"key": KEPT + ":".join(map(str, name)), "persist_state": "session"}


def problem(message: object) -> None:
    with st.container(border=True, gap="xsmall"):
        st.badge("That didn't work", icon=":material/error:", color="red")
        st.text(str(message))


@contextmanager
def showing_problems() -> Iterator[None]:
    try:
        yield
    except TracemendError as error:
        problem(error)


def notes(messages: Iterable[str]) -> None:
    if lines := list(messages):
        with st.container(border=True, gap="xsmall"):
            st.badge("Good to know", icon=":material/info:", color="orange")
            for line in lines:
                st.text(line)


def decisions_at_stake(work: Workspace) -> None:
    if work.run and work.run.repair and work.run.repair.decisions:
        st.caption("Another log or another repair ends your review. Export can save your decisions first.")


def figures(values: dict[str, str]) -> None:
    for column, (label, value) in zip(st.columns(len(values)), values.items(), strict=True):
        column.metric(label, value, border=True)


def chart(figure: go.Figure, alt: str, key: str | None = None) -> None:
    st.plotly_chart(figure, config={"displayModeBar": False}, alt=alt, key=key or alt)


def steps(title: str, trace: Sequence[Step], repaired: bool = False) -> None:
    """A case as a row of steps. Changed ones have the colour of damage or of repair, and a heavier outline."""
    centre = next((at for at, step in enumerate(trace) if step.chosen), None)
    centre = next((at for at, step in enumerate(trace) if step.change), 0) if centre is None else centre
    first = max(0, min(centre - _STEPS_SHOWN // 2, len(trace) - _STEPS_SHOWN))
    chips = ["…"] * (first > 0)
    for step in trace[first : first + _STEPS_SHOWN]:
        marked = step.change or not step.label
        colour = NEUTRAL if not marked else REPAIRED if repaired and step.label else DAMAGED
        border = f"{2 if marked else 1}px {'solid' if step.label else 'dashed'} {colour}"
        style = f"padding:1px 8px;border-radius:6px;background:{colour}22;border:{border};"
        style += f"font-weight:700;outline:2px solid {colour};outline-offset:1px;" * step.chosen
        style += "text-decoration:line-through;" * (step.change == INSERTED and not repaired)
        chips.append(
            f'<span style="{style}">{"+ " * (step.change == INSERTED and repaired)}{escape(step.label) or "?"}</span>'
        )
    chips += ["…"] * (first + _STEPS_SHOWN < len(trace))
    heading = f'<span style="min-width:3.4rem;font-weight:600">{escape(title)}</span>'
    row = "display:flex;flex-wrap:wrap;gap:6px;align-items:center;font-size:.87rem"
    st.html(f'<div style="{row}">{heading}{"".join(chips)}</div>')


def _pause(pool: Pool) -> float:
    """The seconds between two looks at a job. With a whole class waiting, looking must not crowd out the work."""
    return min(max(0.1 * pool.waiting, 0.3), 4)


def job_progress(pool: Pool, job: Job, cancel: Callable[[], None] | None, finished: Callable[[], None]) -> None:
    """A job's progress, kept up to date without running the rest of the page."""
    st.fragment(_progress, run_every=_pause(pool))(pool, job, cancel, finished)


def _progress(pool: Pool, job: Job, cancel: Callable[[], None] | None, finished: Callable[[], None]) -> None:
    if job.finished.is_set():
        finished()
    progress, facts = job.progress, []
    if place := pool.place(job):
        facts.append(f"place {place} in the queue")
    if progress.device:
        facts.append(f"on the {progress.device}")
    if len(losses := list(job.losses)) > 2 and losses[0][0] < progress.share < 1:
        # The pace is taken from the first step on, since compiling says nothing of the rest.
        pace = (time.monotonic() - losses[0][2]) / (progress.share - losses[0][0])
        facts.append(f"about {max(pace * (1 - progress.share), 1):.0f} s left")
    st.progress(min(progress.share, 1.0), " · ".join([f"**{progress.stage}**", *facts]))
    if cancel:
        if st.button("Cancel", icon=":material/close:"):
            cancel()
            st.rerun()
        st.caption("You can leave this page: the work goes on.")
        if losses:
            searching = progress.stage == "Searching"
            points = {share: 1 - loss if searching else loss for share, loss, _ in losses}
            chart(charts.live_curve(points, "Timed fitness" if searching else "Loss"), "The progress of training")


def rerun_when_one_ends(pool: Pool, jobs: Sequence[Job]) -> None:
    @st.fragment(run_every=_pause(pool))
    def look() -> None:
        if any(job.finished.is_set() for job in jobs):
            st.rerun()

    look()
