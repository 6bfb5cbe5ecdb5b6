"""Workbooks, Parquet and archives; the limits; and odd logs."""

import gzip
import io
import subprocess
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pm4py
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import BLANKS, HEADER, log_of, parcel_csv, parcel_rows, traces
from tracemend import Masking, TracemendError, damage_log, inspect_log, model, read_log, repair
from tracemend.logs import limits
from tracemend.logs.files import log_bytes

CLEAN = read_log(parcel_csv().encode())


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Events")
    for row in [
        ["Parcels"],
        [],
        HEADER,
        *([7 if case == "7" else case, label or None, *rest] for case, label, *rest in parcel_rows()),
    ]:
        sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet():
    table = pd.DataFrame(parcel_rows(), columns=HEADER).replace("", None)
    table = table.assign(
        Timestamp=table["Timestamp"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        Activity=table["Activity"].astype("category"),
    )
    return table.assign(weight=np.arange(150) / 3, tags=[[at] for at in range(150)]).to_parquet()


FILES = {
    "xlsx": workbook(),
    "parquet": parquet(),
    "zip": zipped({"export/log.csv": parcel_csv(), "__MACOSX/._log.csv": b"\0", "readme.md": "Parcels"}),
    "zipped gzip": zipped({"log.xes.gz": log_bytes(CLEAN, "log.xes.gz")}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_repair(name):
    result = repair(read_log(FILES[name]), "frequency")
    np.testing.assert_array_equal(result.original.start, CLEAN.start)
    assert dict(zip(result.changes["case"], result.changes["label"], strict=True)) == BLANKS
    for suffix in (".xlsx", ".parquet", ".tsv"):
        assert traces(read_log(log_bytes(result.log, f"log{suffix}"))) == traces(result.log)


def test_parquet_keeps_its_types_also_in_an_inserted_row():
    damaged = damage_log(read_log(FILES["parquet"]), Masking(count=3, kind="drop")).log
    written = pq.read_table(io.BytesIO(log_bytes(repair(damaged, "tgipm", fix="missing-events").log, "log.parquet")))
    before = pq.read_table(io.BytesIO(FILES["parquet"]))
    assert "inserted" in written["repair:action"].to_pylist()
    assert written["Timestamp"].null_count == 0
    assert all(written[name].type == before[name].type for name in ("Timestamp", "weight", "tags"))


def test_an_event_inserted_in_xes_has_the_attributes_that_the_log_declares(tmp_path):
    declared = b'<global scope="event"><string key="org:resource" value="UNKNOWN"/></global><trace'
    lossy = damage_log(repair(CLEAN, "frequency").log, Masking(count=3, kind="drop")).log
    repair(read_log(log_bytes(lossy, "log.xes").replace(b"<trace", declared, 1)), "tgipm", fix="missing-events").write(
        tmp_path / "out.xes"
    )
    frame = pm4py.read_xes(str(tmp_path / "out.xes"))
    assert list(frame["org:resource"][frame["repair:action"] == "inserted"]) == [""] * 3


@given(st.sampled_from(list(FILES)), st.data())
def test_a_mangled_binary_file_is_read_or_refused_but_never_crashes(name, data):
    content = bytearray(FILES[name])
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + data.draw(st.sampled_from([1, 4, 10**6]))] = data.draw(st.binary(max_size=4))
    try:
        log = read_log(bytes(content))
    except TracemendError:
        return
    assert len(log)


def test_a_zip_of_several_logs_names_them():
    with pytest.raises(TracemendError, match=r"'a\.csv', 'b\.csv'"):
        read_log(zipped({"a.csv": "x", "b.csv": "y"}))


def test_a_workbooks_entities_are_not_expanded():
    book = zipfile.ZipFile(io.BytesIO(FILES["xlsx"]))
    files = {name: book.read(name) for name in book.namelist()}
    sheet = files["xl/worksheets/sheet2.xml"].replace(
        b"</sheetData>", b'<row r="999"><c r="A999" t="str"><v>&e;</v></c></row></sheetData>'
    )
    files["xl/worksheets/sheet2.xml"] = b'<!DOCTYPE a [<!ENTITY e "x">]>' + sheet
    with pytest.raises(TracemendError, match=r"(?i)damaged.*entity"):
        read_log(zipped(files))


def workbook(rows, **more):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, cell in more.items():
        book.active[place] = cell
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_every_kind_of_cell_in_a_workbook_keeps_its_text():
    cells = {
        "#REF!": "#REF!",
        7.0: "7",
        0.5: "0.5",
        True: "True",
        datetime(2026, 1, 2): "2026-01-02 00:00:00",
    }
    log = read_log(workbook([[], ["case", "activity", "note"], *([1, "A", cell] for cell in cells)], F1="A wide title"))
    assert list(log.table.columns) == ["case", "activity", "note"]
    assert list(log.table["note"]) == list(cells.values())


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused_without_filling_the_memory():
    with pytest.raises(TracemendError, match=r"too large.*limit"):
        read_log(workbook([["case", "activity"], [1, "A"]], XFD1048576="x"))


@pytest.mark.parametrize("what", limits.LIMITS)
@pytest.mark.parametrize("name", FILES)
def test_every_format_keeps_every_limit(monkeypatch, what, name):
    monkeypatch.setitem(limits.LIMITS, what, 3)
    with pytest.raises(TracemendError, match=f"limit of 3 {what}"):
        read_log(FILES[name])


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: gzip.compress(b"a" * 2**24) * 200, "bytes, unpacked"),
        (lambda: b"case,activity\n" + b"1,A\n" * 10_000_001, "rows"),
        (lambda: b"case,activity" + b",x" * 30_000 + b"\n1,A\n" * 100_000, "columns"),
        (lambda: b"<log><trace><event>" + b'<list key="a">' * 100_000, "levels of XML nesting"),
        (
            lambda: pd.DataFrame({"case": 1, "activity": pd.Categorical(["a" * 100_000]).repeat(100_000)}).to_parquet(),
            "bytes, unpacked",
        ),
    ],
)
def test_a_log_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, content, limit):
    (tmp_path / "log").write_bytes(content())
    caps = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**31,) * 2); r.setrlimit(r.RLIMIT_CPU, (30, 30))"
    code = f"{caps}; from tracemend.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "inspect", Path(tmp_path, "log")], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "past the limit of" in done.stderr
    assert limit in done.stderr


