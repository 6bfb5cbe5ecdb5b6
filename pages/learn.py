import pandas as pd
import streamlit as st

from tracemend.colours import REPAIRED
from tracemend.methods import METHODS
from tracemend.repairs import Repair
from tracemend.review.inspection import before_and_after
from tracemend.settings import Settings
from tracemend.ui import charts, shell, widgets
from tracemend.ui.lessons import LESSONS, airport, hidden

work = shell.begin("Learn")
method = st.segmented_control(
    "Method", list(LESSONS), default="two-sided", required=True, label_visibility="collapsed", **widgets.kept("lesson")
)
left, right = st.columns([2, 3], gap="large")
with left:
    st.markdown(LESSONS[method].text)
    st.graphviz_chart(LESSONS[method].picture(), alt=f"How {method} works")
    with st.expander("The airport log: twelve passengers"):
        st.dataframe(airport().table, hide_index=True, alt="The airport log")

with right:
    case = st.selectbox("Passenger", airport().case_ids, width=160, **widgets.kept("passenger"))
    trace = list(airport().names[airport().case == airport().case_ids.get_loc(case)])
    chosen = st.pills("Click a step to hide it", trace, selection_mode="multi", **widgets.kept("hide", case))
    if not chosen or len(chosen) == len(trace):
        st.info("Hide one step, then a second one next to it, and watch the prediction change. Leave at least one.")
        st.stop()
    fix = METHODS[method].fixes[:1]
    log = hidden(case, chosen, whole_events=method == "tgipm")
    job = work.suggest("lesson", log, Settings(method, fix))
    if not job.finished.is_set():
        widgets.job_progress(work.pools.training, job, None, st.rerun)
    elif job.error:
        widgets.problem(job.error)
    elif (table := job.result.table.query("case == @case")).empty:
        st.info("The method sees nothing missing: other passengers do without this step too.")
    else:
        before, after = before_and_after(Repair(log, job.result), table.index[0])
        widgets.steps("Given", [step._replace(chosen=False) for step in before])
        widgets.steps("Guess", [step._replace(chosen=False) for step in after], repaired=True)
        for row in table.itertuples():
            st.caption(f"Step {row.step}")
            chances = {
                row.label: row.confidence,
                row.alternative_1: row.probability_1,
                row.alternative_2: row.probability_2,
            }
            figure = charts.bars(
                pd.Series(chances).drop("", errors="ignore"), shares=True, strong=row.label, colour=REPAIRED
            )
            widgets.chart(figure, f"The guesses for suggestion {row.Index}")
