"""The contract that every method keeps."""

import numpy as np
import pytest

from helpers import log_of, right, traces
from tracemend import Masking, damage_log, repair
from tracemend.errors import Cancelled, SettingsError
from tracemend.experiments.metrics import scores
from tracemend.methods import METHODS, able

every_method = pytest.mark.parametrize("method", METHODS)
every_filler = pytest.mark.parametrize("method", able(("missing-labels",)))
DAMAGE = {"missing-labels": "blank", "wrong-labels": "wrong", "missing-events": "drop"}


def first_cases(log, first, last):
    return log.with_table(log.table.loc[log.ids[(first <= log.case) & (log.case < last)]])


def attempt(log, method, **settings):
    """Have a method mend a tenth of the log, damaged in the first way that it can mend."""
    fix = METHODS[method].fixes[0]
    damage = damage_log(log, Masking(0.1, kind=DAMAGE[fix]))
    return repair(damage.log, method, fix=fix, **settings), damage


@every_filler
def test_blanks_are_filled_well_and_the_expected_accuracy_holds(orders, method):
    damage, seen = damage_log(orders), []
    result = repair(damage.log, method, report=seen.append)
    table = result.suggestions.table
    assert sorted(table["event"]) == sorted(damage.truth["event"])
    assert right(result, damage).mean() > 0.7
    assert result.expected_accuracy == pytest.approx(right(result, damage).mean(), abs=0.02)
    chances = table[["confidence", "probability_1", "probability_2", "probability_3"]].to_numpy()
    assert (np.diff(chances[:, 1:]) <= 0).all()
    assert (chances[:, 0] >= chances[:, 1]).mean() > 0.95  # a less likely label is chosen only to fit its case's path
    assert (chances.sum(axis=1) <= 1 + 1e-5).all()
    assert (table["label"] != table["alternative_1"]).all()
    assert (seen[0].share, seen[-1].share) == (0, 1)
    assert result.summary()["device"].startswith(("CPU", "GPU"))


@every_method
def test_the_same_seed_gives_the_same_result(airport, method):
    first, second = (attempt(airport, method, seed=3, device="cpu")[0].suggestions.table for _ in range(2))
    assert len(first)
    assert first.equals(second)


@every_method
def test_it_stops_when_told_to(orders, method):
    def report(progress):
        if 0.08 < progress.share < 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        attempt(orders, method, report=report)


@every_method
@pytest.mark.parametrize("sequences", [["A_"], ["AB" * 300 + "_B", "A", "_", "A" + "_" * 9]], ids=["tiny", "uneven"])
def test_odd_logs_get_every_repair_that_the_method_has(method, sequences):
    result = repair(log_of(*sequences), method, fix=METHODS[method].fixes)
    assert result.log.blank.any() == (method == "tgipm")
    assert result.suggestions.table["confidence"].between(0, 1).all()


@every_filler
def test_a_log_with_nothing_missing_comes_back_as_it_is(airport, method):
    result = repair(airport, method)
    assert traces(result.log) == traces(airport)
    assert result.expected_accuracy is None


@pytest.mark.parametrize("method", ["two-sided", "frequency"])
def test_guesses_for_an_activity_that_is_never_labelled_are_not_confident(orders, method):
    result = repair(damage_log(orders, Masking(1, activities=("Pack goods",))).log, method)
    assert result.changes["confidence"].quantile(0.95) < 0.5
    assert "never labelled" in result.suggestions.notes[-1]


@pytest.mark.parametrize(
    ("method", "kind", "least"),
    [
        ("two-sided", "wrong", 0.95),
        ("two-sided", "similar", 0.85),
        ("two-sided", "drop", 0.75),
        ("transformer", "wrong", 0.7),
        ("tgipm", "drop", 0.5),
    ],
)
def test_unmarked_damage_is_found(orders, method, kind, least):
    masking = Masking(0.1, kind=kind)
    damage = damage_log(orders, masking)
    result = repair(damage.log, method, fix=masking.fix)
    action = "inserted" if kind == "drop" else "corrected"
    assert set(result.changes["action"]) == {action}
    assert result.changes["confidence"].min() >= 0.5
    assert scores(result, damage)[f"{action}_f1"] > least
    assert result.suggestions.estimates[masking.fix[0]] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("method", ["two-sided", "tgipm"])
def test_a_clean_log_gets_next_to_no_changes(orders, method):
    assert len(repair(orders, method, fix=METHODS[method].fixes).changes) <= 0.005 * len(orders)


@every_method
def test_a_trusted_log_is_learned_from_and_the_differences_are_told(orders, method):
    trusted = first_cases(orders, 0, 300).table.drop(columns="case:channel").rename(columns={"Resource": "User"})
    later = first_cases(orders, 900, 930)
    later = later.with_table(
        later.table.assign(
            Activity=later.table["Activity"].mask(later.table.index.isin(later.ids[4:6]), "Decline order")
        )
    )
    result, damage = attempt(later, method, train_on=trusted)
    found = scores(result, damage)
    assert found.get("accuracy", found.get("inserted_f1")) > 0.55
    assert [
        note.rpartition(": ")[2] for note in result.suggestions.notes if "Decline" in note or "channel" in note
    ] == [
        "Decline order.",
        "case:channel.",
    ]


def test_a_trusted_log_names_what_this_log_never_does():
    result = repair(log_of("A_C", "A_C"), "frequency", train_on=log_of(*["ABC"] * 5))
    assert traces(result.log) == {"c0": list("ABC"), "c1": list("ABC")}


def test_a_repair_that_a_method_cannot_do_names_those_that_can(airport):
    with pytest.raises(SettingsError, match="Methods that can: two-sided, tgipm"):
        repair(airport, "lstm", fix="missing-events")
