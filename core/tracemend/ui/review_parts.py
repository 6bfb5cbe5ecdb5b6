"""The parts of the Review page."""

import pandas as pd
import streamlit as st

from tracemend.colours import REPAIRED
from tracemend.experiments.metrics import judged, per_activity, reliability
from tracemend.repairs import Repair
from tracemend.review.inspection import NOTHING, Filter, before_and_after, evidence, matching, threshold_curve
from tracemend.settings import ACTIONS, LIKELIER_THAN_NOT, MISSING_LABELS
from tracemend.ui import charts, widgets
from tracemend.ui.run import Run

_ROWS_SHOWN = 1_000


def _usual_threshold(repair: Repair) -> float:
    return 0 if MISSING_LABELS in repair.suggestions.settings.fix else LIKELIER_THAN_NOT


def _threshold(repair: Repair) -> float:
    return _usual_threshold(repair) if repair.min_confidence is None else repair.min_confidence


def headline(run: Run, repair: Repair) -> None:
    """What was changed and how far to trust it, beside the threshold."""
    counts = repair.changes["action"].value_counts()
    values = {ACTIONS[kind].capitalize(): f"{counts.get(ACTIONS[kind], 0):,}" for kind in run.settings.fix}
    if repair.expected_accuracy is not None:
        values["Expected accuracy"] = f"{repair.expected_accuracy:.1%}"
    if run.damage and len(scored := judged(repair.changes, run.damage)):
        values["Real accuracy"] = f"{scored['right'].mean():.1%}"
    left, right = st.columns([len(values), 2], gap="large", vertical_alignment="center")
    with left:
        widgets.figures(values)
    key, total = f"threshold {id(run)}", len(repair.suggestions.table)
    usual, st.session_state[key] = _usual_threshold(repair), round(100 * _threshold(repair))

    def moved() -> None:
        # At its usual place the slider means the default, which differs between blanks and other changes.
        run.set_threshold(None if (threshold := st.session_state[key] / 100) == usual else threshold)

    rule = "At the default, every blank is filled, and other changes need 50%."
    right.slider(
        f"Confidence needed: **{len(repair.changes):,}** of {total:,} applied",
        0,
        100,
        format="%d%%",
        key=key,
        on_change=moved,
        help=rule,
    )
    widgets.notes(repair.suggestions.notes)


def _filter(run: Run, repair: Repair) -> Filter:
    actions = [ACTIONS[kind] for kind in run.settings.fix]
    kind, activity, case, confidence = st.columns(4)
    key = id(run)
    chosen = kind.multiselect("Kind", actions, placeholder="Any", **widgets.kept("kinds", key))
    activities = activity.multiselect(
        "Activity", list(repair.suggestions.parts.index), placeholder="Any", **widgets.kept("shown", key)
    )
    text = case.text_input("Case", placeholder="Any", **widgets.kept("case", key))
    low, high = confidence.slider("Confidence", 0, 100, (0, 100), format="%d%%", **widgets.kept("between", key))
    return Filter(tuple(chosen), tuple(activities), text, (low / 100, high / 100))


def suggestions(run: Run, repair: Repair) -> None:
    wanted = _filter(run, repair)
    table = matching(repair, wanted)
    if table.empty:
        st.info("No suggestion passes this filter.")
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        actions = st.container()
        shown = table.head(_ROWS_SHOWN)
        picked = _table(run, shown, f"table {id(run)} {hash(wanted)}")
        st.caption(f"Least sure first: {len(shown):,} of {len(table):,}. Tick rows to decide on several at once.")
        with actions:
            _decide(run, repair, table, shown.index[picked or [0]])
    with right:
        _detail(repair, shown.iloc[picked[-1] if picked else 0])


