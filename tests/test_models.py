import json
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import log_of
from tracemend import Masking, damage_log, model, process_map, read_log, repair
from tracemend.models import discovery
from tracemend.models.bridge import pm4py
from tracemend.models.drawing import as_typed
from tracemend.models.succession import PM4PYS_OWN, directly_follows
from tracemend.samples import SAMPLES
from tracemend.settings import MINERS

AWKWARD = ['say "hi"', "a:b, c", "<b>", "back\\slash", "审批", "&amp;", "__start__"]


def tasks(found):
    return {node.label for node in found.model.net.nodes if node.label}


@pytest.mark.parametrize("miner", MINERS)
def test_each_miner_finds_a_simple_process_whatever_its_labels(miner, tmp_path):
    table = log_of(*[AWKWARD, [*AWKWARD[:2], *AWKWARD[3:]]] * 20)
    found = model(table, miner, dependency=0.1, parallel=1)
    assert (found.scores.fitness.value, found.scores.precision.value) == (1, 1)
    for name in ("model.pnml", "model.bpmn"):
        found.write(tmp_path / name)
    for net, *marked in (
        pm4py.read_pnml(str(tmp_path / "model.pnml")),
        pm4py.convert_to_petri_net(pm4py.read_bpmn(str(tmp_path / "model.bpmn"))),
    ):
        played = pm4py.play_out(net, *marked, parameters={"noTraces": 60})
        assert {tuple(event["concept:name"] for event in trace) for trace in played} == {
            tuple(AWKWARD),
            (*AWKWARD[:2], *AWKWARD[3:]),
        }


def test_labels_are_escaped_for_graphviz():
    assert as_typed("<b>", "a\\N &lt;") == "<b>\\na\\\\N &amp;lt;"
    assert 'label="<b>"' in process_map(log_of(["<b>"]), before=log_of(["<b>"]))


def test_the_command_prints_scores_and_writes_files(cli):
    status, output, _ = cli(
        "model", SAMPLES["airport"].path, "--miner", "inductive", "--json", "-o", "model.dot", "--map", "map.dot"
    )
    summary = json.loads(output)
    assert status == 0
    assert summary["fitness"] == summary["precision"] == summary["f_score"] == 1
    assert summary["tgipm"]["fitness"] == summary["tgipm"]["precision"] == summary["tgipm"]["simplicity"] == 1
    assert all("Drop bag" in Path(name).read_text() for name in ("model.dot", "map.dot"))


def test_the_tgipm_measures_count_cases_and_the_models_traces():
    found = model(
        log_of("ABC", "ACB", "BAC", "BCA", "CAB", "CBA"), "inductive", against=log_of("ABC", "ABC", "CBA", "AB")
    )
    assert found.scores.of_tree == pytest.approx(
        {"fitness": 3 / 4, "precision": 2 / 6, "generalization": 1 - 3**-0.5, "simplicity": 1, "timed_fitness": None}
    )


def test_both_readings_of_a_blank_and_the_rare_activity_filter():
    table = log_of(*["AB"] * 9, "A_X")
    assert tasks(model(table)) == set("ABX")
    assert tasks(model(table, blanks="drop-cases")) == tasks(model(table, "inductive", rare=0.2)) == set("AB")
    assert "No case is left" in model(log_of("A_"), blanks="drop-cases").problem


def test_a_repaired_log_is_not_judged_by_its_own_guesses(orders):
    damaged = damage_log(orders).log
    repaired = repair(damaged, "frequency").log
    own, recorded = model(repaired, "inductive"), model(repaired, "inductive", against=damaged)
    assert "before its repair" in own.against
    assert own.scores == recorded.scores
    assert own.scores.precision_share < 0.5


def test_a_repair_wins_back_the_model(orders):
    damaged = damage_log(orders, Masking(0.3)).log
    clean, before, after = (
        model(log, "inductive", against=orders).scores.f_score.value for log in (orders, damaged, repair(damaged).log)
    )
    assert after - before > 0.75 * (clean - before) > 0


def test_a_miner_that_hangs_gets_an_answer(airport, monkeypatch):
    def forever(*_):
        while True:
            time.sleep(0.01)

    monkeypatch.setitem(discovery._MINERS, "split", forever)
    summary = model(airport, time_limit=0.2).summary()
    assert summary["fitness"] is None
    assert "did not finish" in summary["notes"][0]


def test_the_sliders_thin_the_map_and_the_difference_shows_what_changed():
    before, after = read_log(log_of(*["ABC"] * 5, *["A_C"] * 2, "ABXC")), log_of(*["ABC"] * 7, "ABXC")
    assert [process_map(before, 1, paths).count("->") for paths in (0, 1)] == [6, 7]
    assert "X" not in process_map(before, 0.75)
    assert [line.count("−2") for line in process_map(after, 1, 1, before).splitlines() if "dashed" in line] == [1]


def test_a_command_that_has_no_model_to_write_leaves_no_map_either(cli):
    log_of("A_").to_csv("log.csv", index=False)
    assert cli("model", "log.csv", "--blanks", "drop-cases", "-o", "model.pnml", "--map", "map.dot")[0] == 1
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


@given(st.dictionaries(st.text("ABCD", max_size=6).map(tuple), st.integers(1, 4)).map(Counter))
def test_the_inductive_miner_gets_the_counts_that_pm4py_would_give_it(variants):
    ours, theirs = directly_follows(variants), PM4PYS_OWN(variants)
    for part in ("graph", "start_activities", "end_activities"):
        assert list(getattr(ours, part).items()) == list(getattr(theirs, part).items())
