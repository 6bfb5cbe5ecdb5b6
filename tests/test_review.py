"""The quality report, the evidence for a suggestion, and the stored form of decisions."""

import json
from pathlib import Path

import pytest

from helpers import log_of, traces
from tracemend import inspect_log, repair
from tracemend.review.decisions import SavedReview
from tracemend.review.inspection import evidence


def test_inspect_counts_each_kind_of_trouble(cli):
    rows = ["1,Open,1,2", "1,Open,1,2", "1,,5,4", "2,Close,8,9", "2,OPEN,6,7"]
    Path("log.csv").write_text("\n".join(["case,activity,start,end", *rows]))
    report = json.loads(cli("inspect", "log.csv", "--json")[1])
    assert [check["found"] for check in report["checks"]] == [1, 1, 1, 1, 1, 1, 0]
    assert report["alike"] == {"OPEN": "Open"}
    assert "Duplicate events (case 1, step 2)" in cli("inspect", "log.csv")[1]


def test_a_typo_is_near_its_name_but_numbered_siblings_are_not():
    common = ["Send invoice", "Admission NC", "Machine 4", "Check credit"]
    assert inspect_log(log_of(*[common] * 20, ["Send invioce", "Admission IC", "Machine 5", "check_crédit"])).alike == {
        "Send invioce": "Send invoice",
        "check_crédit": "Check credit",
    }


def test_the_evidence_counts_other_cases_in_the_same_context():
    result = repair(log_of(*["ABC"] * 3, "AXC", "AYD", "A_CABC"), "frequency")
    context, counts = evidence(result, 0)
    assert (context, counts.to_dict()) == ("after A and before C", {"B": 3, "X": 1})


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("stored/decisions-*.json")), ids=lambda path: path.name
)
def test_decisions_stored_in_each_format_version_still_open(stored):
    saved, result = SavedReview.from_json(stored.read_bytes()), repair(log_of("ABC", "ABC", "A_C", "_BC"), "frequency")
    saved.require_log(result.original, saved.repaired_log)
    assert list(traces(saved.applied_to(result).log).values())[2:] == [list("ACC"), ["", "B", "C"]]
