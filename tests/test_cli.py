import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import cells
from tracemend.samples import SAMPLES

ORDERS, AIRPORT = SAMPLES["orders"].path, SAMPLES["airport"].path


def test_damage_then_repair(cli):
    assert cli("damage", ORDERS, "-o", "damaged.csv", "--rate", "0.2", "--truth", "truth.csv")[0] == 0
    status, output, _ = cli("repair", "damaged.csv", "-o", "repaired.csv", "--json")
    summary, truth, repaired = json.loads(output), cells("truth.csv"), cells("repaired.csv")
    accuracy = (repaired["Activity"][truth["event"].astype(int)].array == truth["label"].array).mean()
    assert status == 0
    assert summary["filled"] == len(truth) == (repaired["repair:action"] == "filled").sum()
    assert accuracy > 0.95
    assert summary["expected_accuracy"] == pytest.approx(accuracy, abs=0.02)


def test_a_threshold_leaves_the_unsure_blanks_empty(cli):
    cli("damage", ORDERS, "-o", "damaged.xes.gz")
    _, output, _ = cli("repair", "damaged.xes.gz", "-o", "out.csv", "--method", "frequency", "--min-confidence", "0.9")
    repaired = cells("out.csv")
    filled = repaired["repair:action"] == "filled"
    assert repaired["repair:confidence"][filled].astype(float).min() >= 0.9
    assert (repaired["concept:name"] == "").any()
    assert f"Filled {filled.sum():,} labels" in output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.csv", "-o", "out.csv"], "Can't open absent.csv"),
        (["log.csv", "-o", "./log.csv"], "overwrite"),
        (["log.csv", "-o", "nowhere/out.csv"], "no folder"),
        (["log.csv", "-o", "out.pdf"], "end the name in"),
        (["log.csv", "-o", "out.csv", "--use", "Colour"], "no column called 'Colour'"),
        (["log.csv", "-o", "out.csv", "--min-confidence", "80"], "from 0 to 1"),
        (["log.csv", "-o", "out.csv", "--case", "Activity", "--activity", "Activity"], "two roles"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_lost(cli, words, cause):
    Path("log.csv").write_bytes(AIRPORT.read_bytes())
    status, _, errors = cli("repair", *words)
    assert status == 1
    assert cause in errors
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"log.csv": AIRPORT.read_bytes()}


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from tracemend.cli.options import parser; parser().format_help()", "numpy"),
        ("import tracemend.ui.shell, tracemend.ui.repair_forms", "tensorflow"),
        (f"import tracemend as t; t.repair(t.damage_log({str(AIRPORT)!r}).log, 'frequency')", "tensorflow"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, heavy):
    subprocess.run([sys.executable, "-c", f"{code}; import sys; assert {heavy!r} not in sys.modules"], check=True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_that_is_not_unicode_gets_escapes(tmp_path, encoding):
    (tmp_path / "log.csv").write_text("case,activity\n1,Open\n1,受付\n", encoding="utf-8")
    command = [sys.executable, "-c", "from tracemend.cli import main; main()", "inspect", "log.csv"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert rb"Open \u2192 \u53d7\u4ed8" in output


def test_options_apply_to_a_second_log_as_far_as_it_has_their_columns(cli):
    Path("mine.csv").write_text("id,what\n1,A\n1,B\n2,A\n2,b\n")
    Path("theirs.csv").write_text("case,activity\n1,A\n1,b\n")
    _, output, _ = cli(
        "model", "mine.csv", "--case", "id", "--activity", "what", "--merge", "b,B", "--against", "theirs.csv", "--json"
    )
    assert json.loads(output)["fitness"] == 1
