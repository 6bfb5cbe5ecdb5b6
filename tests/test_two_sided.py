import numpy as np
import pandas as pd
import pytest

from helpers import log_of, right, traces
from tracemend import Masking, damage_log, repair
from tracemend.experiments.metrics import scores


def test_the_fifteen_events_of_the_lstm_papers_example():
    ordinary = ["Arrive", "Check in", "Security", "Board", "Take off"]
    priority = ["Arrive", "Priority check in", "Priority security", "Priority board", "Take off"]
    table = log_of(ordinary, priority, ["Arrive", "-", "Security", "-", "Take off"])
    table["resource"] = [f"R{number}" for number in (1, 2, 3, 4, 5, 6, 5, 7, 4, 8, 9, 2, 10, 4, 11)]
    assert traces(repair(table).log)["c2"] == ordinary


def test_it_makes_far_fewer_errors_than_counting(orders):
    damage = damage_log(orders)
    ours, counting = (1 - right(repair(damage.log, method), damage).mean() for method in ("two-sided", "frequency"))
    assert ours < counting / 4


def test_rows_that_lost_their_fields_are_not_guessed_overconfidently(orders):
    damage = damage_log(orders, Masking(whole_row=True))
    result = repair(damage.log)
    assert right(result, damage).mean() > 0.9
    assert result.expected_accuracy == pytest.approx(right(result, damage).mean(), abs=0.02)


@pytest.fixture(scope="module")
def coin_flips():
    """Labels that nothing predicts but the column `hint`."""
    rng = np.random.default_rng(0)
    labels = rng.choice(list("AB"), 3000)
    times = pd.to_datetime(np.cumsum(rng.integers(0, 3, 3000)), unit="h")
    columns = {
        "case": np.arange(3000) // 10,
        "activity": labels,
        "timestamp": times,
        "resource": rng.integers(9, size=3000),
    }
    return damage_log(pd.DataFrame(columns | {"hint": np.char.lower(labels)}))


def test_no_label_leaks_into_its_own_score(coin_flips):
    # A leak would make held-out labels look predictable, and so the blanks' confidence high.
    assert repair(coin_flips.log, use=["timestamp", "resource"]).expected_accuracy < 0.57


def test_every_column_is_read_by_default(coin_flips):
    assert right(repair(coin_flips.log), coin_flips).mean() > 0.99


def test_blanks_concentrated_in_a_known_activity_are_recognised(orders):
    damage = damage_log(orders, Masking(0.8, activities=("Check credit", "Pack goods")))
    result = repair(damage.log)
    assert right(result, damage).mean() > 0.97
    assert result.expected_accuracy > 0.7


def test_all_three_kinds_of_damage_at_once(orders):
    masking = Masking(0.2, kind="mix")
    damage = damage_log(orders, masking)
    found = scores(repair(damage.log, fix=masking.fix), damage)
    assert found["accuracy"] > 0.97
    assert found["corrected_f1"] > 0.9
    assert found["inserted_f1"] > 0.7


def test_a_trusted_log_shows_wrong_labels_and_lost_events(orders):
    trusted, later = (
        orders.with_table(orders.table.loc[orders.ids[part]]) for part in (orders.case < 800, orders.case >= 800)
    )
    masking = Masking(0.1, kind="wrong,drop")
    damage = damage_log(later, masking)
    found = scores(repair(damage.log, fix=masking.fix, train_on=trusted), damage)
    assert found["corrected_f1"] > 0.85
    assert found["inserted_f1"] > 0.65


def test_one_wrong_label_in_a_regular_log_is_listed():
    table = repair(log_of(*["ABCD"] * 39, "ADCD"), fix="wrong-labels").suggestions.table
    assert table[["case", "step", "label"]].to_numpy().tolist() == [["c39", 2, "B"]]


def test_a_log_too_small_to_judge_is_left_alone():
    result = repair(log_of("A", "B"), fix="wrong-labels, missing-events")
    assert result.suggestions.table.empty
    assert "fewer than 30" in result.suggestions.notes[0]
