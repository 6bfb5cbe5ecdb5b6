import streamlit as st

from tracemend.logs.quality import BEYOND_REPAIR
from tracemend.ui import charts, log_forms, shell, widgets

work = shell.begin("Log")
log_forms.choose_log(work)
widgets.decisions_at_stake(work)
if work.source is None:
    st.stop()

if (log := work.log) is None:
    widgets.problem(f"{work.name}: {work.problem}")
    log_forms.edit_columns(work)
    st.dataframe(work.source.table.head(100), hide_index=True, alt="The first rows of the file")
    st.stop()

quality = work.quality
counts = {"Cases": len(log.case_ids), "Events": len(log), "Activities": len(log.activities)}
counts |= {"Variants": quality.variant_count, "Missing labels": log.blank.sum()}
widgets.figures({name: f"{count:,}" for name, count in counts.items()})
with st.container(horizontal=True, vertical_alignment="center"):
    st.text(f"{work.name}. {log.receipt()}", width="stretch")
    if st.button("Next: repair", type="primary", icon=":material/arrow_forward:"):
        st.switch_page(shell.path("repair"))
widgets.notes(log.notes)

rows, checks, activities, variants = st.tabs(
    ["Rows and columns", "Quality", "Activities", "Variants"], key="log tab", on_change="rerun"
)
with rows:
    st.dataframe(log.table.head(100), height=250, hide_index=True, alt="The first rows of the file")
    with st.expander("Change the columns or the time format", icon=":material/tune:"):
        log_forms.edit_columns(work)
with checks:
    table = quality.checks.assign(advice=quality.checks["advice"].where(quality.checks["found"] > 0, ""))
    st.dataframe(table.rename(columns=str.capitalize), hide_index=True, height="content", alt="The quality checks")
    st.caption(BEYOND_REPAIR)
    log_forms.merge_names(work)
if activities.open:
    left, right = activities.columns([3, 2], gap="large")
    with left:
        widgets.chart(charts.bars(quality.activities.set_index("activity")["events"]), "The commonest activities")
    right.dataframe(quality.activities.rename(columns=str.capitalize), hide_index=True, alt="Every activity")
if variants.open:
    variants.dataframe(quality.variants.rename(columns=str.capitalize), hide_index=True, alt="The commonest variants")
