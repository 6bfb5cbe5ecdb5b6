"""What an inserted event looks like in the user's file."""

import csv
import io
import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import HEADER, SPELLINGS, STEPS, parcel_rows, traces
from tracemend import Masking, Repair, damage_log, read_log, repair
from tracemend.logs.files import log_bytes

LOST = {"c3": "Open", "c4": "Send", "c5": "Close"}


def parcels():
    return [row for row in parcel_rows() if row[0].startswith("c") and LOST.get(row[0]) != row[1]]


def inserted(log, name="log.csv"):
    result = repair(log, "tgipm", fix="missing-events")
    return result, read_log(log_bytes(result.log, name))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_its_time_is_spelled_like_the_others_and_keeps_it_in_place(spelling):
    text = io.StringIO()
    csv.writer(text).writerows(
        [HEADER, *([case, label, SPELLINGS[spelling](time), who] for case, label, time, who in parcels())]
    )
    _, back = inserted(read_log(text.getvalue().encode()))
    assert all(trace == STEPS for trace in traces(back).values())
    new = back.table["repair:action"] == "inserted"
    shapes = back.table["Timestamp"].map(lambda cell: re.sub(r"[a-zA-Z]+", "a", re.sub(r"\d+", "0", cell)))
    assert dict(zip(back.table["Case ID"][new], back.table["Activity"][new], strict=True)) == LOST
    assert set(shapes[new]) <= set(shapes[~new])


@pytest.mark.parametrize("day", ["{:%d/%m/%Y}", "{:%Y-%m-%d} 00:00:00"])
def test_it_gets_a_date_and_a_time_of_day_where_those_are_apart(day):
    rows = [(case, label, day.format(time), f"{time:%H:%M}") for case, label, time, _ in parcels()]
    _, back = inserted(read_log(pd.DataFrame(rows, columns=["Case", "Activity", "Date", "Time"])))
    assert all(trace == STEPS for trace in traces(back).values())


@pytest.mark.parametrize("suffix", [".csv", ".xes"])
def test_it_has_its_cases_attributes_and_no_others(orders, suffix):
    damaged = damage_log(read_log(log_bytes(orders, f"log{suffix}")), Masking(0.05, kind="drop")).log
    result, back = inserted(damaged, f"log{suffix}")
    new = back.table[back.table["repair:action"] == "inserted"]
    assert len(new) == len(result.changes) > 100
    assert (back.table.groupby(back.columns.case)[["case:amount", "case:channel"]].nunique() == 1).all(axis=None)
    assert (new[back.columns.resource] == "").all()
    assert (back.end >= back.start).all()
    assert traces(back) == traces(result.log)
    assert traces(back.as_recorded()) == traces(damaged)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.booleans())
def test_it_stays_in_its_gap_whatever_the_ties_and_the_order_of_rows(seed, timed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"case": np.arange(150) // 5, "activity": list("ABCDE") * 30})
    if timed:  # rows are shuffled, except that those at one instant keep their order
        table["timestamp"] = pd.to_datetime(np.cumsum(rng.integers(0, 2, 150)), unit="D")
        table = table.iloc[np.argsort(rng.random(150)[pd.factorize(table["timestamp"])[0]], kind="stable")]
    damaged = damage_log(table, Masking(0.12, kind="drop-runs", seed=seed)).log
    result = Repair(damaged, repair(damaged, "tgipm", fix="missing-events").suggestions, min_confidence=0)
    wanted = traces(damaged)
    for change in result.changes.iloc[::-1].itertuples():
        wanted[change.case].insert(change.step - 1, change.label)
    assert traces(read_log(log_bytes(result.log, "log.csv"))) == wanted


def test_a_case_that_was_still_running_is_not_completed():
    rows = parcels()
    cut = max(row[2] for row in rows) + timedelta(minutes=5)
    rows += [["open", step, cut - timedelta(hours=20 * (2 - at)), "R1"] for at, step in enumerate(STEPS[:3])]
    found = traces(inserted(read_log(pd.DataFrame(rows, columns=HEADER)))[1])
    assert found["open"] == STEPS[:3]
    assert found["c5"] == STEPS
