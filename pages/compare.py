import streamlit as st

from tracemend.damage import Masking
from tracemend.experiments.trials import Grid
from tracemend.methods import able
from tracemend.settings import PROTOCOLS
from tracemend.ui import charts, repair_forms, shell, widgets
from tracemend.ui.widgets import kept

work = shell.begin("Compare")
log = shell.need_log(work)
pending = [job for _, job in work.trials if not job.finished.is_set()]

form, results = st.columns([1, 2], gap="large")
with form:
    kind = repair_forms.damage_kind("compare kind")
    masking = Masking(kind=kind, pattern=repair_forms.select_damage_pattern(log, kind, "compare pattern"))
    choices = able(masking.fix)
    methods = st.pills(
        "Methods",
        choices,
        selection_mode="multi",
        default=[choices[0], *choices[1:][-1:]],
        **kept("methods", *masking.fix),
    )
    rates = st.pills(
        "Shares damaged",
        [10, 20, 30, 40, 50],
        selection_mode="multi",
        default=[30],
        format_func="{}%".format,
        disabled=masking.is_regular,
        **kept("rates"),
    )
    repeats = st.slider("Repeats", 1, 10, 2, **kept("repeats"))
    with st.expander("Protocol"):
        meanings = [
            "Learn from the damaged log, and repair it.",
            "Learn from the first 80% of the cases, and repair the rest.",
        ]
        protocol = st.radio("Protocol", PROTOCOLS, captions=meanings, label_visibility="collapsed", **kept("protocol"))
        keep = st.multiselect(
            "Keep these, though they give the label away", list(work.quality.giveaways), **kept("keep", work.version)
        )
    if pending:
        st.button("Stop", icon=":material/close:", on_click=work.stop_comparing, width="stretch")
    elif st.button(
        "Compare",
        type="primary",
        icon=":material/bar_chart:",
        disabled=not (methods and (rates or masking.is_regular)),
        width="stretch",
    ):
        with widgets.showing_problems():
            work.compare(
                Grid(
                    tuple(methods), tuple(rate / 100 for rate in sorted(rates)), repeats, protocol, tuple(keep), masking
                )
            )
            st.rerun()

with results:
    if not work.trials:
        st.info("Every method gets the same damaged copies of your log. Pick some, and press Compare.")
        st.stop()
    done, comparison = len(work.trials) - len(pending), work.comparison
    st.progress(done / len(work.trials), f"{done} of {len(work.trials)} runs done")
    if len(table := comparison.table):
        metrics = [name for name in table["metric"].unique() if name != "seconds"]
        usual = next((at for at, name in enumerate(metrics) if name.endswith(("accuracy", "_f1"))), 0)
        metric = st.selectbox("Measure", metrics, usual, lambda name: name.replace("_", " ").capitalize(), width=260)
        for column, name in zip(st.columns(2), (metric, "seconds"), strict=True):
            with column:
                widgets.chart(
                    charts.comparison(table, name), f"{name} of each method", key=f"chart {name == 'seconds'}"
                )
        with st.expander("The table"):
            st.dataframe(table.drop(columns="log"), hide_index=True, alt="Mean and spread of every measure")
    widgets.notes([*comparison.notes, *comparison.failures])
if pending:
    widgets.rerun_when_one_ends(work.pools.training, pending)
