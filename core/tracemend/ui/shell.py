"""The frame around every page."""

from typing import NoReturn

import streamlit as st
from streamlit.navigation.page import Page

from tracemend.locations import ASSETS
from tracemend.logs.event_log import EventLog
from tracemend.repairs import Repair
from tracemend.ui import widgets
from tracemend.ui.run import Run
from tracemend.ui.session import remember_browser, workspace
from tracemend.ui.workspace import Workspace

PAGES = {
    "start": "home",
    "log": "table",
    "repair": "healing",
    "review": "fact_check",
    "models": "account_tree",
    "compare": "bar_chart",
    "export": "download",
    "learn": "school",
}
_ABOUT = "Tracemend mines its models with pm4py, which is licensed under the AGPL, version 3."


def path(page: str) -> str:
    return f"pages/{page}.py"


def navigation() -> Page:
    st.set_page_config("Tracemend", str(ASSETS / "icon.svg"), layout="wide", menu_items={"About": _ABOUT})
    st.logo(str(ASSETS / "logo.svg"), size="large")
    st.session_state["framed"] = True
    pages = [st.Page(path(name), title=name.title(), icon=f":material/{icon}:") for name, icon in PAGES.items()]
    return st.navigation(pages, position="top")


def begin(title: str) -> Workspace:
    """Every page starts with this, because a fresh server runs a directly linked page without app.py."""
    if "framed" not in st.session_state:
        navigation()
        st.rerun()
    if st.user.get("is_logged_in") is False:  # it is absent unless the host has set up Streamlit's login
        st.button("Log in", type="primary", on_click=st.login)
        st.stop()
    work = workspace()
    with st.container(gap=None):
        st.title(title, anchor=False)
        remember_browser()
    return work


def link(page: str, label: str) -> None:
    st.page_link(path(page), label=label, icon=":material/arrow_forward:")


def first(what: str, page: str) -> NoReturn:
    """End a page that was opened too early, saying what to do first."""
    st.info(what, icon=":material/info:")
    link(page, f"Go to {page.title()}")
    st.stop()


def need_log(work: Workspace) -> EventLog:
    if work.log is None:
        first("Open a log first.", "log")
    return work.log


def need_repair(work: Workspace) -> tuple[Run, Repair]:
    """The finished repair. Until there is one, the page shows its progress or says what to do."""
    need_log(work)
    if (run := work.run) and not run.job.finished.is_set():
        widgets.job_progress(work.pools.training, run.job, work.cancel, st.rerun)
        st.stop()
    if run and run.job.error:
        widgets.problem(run.job.error)
        if run.earlier:
            st.button("Back to the repair before", icon=":material/undo:", on_click=work.cancel)
    if not run or not run.repair:
        first("Repair the log first.", "repair")
    return run, run.repair