def odd_logs():
    rng = np.random.default_rng(0)
    yield "one case", log_of("ABC" * 10 + "A_C"), 1
    yield "one activity", log_of("AA_", "_A"), 1
    yield "cases of one event", log_of(*"AAAAAAAB__"), 1
    yield "a case of 20,000 events", log_of("ABCD" * 4_999 + "AB_D"), 1
    yield "90% blank", log_of(*("".join(np.where(rng.random(4) < 0.9, "_", list("ABCD"))) for _ in range(300))), 0.9
    yield "a column of unique ids", log_of(*["ABC"] * 99, "A_C").assign(id=[f"e{at}" for at in range(300)]), 1


@pytest.mark.parametrize(("table", "least"), [pytest.param(*rest, id=name) for name, *rest in odd_logs()])
def test_an_odd_log_is_inspected_repaired_and_modelled(table, least):
    result = repair(table)
    cycle = (
        table["activity"].replace("_", None).groupby(table.groupby("case").cumcount() % (3 if len(table) == 33 else 4))
    )
    usual = cycle.transform(lambda labels: labels.mode().iloc[0] if labels.notna().any() else "A")
    assert (result.log.table["activity"] == usual)[table["activity"] == "_"].mean() >= least
    assert inspect_log(table).checks["found"][0] == len(result.changes)
    assert model(result.log, "inductive").scores.fitness.value > 0.9


def test_a_thousand_activities():
    table = log_of(*([f"a{first + step}" for step in range(5)] for first in list(range(0, 1000, 5)) * 3))
    damage = damage_log(table, Masking(count=20))
    assert (repair(damage.log).log.table["activity"] == table["activity"]).sum() >= len(table) - 4
