"""The parts of the Export page. Each file is made only when its button is pressed."""

import io
from collections.abc import Callable
from functools import partial

import streamlit as st

from tracemend.logs.files import log_bytes, obstacle, own_suffix
from tracemend.logs.xlsx_format import write_xlsx
from tracemend.models.export import SUFFIXES, model_bytes
from tracemend.repairs import Repair
from tracemend.review.inspection import change_list
from tracemend.review.report import html_report
from tracemend.ui import shell, widgets
from tracemend.ui.log_forms import upload
from tracemend.ui.run import Run
from tracemend.ui.workspace import DECISIONS_FILE, Workspace


def _download(
    label: str, make: Callable[[], bytes | str], name: str, main: bool = False, disabled: bool = False
) -> None:
    kind = "primary" if main else "secondary"
    st.download_button(label, make, name, type=kind, icon=":material/download:", on_click="ignore", disabled=disabled)  # type: ignore[arg-type]


def log_files(work: Workspace, repair: Repair) -> None:
    def changes() -> bytes:
        write_xlsx(change_list(repair), stream := io.BytesIO())
        return stream.getvalue()

    with st.container(border=True):
        st.markdown("**The repaired log**: your own file, with three columns added")
        own = own_suffix(repair.original)
        obstacles = {
            suffix: obstacle(repair.original, suffix) for suffix in dict.fromkeys((own, ".csv", ".xes", ".xlsx"))
        }
        with st.container(horizontal=True):
            for suffix, reason in obstacles.items():
                name = f"{work.stem}-repaired{suffix}"
                _download(
                    suffix[1:].upper(),
                    partial(lambda name: log_bytes(repair.log, name), name),
                    name,
                    suffix == own,
                    bool(reason),
                )
            _download("List of changes", changes, f"{work.stem}-changes.xlsx")
        widgets.notes(filter(None, obstacles.values()))


def model_files(work: Workspace, run: Run, repair: Repair) -> None:
    jobs, commands = work.models(), work.commands()
    pending = [job for job in jobs.values() if not job.finished.is_set()]
    with st.container(border=True):
        st.markdown(f"**The {work.mining.title}'s models**, and a report with everything")
        with st.container(horizontal=True):
            log = st.selectbox("Model", list(jobs), len(jobs) - 1, label_visibility="collapsed", width=130)
            model = jobs[log].result and jobs[log].result.model
            for suffix in SUFFIXES:
                name = f"{work.stem}-{log.lower()}{suffix}"
                _download(suffix[1:].upper(), partial(model_bytes, model, name), name, disabled=not model)
        models = {name: job.result for name, job in jobs.items() if job.result}
        report = partial(html_report, work.name, repair, run.damage, models, commands)
        _download("HTML report", report, f"{work.stem}-report.html", disabled=bool(pending))
        if pending:
            st.caption("The models are being mined.")
            widgets.rerun_when_one_ends(work.pools.models, pending)
        elif not model:
            widgets.problem(jobs[log].error or jobs[log].result.problem)


def save_decisions(work: Workspace, repair: Repair) -> None:
    st.markdown(f"**Your decisions** ({len(repair.decisions):,}), with the settings behind them")
    _download("Save the decisions", lambda: work.saved_review().to_json(), DECISIONS_FILE)


def load_decisions(work: Workspace) -> None:
    if upload("Go on with decisions saved for this log", "decisions file", lambda _, data: work.resume(data)):
        st.switch_page(shell.path("review"))
