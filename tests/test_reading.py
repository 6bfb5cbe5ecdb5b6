import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import BLANKS, HEADER, SPELLINGS, STEPS, log_of, parcel_csv, parcel_rows, traces
from tracemend import Columns, TracemendError, read_log
from tracemend.logs.files import log_bytes

CLEAN = read_log(parcel_csv().encode())


SAVED = {
    "semicolons in cp1252": parcel_csv(separator=";").encode("cp1252"),
    "tabs in utf-16": parcel_csv(separator="\t", newline="\r\n").encode("utf-16"),
    "pipes": parcel_csv(separator="|").encode(),
    "old mac lines": parcel_csv(newline="\r").encode(),
    "title and empty rows": ("Parcel export, March\n\n" + parcel_csv() + "\n,,,\n").encode("utf-8-sig"),
    "padded title": ("Exported by,the depot,,\n,,,\n" + parcel_csv()).encode(),
    "separator hint": ("sep=;\n" + parcel_csv(separator=";")).encode(),
    "other headers": parcel_csv(header=[" CASE_ID", "task name", "Completed At", "user"]).encode(),
    "gzip": gzip.compress(parcel_csv().encode()),
    **{f"mark {mark}": parcel_csv(mark=mark).encode() for mark in ("-", "NULL", "n/a", " ")},
    **{name: parcel_csv(when).encode() for name, when in SPELLINGS.items()},
}


def test_events_are_ordered_by_time_and_case_ids_stay_text():
    found = traces(CLEAN)
    assert len(found) == 30
    for case, trace in found.items():
        assert trace == ["" if step == BLANKS.get(case) else step for step in STEPS]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    log = read_log(SAVED[name])
    assert traces(log) == traces(CLEAN)
    np.testing.assert_allclose(log.start, CLEAN.start, rtol=0, atol=1e-3)
    assert log.columns.resource
    assert not log.notes


def test_date_and_time_of_day_in_two_columns():
    rows = [(case, label, f"{time:%d/%m/%Y}", f"{time:%H:%M}") for case, label, time, _ in parcel_rows()]
    log = read_log(pd.DataFrame(rows, columns=["Case", "Activity", "Date", "Time"]))
    np.testing.assert_array_equal(log.start, CLEAN.start)


def test_start_times_order_the_events_and_ties_keep_row_order():
    log = read_log(
        b"case,activity,start,end\n1,C,2026-01-01 10:00,2026-01-01 10:05\n2,X,2026-01-01 08:00,\n"
        b"1,A,2026-01-01 09:00,2026-01-01 12:00\n1,B,2026-01-01 10:00,2026-01-01 10:01\n"
    )
    assert traces(log) == {"1": ["A", "C", "B"], "2": ["X"]}
    assert list(log.end - log.start) == [10800, 300, 60, 0]


def test_a_date_of_the_whole_case_is_not_taken_for_the_start_time():
    log = read_log(b"case,activity,Start date,timestamp\n1,B,2026-01-01,2026-01-03\n1,A,2026-01-01,2026-01-02\n")
    assert traces(log) == {"1": ["A", "B"]}


def test_without_times_interleaved_cases_keep_row_order():
    assert traces(read_log(b"case,activity\n1,B\n2,X\n1,A\n2,Y")) == {"1": ["B", "A"], "2": ["X", "Y"]}


def test_each_guess_can_be_overridden():
    text = b"case,activity,time,Order,State,booked\n1,A,1,x,done,02.01.26\n2,A,2,x,open,01.01.26\n3,None,3,y,done,03.01.26\n"
    columns = Columns("order", ("Activity", "State"), "booked", time_format="%d.%m.%y", missing=())
    assert traces(read_log(text, columns)) == {"x": ["A+open", "A+done"], "y": ["None+done"]}
    assert read_log(text, Columns(timestamp="")).start is None


def test_day_and_month_are_not_guessed_when_the_order_depends_on_it():
    text = b"case,activity,date\n1,A,01/02/2026\n1,B,02/01/2026\n"
    with pytest.raises(TracemendError, match="--time-format day-first"):
        read_log(text)
    assert traces(read_log(text, Columns(time_format="day-first"))) == {"1": ["B", "A"]}
    assert traces(read_log(text, Columns(time_format="month-first"))) == {"1": ["A", "B"]}


def test_rows_that_are_not_events_are_reported_by_line():
    log = read_log(("Title\n" + parcel_csv() + ',"Two\nlines",2026-01-01,R1\nc1,Send,2026-02-30,R1\n').encode())
    assert traces(log) == traces(CLEAN)
    assert "no case id" in log.notes[0]
    assert "(line 153)" in log.notes[0]
    assert "no readable time" in log.notes[1]
    assert "(line 155)" in log.notes[1]


def test_a_dataframe_of_any_types():
    times = pd.to_datetime(["2026-01-02", "2026-01-01", "2026-01-03"]).tz_localize("Asia/Tokyo")
    log = read_log(pd.DataFrame({"case": 7, "activity": [2, 1, np.nan], "timestamp": times}, index=[5, 5, 9]))
    assert traces(log) == {"7": ["1", "2", ""]}
    assert log.start[0] == times[1].timestamp()


