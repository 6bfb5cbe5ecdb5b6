import streamlit as st

from tracemend.ui import export_parts, shell

work = shell.begin("Export")
shell.need_log(work)
if work.run is None:
    export_parts.load_decisions(work)
run, repair = shell.need_repair(work)

st.markdown(f"**{repair.describe()}**")
left, right = st.columns(2, gap="large")
with left:
    export_parts.log_files(work, repair)
    export_parts.model_files(work, run, repair)
with right, st.container(border=True):
    export_parts.save_decisions(work, repair)
    export_parts.load_decisions(work)
st.markdown("**The same run from the command line**")
st.code(work.commands(), "bash", wrap_lines=True)
