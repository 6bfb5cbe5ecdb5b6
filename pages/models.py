import streamlit as st

from tracemend.ui import model_parts, shell, widgets

work = shell.begin("Models")
run, _ = shell.need_repair(work)
left, right = st.columns(2, gap="large")
with left:
    work.mining = model_parts.mining_form()
    st.caption(
        f"All are scored against {run.reference.name}. **Fitness** is how well a model replays that log, and "
        "**precision** how little else it allows."
    )
jobs = work.models()
pending = [job for job in jobs.values() if not job.finished.is_set()]
ready = {name: job.result for name, job in jobs.items() if job.result}
with right:
    model_parts.score_chart(ready)

models, maps, difference, scores = st.tabs(
    ["Side by side", "Directly-follows maps", "What the repair changed", "All scores"],
    key="models tab",
    on_change="rerun",
)
if models.open:
    with models:
        model_parts.side_by_side(jobs)
elif scores.open:
    with scores:
        model_parts.all_scores(ready)
else:
    with maps if maps.open else difference:
        model_parts.maps(run.versions, difference=not maps.open)
if pending:
    widgets.rerun_when_one_ends(work.pools.models, pending)
