import streamlit as st

from tracemend.review.inspection import Step
from tracemend.ui import shell, widgets

work = shell.begin("Mend your event log")
st.markdown("Tracemend fills in what your event log lost, says how sure it is, and gives you your own file back.")

with st.container(border=True, width=860):
    ends = Step("Receive order"), Step("Close order")
    widgets.steps(
        "Damaged",
        [
            ends[0],
            Step(""),
            Step("Confirm order"),
            Step("Send reminder", "corrected"),
            Step("Receive payment"),
            ends[1],
        ],
    )
    st.markdown(":material/arrow_downward:", text_alignment="center")
    mended = [
        Step("Check credit", "filled"),
        Step("Confirm order"),
        Step("Send invoice", "corrected"),
        Step("Receive payment"),
    ]
    widgets.steps("Repaired", [ends[0], *mended, ends[1]], repaired=True)

with st.container(horizontal=True):
    if st.button("Run the demo", type="primary", icon=":material/play_arrow:"):
        work.start_demo()
        st.switch_page(shell.path("models"))
    if st.button("Open my own log", icon=":material/upload:"):
        st.switch_page(shell.path("log"))
st.caption(
    "The demo hides 30% of the labels of 1,000 orders, repairs them, and shows the process model before and after."
)
widgets.decisions_at_stake(work)
