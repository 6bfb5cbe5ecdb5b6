import json
from dataclasses import replace

import pandas as pd
import pytest

from helpers import cells, log_of
from tracemend import Grid, Masking, Mining, Repair, Settings, compare, damage_log, repair
from tracemend.experiments import trials
from tracemend.experiments.metrics import scores
from tracemend.samples import SAMPLES

COUNTING = Grid(("frequency",), repeats=1)


def means(result):
    return result.table.set_index(["rate", "metric"])["mean"]


def test_the_command_gives_a_tidy_table(cli):
    logs = [SAMPLES["orders"].path, SAMPLES["airport"].path]
    status, output, _ = cli(
        "compare", *logs, "--methods", "frequency", "--rates", "0.1,0.4", "--repeats", "2", "--json", "-o", "table.csv"
    )
    table = pd.DataFrame(json.loads(output)["results"])
    assert status == 0
    assert set(table["metric"]) == {
        "accuracy",
        "macro_precision",
        "macro_recall",
        "macro_f1",
        "calibration_error",
        "seconds",
    }
    assert len(table) == len(cells("table.csv")) == 2 * 2 * 6
    accuracy = table[(table["metric"] == "accuracy") & (table["log"] == str(logs[0]))]
    assert accuracy["mean"].is_monotonic_decreasing
    assert (accuracy["spread"] > 0).all()


def test_the_scores_are_those_counted_by_hand():
    damage = damage_log(log_of("AB", "AB", "CD"), Masking(1, activities=("B", "D")))
    guessed = repair(damage.log, "frequency", train_on=log_of("AB", "CD")).suggestions
    table = guessed.table.assign(label=["B", "D", "D"], confidence=[0.95, 0.95, 0.6])
    assert scores(Repair(damage.log, replace(guessed, table=table)), damage) == pytest.approx(
        {
            "accuracy": 2 / 3,
            "macro_precision": 0.75,
            "macro_recall": 0.75,
            "macro_f1": 2 / 3,
            "calibration_error": (0.9 + 0.4) / 3,
        }
    )


def test_every_method_gets_the_same_damage_and_a_failure_loses_no_other_run(airport, monkeypatch):
    seen, real = [], trials.suggest

    def suggest(log, settings, *rest, **options):
        seen.append(log.fingerprint)
        if settings.method == "lstm":
            raise MemoryError
        return real(log, settings, *rest, **options)

    monkeypatch.setattr(trials, "suggest", suggest)
    result = compare(airport, Grid(("lstm", "frequency"), repeats=2))
    assert seen[0] == seen[1] != seen[2] == seen[3]
    assert set(result.table["method"]) == {"frequency"}
    assert len(result.failures) == 2


def test_the_split_protocol_learns_from_the_earlier_cases_only():
    table = log_of(*["XYZ"] * 10, *["ABC"] * 40)
    table["timestamp"] = pd.to_datetime((table.index - 30) % 150, unit="h")
    assert means(compare(table, replace(COUNTING, protocol="split")))[0.3, "accuracy"] == 0
    assert means(compare(table, COUNTING))[0.3, "accuracy"] > 0.8


def test_a_column_that_gives_the_label_away_is_left_out_unless_kept(orders):
    table = orders.table.assign(Code=orders.table["Activity"].str[::-1], Resource=orders.table["Activity"].str.upper())
    table["Group"] = table.groupby("Case ID")["Activity"].transform(lambda labels: str(hash(tuple(labels))))
    table["Name"] = table["Activity"].replace({"Pick goods": "Pack goods"})
    log = orders.with_table(table)
    (trial,), notes = COUNTING.trials(log)
    assert set(table.columns) - set(trial.settings.use) == {"Code", "Group", "Name"}
    assert ["copy of the label" in notes[0], "variant id" in notes[1]] == [True, True]
    for grid in (replace(COUNTING, keep=("Code",)), replace(COUNTING, settings=Settings(use=("Code",)))):
        (trial,), notes = grid.trials(log)
        assert "Code" in trial.settings.use
        assert "flatters" in notes[0]


def test_lost_events_are_scored_with_their_times_and_against_the_undamaged_log(orders):
    found = means(
        compare(orders, Grid(("tgipm",), (0.05,), 1, masking=Masking(kind="drop"), mining=Mining("inductive")))
    )
    assert found[0, "false_changes"] < 0.005
    assert found[0.05, "inserted_precision"] > 0.7
    assert 0 < found[0.05, "inserted_time_error_s"] < 3600
    assert found[0.05, "clean_f_score"] > found[0.05, "damaged_f_score"]
