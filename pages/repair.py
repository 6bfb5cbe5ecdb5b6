import streamlit as st

from tracemend.ui import repair_forms, shell, widgets

work = shell.begin("Repair")
log = shell.need_log(work)
if (run := work.run) and not run.job.finished.is_set():
    widgets.job_progress(work.pools.training, run.job, work.cancel, lambda: st.switch_page(shell.path("review")))
    st.stop()

left, right = st.columns(2, gap="large")
with left:
    modes = ["Repair it as it is", "Damage it first"]
    mode = st.segmented_control(
        "What to repair", modes, default=modes[not log.blank.any()], required=True, **widgets.kept("mode", work.version)
    )
    masking = None
    if mode == modes[0]:
        fix = repair_forms.fix_form(log, work.version)
    else:
        masking = repair_forms.masking_form(log, work.version)
        fix = masking.fix
        repair_forms.preview(log, masking)
with right:
    if not fix:
        st.info("Tick what to repair, or damage the log first to try a method out.")
        st.stop()
    unfair = work.quality.giveaways if masking else {}
    settings = repair_forms.settings_form(work, log, fix, list(unfair))
    widgets.notes(
        f"The column {name} is {what}, so it is left out. Settings can keep it." for name, what in unfair.items()
    )
    if st.button("Repair", type="primary", icon=":material/healing:", width="stretch"):
        with widgets.showing_problems():
            work.start(settings, masking)
            if work.run and work.run.job.finished.is_set():
                st.switch_page(shell.path("review"))
            st.rerun()
    widgets.decisions_at_stake(work)