def _table(run: Run, shown: pd.DataFrame, key: str) -> list[int]:
    others = [
        ", ".join(f"{name} {chance:.0%}" for name, chance in zip(row[::2], row[1::2], strict=True) if chance >= 0.005)
        for row in shown.filter(regex="^(alternative|probability)_").to_numpy(object).tolist()
    ]
    shown = shown.assign(others=others, label=shown["outcome"].where(shown["outcome"] != "", shown["label"]))
    if run.damage:
        shown = shown.assign(truth=run.truth["truth"].replace("", NOTHING))
    several = ["action", "given"] if run.settings.fix != (MISSING_LABELS,) else []
    titles = {
        "case": "Case",
        "step": "Step",
        "action": "Kind",
        "given": "Was",
        "label": "Label",
        "truth": "Truth",
        "status": "Status",
        "others": "Alternatives",
    }
    order = [
        name for name in ("case", "step", *several, "label", "confidence", "status", "truth", "others") if name in shown
    ]
    confidence = st.column_config.ProgressColumn("Confidence", min_value=0, max_value=100, format="%.0f%%", width=110)
    event = st.dataframe(
        shown[order].assign(confidence=100 * shown["confidence"]),
        height=330,
        row_height=29,
        hide_index=True,
        column_config={**titles, "confidence": confidence},
        key=key,
        on_select="rerun",
        selection_mode=["multi-row", "single-cell"],
        alt="The suggestions, least sure first",
    )
    return list(event.selection.rows) or [row for row, _ in event.selection.cells]


def _decide(run: Run, repair: Repair, table: pd.DataFrame, picked: pd.Index) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scopes = {"picked": f"{len(picked):,} selected", "all": f"All {len(table):,}"}
        scope = st.segmented_control(
            "Decide on",
            list(scopes),
            default="picked",
            required=True,
            format_func=scopes.__getitem__,
            key="scope",
            label_visibility="collapsed",
        )
        rows = table if scope == "all" else table.loc[picked]
        st.button("Accept", icon=":material/check:", on_click=lambda: run.decide(rows["label"].to_dict()))
        st.button("Reject", icon=":material/close:", on_click=lambda: run.decide(dict.fromkeys(rows.index.tolist())))
        with st.popover("Relabel", icon=":material/edit:"):
            label = st.selectbox("The right activity", list(repair.suggestions.parts.index), key=f"relabel {id(run)}")
            st.button(
                "Use this label", type="primary", on_click=lambda: run.decide(dict.fromkeys(rows.index.tolist(), label))
            )
        st.button("Undo", icon=":material/undo:", on_click=run.undo, disabled=not run.history)


def _detail(repair: Repair, row: pd.Series) -> None:
    with st.container(border=True):
        st.text(
            f"Case {row['case']}, step {row['step']}: {row['label']}, {row['confidence']:.0%} sure ({row['status']})"
        )
        before, after = before_and_after(repair, row.name)
        widgets.steps("Before", before)
        widgets.steps("After", after, repaired=True)
        context, counts = evidence(repair, row.name)
        st.text(f"What other cases do {context}:" if len(counts) else f"No other case has a labelled event {context}.")
        if len(counts):
            widgets.chart(charts.bars(counts.head(5), strong=row["label"], colour=REPAIRED), "What other cases do here")


def against_truth(run: Run) -> None:
    if run.truth.empty:
        st.info("No suggestion is on a damaged event.")
        return
    table = run.truth.assign(truth=run.truth["truth"].replace("", NOTHING))
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.markdown("**Can the confidence be trusted?**")
        widgets.chart(charts.reliability(reliability(table)), "The share right at each confidence")
        st.markdown("**Accuracy per activity**, commonest first")
        recall = per_activity(table).query("events > 0").sort_values("events", ascending=False)["recall"]
        widgets.chart(charts.bars(recall, shares=True, colour=REPAIRED), "Accuracy per activity")
    with right:
        st.markdown("**What was taken for what**")
        widgets.chart(
            charts.matrix(pd.crosstab(table["truth"], table["label"]), "Truth", "Suggestion"), "The confusion matrix"
        )


def the_run(repair: Repair) -> None:
    found = repair.suggestions
    estimates = ", ".join(f"{share:.1%} {kind.replace('-', ' ')}" for kind, share in found.estimates.items())
    st.markdown(
        f"`{found.settings.method}` took {found.seconds:.1f} s on the {found.device}. Estimated damage: {estimates}."
    )
    left, right = st.columns(2, gap="large")
    if len(found.table):
        with left:
            widgets.chart(charts.threshold(threshold_curve(repair), _threshold(repair)), "What each threshold gives")
    if found.curves:
        with right:
            widgets.chart(charts.curves(found.curves), "The course of training")
    for column, (name, counts) in zip((left, right), found.matrices.items(), strict=False):
        with column:
            st.markdown(f"**{name.capitalize()}**")
            axes = ("", "") if counts.equals(counts.T) else ("Earlier", "Later")
            widgets.chart(charts.matrix(counts, *axes), f"The {name} matrix")
