import streamlit as st

from tracemend.ui import review_parts, shell

work = shell.begin("Review")
run, repair = shell.need_repair(work)
review_parts.headline(run, repair)

titles = ["Suggestions", *(["Against the truth"] if run.damage else []), "About this run"]
tabs = dict(zip(titles, st.tabs(titles, key=f"review tab {len(titles)}", on_change="rerun"), strict=True))
for title, tab in tabs.items():
    if tab.open:
        with tab:
            if title == "Against the truth":
                review_parts.against_truth(run)
            elif title == "About this run":
                review_parts.the_run(repair)
            elif repair.suggestions.table.empty:
                st.success("The method found nothing to change.")
            else:
                review_parts.suggestions(run, repair)

with st.container(horizontal=True):
    shell.link("export", "Download the repaired log")
    shell.link("models", "See the process models")
