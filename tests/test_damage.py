import pytest

from helpers import log_of, traces
from tracemend import Masking, TracemendError, damage_log


def test_a_share_of_labels_is_removed_and_nothing_else_changes(orders):
    damage = damage_log(orders, Masking(rate=0.3))
    hit = damage.log.table["Activity"] == ""
    assert hit.sum() == len(damage.truth) == int(0.3 * len(orders))
    restored = damage.log.table.copy()
    restored.loc[damage.truth["event"], "Activity"] = damage.truth["label"].array
    assert restored.equals(orders.table)


def test_the_seed_decides(orders):
    first, again, other = (damage_log(orders, Masking(count=50, seed=seed)).truth for seed in (1, 1, 2))
    assert len(first) == 50
    assert first.equals(again)
    assert not first.equals(other)


def test_one_per_case(orders):
    assert damage_log(orders, Masking(count=900, one_per_case=True)).truth["case"].nunique() == 900


def test_a_whole_row_keeps_its_case_and_times(orders):
    damage = damage_log(orders, Masking(whole_row=True))
    emptied = (damage.log.table.loc[damage.truth["event"]] == "").all()
    assert list(emptied.index[emptied]) == ["Activity", "Resource"]


def test_damage_can_be_concentrated(orders):
    masking = Masking(1, activities=("Send invoice",), resources=("Finance 1",), since="2026-04-01", until="2026-04-30")
    table = orders.table
    wanted = (table["Activity"] == "Send invoice") & (table["Resource"] == "Finance 1")
    wanted &= table["Start time"].str.startswith("2026-04")
    assert sorted(damage_log(orders, masking).truth["event"]) == list(table.index[wanted])


def test_what_goes_to_a_worker_holds_no_truth(orders):
    sent = damage_log(orders, Masking(1, activities=("Send invoice",))).log.detached()
    assert "Send invoice" not in {*sent.activities, *sent.table["Activity"], *sent.source.table["Activity"]}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "smudge"}, "not 'smudge'"),
        ({"rate": 30}, "0 to 1"),
        ({"rate": 0.1, "count": 1}, "not both"),
        ({"count": 3, "one_per_case": True}, "only 2"),
        ({"activities": ("Z",)}, "no activity called 'Z'"),
        ({"resources": ("R",)}, "no resource column"),
        ({"since": "2026-01-01"}, "no times"),
    ],
)
def test_impossible_damage_is_refused(settings, cause):
    with pytest.raises(TracemendError, match=cause):
        damage_log(log_of("AB", "AB"), Masking(**settings))


@pytest.mark.parametrize(
    ("kind", "actions"),
    [
        ("wrong", {"corrected": 1000}),
        ("similar", {"corrected": 1000}),
        ("drop", {"inserted": 1000}),
        ("mix", {"filled": 500, "corrected": 250, "inserted": 250}),
        ("8-1-1", {"filled": 800, "corrected": 100}),
        ("all-masked", {"filled": 1000}),
        ("similar,drop-runs", {"corrected": 500, "inserted": 500}),
    ],
)
def test_the_truth_tells_exactly_what_each_kind_did(orders, kind, actions):
    damage = damage_log(orders, Masking(count=1000, kind=kind))
    now = damage.log.table["Activity"].reindex(orders.table.index)
    seen = now.map(lambda label: "filled" if label == "" else "corrected").mask(now.isna(), "inserted")
    assert seen[now != orders.table["Activity"]].to_dict() == dict(
        zip(damage.truth["event"], damage.truth["action"], strict=True)
    )
    assert damage.truth["action"].value_counts().to_dict() == actions


def test_a_similar_activity_is_one_like_it(orders):
    damage = damage_log(orders, Masking(1, activities=("Ship by courier",), kind="similar"))
    assert set(damage.log.table["Activity"][damage.truth["event"]]) == {"Ship by freight"}


def test_events_are_removed_in_runs_or_from_the_ends(orders):
    runs, scattered = (damage_log(orders, Masking(0.1, kind=kind)).truth for kind in ("drop-runs", "drop"))
    assert (runs["event"].diff() == 1).mean() > 0.5 > (scattered["event"].diff() == 1).mean()
    whole, cut = traces(orders), traces(damage_log(orders, Masking(0.1, kind="drop-ends")).log)
    assert all(cut[case] == trace[: len(cut[case])] for case, trace in whole.items())
