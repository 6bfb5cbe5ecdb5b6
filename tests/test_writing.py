import csv
import gzip
import io
import os
from pathlib import Path

import numpy as np
import pm4py
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from helpers import BLANKS, cells, log_of, parcel_csv, traces
from tracemend import Columns, TracemendError, merge_activities, read_log, repair, write_log
from tracemend.logs.files import log_bytes

RECORD = ["repair:action", "repair:original", "repair:confidence"]
TEXT = st.text('ab é中,;"\n\r\t=<&0', max_size=6)
XES = b"""<?xml version="1.0" encoding="UTF-8"?>
<!-- a licence -->
<log xes.version="1.0" xmlns="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="__INVALID__"/></global>
<list key="systems"><values><string key="name" value="ERP"/></values></list>
<trace><string key="concept:name" value="007"/><int key="size" value="3"><string key="unit" value="kg"/></int>
<event><string key="concept:name" value="A"/><date key="time:timestamp" value="2026-01-01T10:00:00.000+09:00"/></event>
<event><string key="concept:name" value="B &amp; C"/><date key="time:timestamp" value="2026-01-01T11:00:00.000+09:00"/></event>
</trace>
<trace><string key="concept:name" value="empty"/></trace>
<trace><string key="concept:name" value="NA"/>
<event><string key="concept:name" value="A"/><date key="time:timestamp" value="2026-01-02T10:00:00.000-08:00"/></event>
<event><float key="cost" value="1.50"><id key="by" value="x"/></float><date key="time:timestamp" value="2026-01-02T11:00:00.000-08:00"/></event>
</trace>
<string key="after" value="the traces"/>
</log>"""


@given(
    st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=8), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"])
)
def test_reading_then_writing_changes_no_cell(extra, separator, newline):
    rows = [["case", "activity", "note", "note"], *(["1", "A", *pair] for pair in extra)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline, quoting=csv.QUOTE_ALL).writerows(rows)
    written = log_bytes(read_log(text.getvalue().encode()), "log.csv").decode()
    assert list(csv.reader(io.StringIO(written, newline=""), delimiter=separator)) == rows


@given(st.lists(TEXT, min_size=1, max_size=8))
def test_any_text_survives_xes(notes):
    log = read_log(log_of("A" * len(notes)).assign(note=notes))
    back = read_log(log_bytes(log, "log.xes")).table
    assert list(back.get("note", [""] * len(notes))) == notes


@given(st.lists(st.text("ABC_", min_size=1, max_size=6), max_size=6), st.floats(0, 1))
def test_a_repair_changes_only_what_it_marks(sequences, threshold):
    table = log_of("AB", *sequences).sample(frac=1, random_state=0).reset_index(drop=True)
    repaired = cells(io.BytesIO(log_bytes(repair(table, "frequency", min_confidence=threshold).log, "log.csv")))
    marked = repaired["repair:action"] == "filled"
    assert list(repaired.columns) == [*table.columns, *RECORD]
    assert repaired["case"].equals(table["case"])
    assert list(repaired["activity"] != table["activity"]) == list(marked)
    assert set(table["activity"][marked]) | set(repaired["repair:original"][marked]) <= {"_"}
    assert (repaired["repair:confidence"][marked].astype(float) >= threshold - 1e-4).all()
    assert (repaired[RECORD][~marked] == "").all(axis=None)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_repaired_file_is_the_users_own(cli, encoding):
    before = "Parcels\r\n\r\n" + parcel_csv("{:%d.%m.%Y %H:%M}".format, ";", newline="\r\n") + ";Send;;R1\r\n"
    Path("in.csv").write_bytes(before.encode(encoding))
    assert cli("repair", "in.csv", "-o", "out.csv", "--method", "frequency")[0] == 0
    old, new = before.split("\r\n"), Path("out.csv").read_bytes().decode(encoding).split("\r\n")
    assert new[:3] == [*old[:2], ";".join([old[2], *RECORD])]
    changed = {}
    for was, now in zip(old[3:-1], new[3:-1], strict=True):
        if now != was + ";;;":
            case, label, *rest = now.split(";")
            assert [case, "", *rest[:4]] == [*was.split(";"), "filled", ""]
            changed[case] = label
    assert changed == BLANKS


