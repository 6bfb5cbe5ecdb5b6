"""The settings and results that are particular to the published methods."""

import runpy

import numpy as np
import pandas as pd
import pytest

from helpers import log_of, right, traces
from tracemend import damage_log, read_log, repair
from tracemend.locations import ASSETS


@pytest.fixture(scope="module")
def one_sided():
    """The middle label of X·Y follows from the one before it, and not from the one after."""
    rng = np.random.default_rng(0)
    sequences = [start + str(rng.choice(list("YZ"))) for start in rng.choice(["AB", "CD"], 300)]
    return log_of(
        *(labels[0] + "_" + labels[2] if at < 60 else labels for at, labels in enumerate(sequences))
    ), sequences[:60]


@pytest.mark.parametrize(("variant", "knows"), [("prefix-only", True), ("suffix-only", False)])
def test_an_lstm_variant_reads_only_its_side(one_sided, variant, knows):
    table, sequences = one_sided
    result = repair(table, "lstm", variant=variant, window=1)
    accuracy = np.mean(result.changes["label"].to_numpy() == [labels[1] for labels in sequences])
    assert (accuracy > 0.9) == knows


@pytest.mark.parametrize("method", ["lstm", "transformer"])
def test_the_paper_preset_trains_by_epochs_and_stops_early(airport, method):
    damage = damage_log(airport)
    result = repair(damage.log, method, preset="paper")
    loss, validation = (result.suggestions.curves[name] for name in ("loss", "validation loss"))
    assert len(loss) == min(100, np.argmin(validation) + 11)
    assert np.mean(loss[-5:]) < loss[0]
    assert right(result, damage).mean() > 0.3


@pytest.mark.parametrize("strategy", ["8-1-1", "all-random"])
def test_the_transformer_learns_under_each_strategy(one_sided, strategy):
    table, sequences = one_sided
    assert list(repair(table, "transformer", strategy=strategy).changes["label"]) == [labels[1] for labels in sequences]


def hospital(seed, incomplete):
    header, *rows = runpy.run_path(str(ASSETS / "generate.py"))["hospital"](seed, incomplete)
    return read_log(pd.DataFrame(rows, columns=header))


@pytest.mark.parametrize("scenario", ["integrated", "sequential"])
def test_tgipm_restores_the_paper_shaped_log_and_leaves_complete_cases_alone(scenario):
    lost = restored = 0
    for seed in range(10):
        whole, damaged = traces(hospital(seed, 0)), hospital(seed, 10)
        before, after = (
            traces(damaged),
            traces(repair(damaged, "tgipm", fix="missing-events", seed=seed, scenario=scenario).log),
        )
        for case, trace in whole.items():
            assert before[case] != trace or after[case] == trace
            lost += len(trace) - len(before[case])
            common = np.zeros((len(trace) + 1, len(after[case]) + 1), int)
            for i, j in np.ndindex(len(trace), len(after[case])):
                common[i + 1, j + 1] = (
                    common[i, j] + 1 if trace[i] == after[case][j] else max(common[i, j + 1], common[i + 1, j])
                )
            restored += common[-1, -1] - len(before[case])
    print(f"restored {restored} of {lost}")
    assert restored >= 0.9 * lost


def test_tgipm_gives_its_curve_and_matrices():
    found = repair(hospital(0, 10), "tgipm", fix="missing-events").suggestions
    assert len(found.curves["timed fitness"]) == 50
    assert found.curves["timed fitness"][-1] >= found.curves["timed fitness"][0]
    assert found.matrices["succession"].loc["Register patient", "Triage"] >= 40
    assert found.matrices["concurrency"].loc["X-ray", "Blood test"] >= 40
    assert found.matrices["concurrency"].loc["Triage"].sum() == 0


@pytest.mark.parametrize(("scenario", "overlaps"), [("integrated", True), ("sequential", False)])
def test_only_the_integrated_scenario_lets_a_recovered_event_overlap(scenario, overlaps):
    table = hospital(0, 0).table
    lost = (table["Case ID"] == "V05") & (table["Activity"] == "Blood test")
    case = repair(table[~lost], "tgipm", fix="missing-events", scenario=scenario).log.table.query("`Case ID` == 'V05'")
    times = case.set_index("Activity")
    assert (
        times["End time"]["Blood test"] > times["Start time"]["X-ray"]
        and times["End time"]["X-ray"] > times["Start time"]["Blood test"]
    ) == overlaps