def test_a_global_default_is_not_a_label_and_each_trace_is_a_case():
    trace = '<trace><string key="concept:name" value="1"/><event/><event><string key="concept:name" value="A"/></event></trace>'
    log = read_log(
        f'<log><global scope="event"><string key="concept:name" value="B"/></global>{trace * 2}</log>'.encode()
    )
    assert list(traces(log).values()) == [["", "A"], ["", "A"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (",".join(HEADER).encode(), "no events"),
        (b"<log/>", "no events"),
        (b"a,b\n1,2\n", "--case"),
        (b"case,b\n1,2\n", "--activity"),
        (b"case,activity\n1,A\n1,B,C\n", "Line 3 has 3 cells"),
        (b'case,activity\n1,A\n1,"B,\n1,C\n', "line 3 and is never closed"),
        (b"case,activity,timestamp\n1,A,soon\n1,B,later\n", "'soon' on line 2"),
        (b"case,activity,date\n1,A,13/01/2026\n1,B,01/14/2026\n", "day first"),
        (b"<!DOCTYPE html>\n<html><body><br></body></html>", "HTML page"),
        (b'<?xml version="1.0"?><pnml/>', "<pnml>"),
        (b'<?xml version="1.0"?>\n<log><trace><event><string key="a', "cut short"),
        (
            b'<!DOCTYPE log [<!ENTITY e "x">]><log><trace><event><string key="a" value="&e;"/></event></trace></log>',
            "DOCTYPE",
        ),
        (gzip.compress(parcel_csv().encode())[:-20], "gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
    ],
)
def test_an_unreadable_file_gets_one_message_and_no_output(cli, content, cause):
    Path("log").write_bytes(content)
    status, _, errors = cli("repair", "log", "-o", "out.csv")
    assert status == 1
    assert cause in errors
    assert len(errors.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["log"]


@given(st.data())
def test_a_mangled_file_is_read_or_refused_but_never_crashes(data):
    xes = b'<log><trace><event><string key="concept:name" value="A"/><date key="time:timestamp" value="2026-01-01"/></event></trace></log>'
    content = bytearray(data.draw(st.sampled_from([parcel_csv().encode()[:200], xes])))
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 9))] = data.draw(
            st.sampled_from([b'"', b"\n", b",", b"\r", b"<", b"\xff", b""])
        )
    try:
        log = read_log(bytes(content))
    except TracemendError:
        return
    assert 0 < len(log) <= len(log.table)


def test_the_fingerprint_follows_content_and_reading():
    same, other = log_of("AB", "AC"), log_of("AB", "AB")
    assert read_log(same).fingerprint == read_log(same.copy()).fingerprint
    assert read_log(same).fingerprint != read_log(other).fingerprint
    assert read_log(same).fingerprint != read_log(same, Columns(missing=("C",))).fingerprint


@pytest.mark.parametrize(
    ("header", "later", "earlier", "lasts"),
    [
        ("Date,Start Time,End Time", "2024-01-14,08:00,09:00", "2024-01-13,23:00,01:00", 7200),
        (
            "Start Date,Start Time,End Date,End Time",
            "2024-01-14,08:00,2024-01-14,09:00",
            "2024-01-13,23:00,2024-01-15,23:00",
            172800,
        ),
        (
            "Start Date,Start Time,End Date,End Time",
            "2024-01-13,23:30,2024-01-13,23:45",
            "2024-01-13,23:00,2024-01-13,23:10",
            600,
        ),
        ("Date,Timestamp", "2024-01-14,08:00", "2024-01-13,23:00", 0),
        ("Start Date,Time", "2024-01-14,08:00", "2024-01-13,23:00", 0),
        ("Date,Start Time", "2024-01-14,08:00", "2024-01-13,23:00", 0),
        ("Date,Time", "2024-01-14 00:00:00,08:00", "2024-01-13 00:00:00,23:00", 0),
        ("Timestamp,Time", "2024-01-14 08:00,08:00", "2024-01-13 23:00,23:00", 0),
        ("timestamp,End Date", "2024-01-14 08:00,2024-02-01", "2024-01-13 23:00,2024-02-01", 0),
        ("date,completed", "2024-01-14 08:00,0", "2024-01-13 23:00,1", 0),
    ],
)
def test_the_events_own_time_is_found_however_the_columns_split_it(header, later, earlier, lasts):
    log = read_log(f"case,activity,{header}\n1,B,{later}\n1,A,{earlier}\n".encode())
    assert traces(log) == {"1": ["A", "B"]}
    assert (log.start[0], log.end[0] - log.start[0]) == (pd.Timestamp("2024-01-13 23:00").timestamp(), lasts)
    assert read_log(log, log.columns).columns == log.columns


def test_quotes_that_enclose_nothing_are_text():
    content = b'case\tactivity\tnote\n1\tA\t"big\n1\tB\t"Hi" he said\n1\tC\t5"\n'
    log = read_log(content)
    assert list(log.table["note"]) == ['"big', '"Hi" he said', '5"']
    assert log_bytes(log, "log.tsv") == content


def test_one_mark_for_missing_labels_is_not_split_into_letters():
    assert traces(read_log(log_of(["N", "UNKNOWN"]), Columns(missing="UNKNOWN"))) == {"c0": ["N", ""]}


@pytest.mark.parametrize(
    ("options", "blank_count"),
    [
        ([], 2),
        (["--missing", "unknown"], 3),
        (["--not-missing", "n/a"], 1),
        (["--missing", "UNKNOWN", "--not-missing", "N/A,None"], 1),
        (["--missing", ""], 0),
    ],
)
def test_missing_marks_add_to_the_defaults_and_each_can_be_disabled(cli, options, blank_count):
    log_of(["Open", "N/A", "UNKNOWN", "None"]).to_csv("log.csv", index=False)
    assert f" {blank_count} missing labels" in cli("inspect", "log.csv", *options)[1]


def test_a_contradictory_or_unknown_mark_is_refused():
    with pytest.raises(TracemendError, match="got 'nope'"):
        Columns(not_missing="Nope")
    with pytest.raises(TracemendError, match="'none' in both"):
        Columns(missing="None", not_missing="NONE")