def test_xes_keeps_all_that_was_not_repaired(tmp_path):
    repair(read_log(XES), "frequency").write(tmp_path / "out.xes.gz")
    written = gzip.decompress((tmp_path / "out.xes.gz").read_bytes())

    def outline(document):
        return [
            (node.tag, dict(node.attrib), len(list(node.iterancestors()))) for node in etree.fromstring(document).iter()
        ]

    before, after = outline(XES), outline(written)
    start = next(at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    assert after[:start] + after[start + 3 :] == before
    added = {attributes["key"]: attributes["value"] for _, attributes, _ in after[start : start + 3]}
    assert 0 < float(added.pop("repair:confidence")) <= 1
    assert added == {"concept:name": "B & C", "repair:action": "filled"}
    assert b"<!-- a licence -->" in written


def test_pm4py_takes_the_result_as_a_dataframe_and_as_xes(tmp_path):
    result = repair(read_log(parcel_csv().encode()), "frequency")
    result.write(tmp_path / "out.xes")
    for frame in (result.to_dataframe(), pm4py.read_xes(str(tmp_path / "out.xes"))):
        assert pm4py.get_variants(frame) == {tuple(traces(result.log)["007"]): 30}
    np.testing.assert_array_equal(read_log(tmp_path / "out.xes").start, result.log.start)


def test_pm4py_takes_a_log_without_times():
    assert pm4py.get_variants(repair(log_of("CBA", "CBA", "C_A"), "frequency").to_dataframe()) == {("C", "B", "A"): 3}


def test_each_part_of_a_label_gets_its_own_and_a_surviving_part_narrows_the_guess():
    rows = ["1,A,start", "1,B,done"] * 9 + ["2,C,done", "3,A,start", "3,,", "4,A,start", "4,C,", "5,Z,"]
    log = read_log("\n".join(["case,activity,state", *rows]).encode(), Columns(activity=("activity", "state")))
    result = repair(log, "frequency")
    assert result.log.table.iloc[[-4, -2, -1], 1:5].to_numpy().tolist() == [
        ["B", "done", "filled", ""],
        ["C", "done", "filled", "C+"],
        ["Z", "", "", ""],
    ]
    assert "1 blanks stay empty" in result.suggestions.notes[0]


def test_repairing_again_keeps_the_first_record():
    once = repair(log_of("ABC", "ABC", "A_C"), "frequency").log.table
    once.loc[0, "activity"] = ""
    twice = repair(once, "frequency").log.table
    assert list(twice.columns) == list(once.columns)
    assert list(twice.index[twice["repair:action"] == "filled"]) == [0, 7]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("precious")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TracemendError, match="No space left"):
        write_log(read_log(log_of("AB")), tmp_path / "out.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "precious"}


@pytest.mark.parametrize("name", ["log.csv", "log.xes"])
def test_a_guess_stays_a_guess_in_any_format_and_after_a_merge(name):
    repaired = read_log(log_bytes(repair(log_of("ABC", "ABC", "A_C"), "frequency").log, name))
    assert traces(repaired.as_recorded())["c2"] == ["A", "", "C"]
    assert traces(merge_activities(repaired, {"B": "X"}).as_recorded()) == {
        "c0": list("AXC"),
        "c1": list("AXC"),
        "c2": ["A", "", "C"],
    }


def test_a_dataframes_numbers_come_back_as_numbers():
    table = log_of("ABC", "A_C").assign(cost=[1.5, 2, 3, 4, np.nan, 6])
    assert repair(table, "frequency").to_dataframe()["cost"].equals(table["cost"])
