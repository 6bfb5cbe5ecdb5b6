"""Fills and their confidence where blanks are not distributed at random. Every log here is generated."""

import numpy as np
import pandas as pd
import pytest

from helpers import log_of, right, traces
from tracemend import Columns, Masking, damage_log, read_log, repair
from tracemend.methods import able
from tracemend.settings import REGULAR_MASKS

BLOCK_PATTERNS = ["outage", "latest", "resources", "cases"]


@pytest.fixture(scope="module")
def tickets():
    """A help desk whose staff all do every step, with rare activities, and a wait that becomes commoner over time."""
    rng, rows = np.random.default_rng(0), []
    hours = {"Assign": 0.1, "Take": 2, "Wait": 10, "Escalate": 10, "Resolve": 30, "Reopen": 30, "Close": 300}
    for case in range(900):
        trace = ["Assign", "Take"] + ["Wait", "Take"] * (rng.random() < 0.1 + case / 2000)
        trace += ["Escalate"] * (rng.random() < 0.02) + ["Resolve"] + ["Reopen", "Resolve"] * (rng.random() < 0.01)
        time = pd.Timestamp("2026-01-01") + pd.Timedelta(hours=9 * case)
        for activity in [*trace, "Close"]:
            time += pd.Timedelta(hours=hours[activity] * rng.lognormal(0, 0.7))
            rows.append((f"t{case}", activity, time.floor("s"), f"user {rng.integers(6)}"))
    return read_log(pd.DataFrame(rows, columns=["case", "activity", "timestamp", "resource"]))


def split_by_case(log, fraction=0.8):
    is_earlier = log.case < fraction * len(log.case_ids)
    return (log.with_table(log.table.loc[log.ids[mask]]) for mask in (is_earlier, ~is_earlier))


def check_fills(damage, min_accuracy, method="two-sided", tolerance=0.04, **options):
    result = repair(damage.log, method, **options)
    accuracy = right(result, damage).mean()
    assert accuracy > min_accuracy
    assert result.expected_accuracy == pytest.approx(accuracy, abs=tolerance)
    assert not any("never labelled" in note for note in result.suggestions.notes)
    return result


def get_directly_follows_pairs(log):
    return {pair for trace in traces(log).values() for pair in zip(["|", *trace], [*trace, "|"], strict=True)}


@pytest.mark.parametrize("pattern", [*BLOCK_PATTERNS, "activities"])
def test_each_pattern_is_repaired_with_a_true_expected_accuracy_and_no_new_path(tickets, pattern):
    result = check_fills(damage_log(tickets, Masking(0.15, pattern=pattern)), 0.95)
    assert get_directly_follows_pairs(result.log) <= get_directly_follows_pairs(tickets)


@pytest.mark.parametrize(("method", "min_accuracy"), [("lstm", 0.85), ("transformer", 0.85), ("frequency", 0.55)])
def test_every_method_learns_for_an_outage(tickets, method, min_accuracy):
    result = check_fills(damage_log(tickets, Masking(0.15, pattern="outage")), min_accuracy, method, tolerance=0.06)
    assert result.changes["label"].isin(["Escalate", "Reopen"]).mean() < 0.02


def test_an_outage_beside_scattered_blanks(orders):
    outage = damage_log(orders, Masking(0.1, pattern="outage"))
    result = repair(damage_log(outage.log, Masking(0.1)).log)
    is_correct = result.log.names == orders.names
    confidence = result.changes.set_index("event")["confidence"]
    for mask in (outage.log.blank, result.original.blank & ~outage.log.blank):
        assert is_correct[mask].mean() > 0.93
        assert confidence[orders.ids[mask]].mean() == pytest.approx(is_correct[mask].mean(), abs=0.04)


@pytest.mark.parametrize("has_training_log", [False, True])
def test_one_user_whose_labels_are_all_blank(tickets, has_training_log):
    training_log, log = split_by_case(tickets) if has_training_log else (None, tickets)
    check_fills(damage_log(log, Masking(1, resources=("user 2",))), 0.95, train_on=training_log)


@pytest.mark.parametrize("pattern", [*REGULAR_MASKS, "cases"])
def test_a_training_log_is_masked_in_the_pattern_of_the_log_to_repair(tickets, pattern):
    training_log, log = split_by_case(tickets)
    check_fills(damage_log(log, Masking(pattern=pattern)), 0.94, train_on=training_log)


@pytest.mark.parametrize("method", able(("missing-labels",)))
def test_an_activity_that_the_training_log_lacks_can_be_suggested(method):
    result = repair(log_of("AN_D", "A_CD", *["ANCD"] * 150), method, train_on=log_of(*["ACD"] * 150))
    assert [traces(result.log)[case] for case in ("c0", "c1")] == [list("ANCD")] * 2


def test_a_new_activity_is_suggested_and_not_corrected_when_both_kinds_are_requested():
    log = log_of("A_CD", *["ANCD"] * 60)
    result = repair(log, fix="missing-labels,wrong-labels", train_on=log_of(*["ACD", "ABCD"] * 30))
    assert traces(result.log)["c0"] == list("ANCD")
    assert "N" not in set(result.changes["given"])


def test_a_prior_shift_is_applied_where_one_of_two_alternatives_loses_its_labels():
    # B is twice as common as X among the labelled events, but in the cases that start with P, where X is commoner,
    # far more labels are blank.
    sequences = ["QBZ"] * 540 + ["QXZ"] * 30 + ["Q_Z"] * 30 + ["PBZ"] * 60 + ["PXZ"] * 270 + ["P_Z"] * 270
    order = np.random.default_rng(0).permutation(len(sequences))
    result = repair(log_of(*np.array(sequences)[order]), "frequency")
    assert set(result.changes["label"]) == {"X"}


def test_neighbouring_fills_form_a_path_that_some_case_has():
    # The likeliest first label is B and the likeliest second one is Z, but no case has B and then Z.
    sequences = ["ABXE"] * 60 + ["ABYE"] * 60 + ["ACZE"] * 90 + ["ADZE"] * 10 + ["A__E"] * 40
    result = repair(log_of(*sequences), "frequency")
    assert {"".join(trace) for trace in traces(result.log).values()} <= set(sequences)
    # Each confidence is still the label's own probability, and not that of the path.
    frequencies = {"B": 120 / 220, "C": 90 / 220, "X": 60 / 220, "Y": 60 / 220, "Z": 100 / 220}
    assert result.changes["confidence"].to_numpy() == pytest.approx(result.changes["label"].map(frequencies), abs=0.12)


@pytest.mark.parametrize("fix", ["missing-labels", "missing-labels,wrong-labels"])
def test_a_fill_is_never_a_misspelling(fix):
    # One user always mistypes the label, so that user's blanks would otherwise get the typo.
    labels = ["Pack goods"] * 120 + ["Pack godos"] * 20 + ["PACK GOODS"] * 30 + [""] * 40
    table = log_of(*(["Receive order", label, "Ship goods"] for label in labels))
    table["resource"] = np.repeat(["Ann"] * 120 + ["Bob"] * 20 + ["Cy"] * 30 + ["Ann", "Bob", "Cy", "Bob"] * 10, 3)
    fills = repair(table, fix=fix).changes.query("action == 'filled'")
    assert list(fills["label"]) == ["Pack goods"] * 40
    assert fills["confidence"].mean() > 0.9


@pytest.mark.parametrize(("common", "rare"), [("Upload file", "Unload file"), ("Amount > 500", "Amount < 500")])
def test_a_similar_name_with_another_meaning_can_be_a_fill(common, rare):
    table = log_of(*[["Open", common, "Close"]] * 200, *[["Dock", rare, "Leave"]] * 15, ["Dock", "", "Leave"])
    assert list(repair(table, "frequency").changes["label"]) == [rare]


def test_an_alternative_that_differs_in_its_first_letter_is_not_a_typo():
    table = log_of(
        *[["Report", "Lock account", "Close"]] * 170,
        *[["Report", "Block account", "Close"]] * 30,
        ["Report", "", "Close"],
    )
    result = repair(table, "frequency")
    assert result.changes["alternative_1"].item() == "Block account"
    assert result.expected_accuracy == pytest.approx(0.85, abs=0.05)


def test_a_misspelling_is_named_and_avoided_where_another_part_of_the_label_survives():
    table = log_of(*[["Open", "Approve"]] * 100, *[["Open", "Aprove"]] * 9, ["Open", ""]).assign(state="complete")
    result = repair(read_log(table, Columns(activity=("activity", "state"))), "frequency")
    assert list(result.changes["label"]) == ["Approve+complete"]
    assert result.expected_accuracy > 0.98
    assert "Aprove+complete for Approve+complete" in result.suggestions.notes[-1]


def test_a_fill_is_spelled_as_in_the_log_to_repair_and_not_as_in_the_training_log():
    log = log_of(*[["Open", "Check", "Close"]] * 3, ["Open", "", "Close"])
    result = repair(log, "frequency", train_on=log_of(*[["OPEN", "CHECK", "CLOSE"]] * 50))
    assert list(result.changes["label"]) == ["Check"]


def test_a_resource_dedicated_to_an_activity_that_is_never_labelled_gets_a_low_confidence():
    rng = np.random.default_rng(0)
    table = log_of(*(["Open", "" if is_rejected else "Approve", "Close"] for is_rejected in rng.random(300) < 0.3))
    table["resource"] = np.where(table["activity"] == "", "manager", rng.choice(list("ABCDE"), len(table)))
    result = repair(table, "frequency")
    assert result.expected_accuracy < 0.2
    assert "never labelled" in result.suggestions.notes[-1]


def test_an_activity_that_neither_log_has_gets_a_low_confidence():
    result = repair(log_of(*["AB_CD"] * 100), "frequency", train_on=log_of(*["ABCD"] * 100))
    assert result.expected_accuracy < 0.2
    assert "never labelled" in result.suggestions.notes[-1]


def test_the_blanks_of_some_resources_are_not_copied_from_other_resources_in_the_case():
    # Each machine has one activity and works in runs, so a labelled neighbour is a good guess only at random.
    rng = np.random.default_rng(0)
    sequences = [np.repeat(rng.choice(20, 5, replace=False), rng.geometric(0.3, 5)) for _ in range(200)]
    table = log_of(*([f"Step {number}" for number in sequence] for sequence in sequences))
    table["resource"] = table["activity"].str.replace("Step", "Machine")
    check_fills(damage_log(table, Masking(0.15, pattern="resources")), 0.98)


def test_a_clean_log_with_no_fixed_order_gets_under_half_a_percent_of_insertions():
    rng = np.random.default_rng(0)
    sequences = [np.repeat(rng.choice(list("ABCDEFGH"), 8), rng.geometric(0.5, 8)) for _ in range(200)]
    log = read_log(log_of(*sequences))
    result = repair(log, fix="missing-events")
    assert len(result.changes) <= 0.005 * len(log)
    assert "vary too much" in result.suggestions.notes[-1]
