"""Which events each pattern of damage hits."""

import json

import numpy as np
import pandas as pd
import pytest

from helpers import log_of, traces
from tracemend import Masking, TracemendError, damage_log
from tracemend.samples import SAMPLES

RATE_PATTERNS = ["random", "outage", "latest", "resources", "cases", "activities"]


def get_blank_mask(log, pattern, seed=0):
    return damage_log(log, Masking(0.2, pattern=pattern, seed=seed)).log.blank


@pytest.mark.parametrize("pattern", RATE_PATTERNS)
def test_a_pattern_hits_the_requested_count_and_follows_its_seed(orders, pattern):
    first, repeated, other = (get_blank_mask(orders, pattern, seed) for seed in (1, 1, 2))
    assert first.sum() == int(0.2 * len(orders))
    assert (first == repeated).all()
    assert (first == other).all() == (pattern == "latest")


@pytest.mark.parametrize("pattern", ["outage", "latest"])
def test_a_period_has_no_labelled_event_inside_it(orders, pattern):
    mask = get_blank_mask(orders, pattern)
    first, last = orders.start[mask].min(), orders.start[mask].max()
    assert mask[(orders.start > first) & (orders.start < last)].all()
    assert first > orders.start.min()
    assert (last == orders.start.max()) == (pattern == "latest")


def test_cases_are_hit_whole(orders):
    fractions = pd.Series(get_blank_mask(orders, "cases")).groupby(orders.case).mean()
    assert fractions.between(0, 1, "neither").sum() <= 1


def test_some_resources_lose_the_later_half_of_their_work(orders):
    events = pd.DataFrame({"start": orders.start, "is_blank": get_blank_mask(orders, "resources")})
    by_resource = events.groupby(orders.table["Resource"].to_numpy()[orders.rows])
    assert all(own.sort_values(["start", "is_blank"])["is_blank"].is_monotonic_increasing for _, own in by_resource)
    fractions = by_resource["is_blank"].mean()
    assert fractions.max() == pytest.approx(0.5, abs=0.02)
    assert (fractions == 0).mean() > 0.3


def test_some_activities_are_hit_far_more_often(orders):
    fractions = pd.Series(get_blank_mask(orders, "activities")).groupby(orders.label).mean()
    assert fractions.quantile(0.85) > 5 * fractions.median() > 0


@pytest.mark.parametrize(("pattern", "expected"), [("odd", "_B_D_"), ("even", "A_C_E"), ("two-of-three", "A__D_")])
def test_a_regular_mask_restarts_in_each_case(pattern, expected):
    damaged = damage_log(log_of("ABCDE", "ABCDE"), Masking(pattern=pattern)).log
    assert ["".join(label or "_" for label in trace) for trace in traces(damaged).values()] == [expected] * 2


def test_a_regular_mask_can_be_limited_to_one_event_per_case():
    truth = damage_log(log_of("ABCDE", "ABCDE"), Masking(pattern="even", one_per_case=True)).truth
    assert list(truth["case"]) == ["c0", "c1"]
    assert set(truth["step"]) <= {2, 4}


def test_mixed_kinds_share_one_period(orders):
    truth = damage_log(orders, Masking(0.2, kind="mix", pattern="outage")).truth
    assert sorted(truth["event"]) == sorted(orders.ids[get_blank_mask(orders, "outage")])
    median_ranks = (
        truth["event"].map(pd.Series(orders.start, orders.ids)).rank(pct=True).groupby(truth["action"]).median()
    )
    assert np.allclose(median_ranks, 0.5, atol=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pattern": "weekly"}, "got 'weekly'"),
        ({"pattern": "outage"}, "needs a timestamp column"),
        ({"pattern": "resources"}, "needs a resource column"),
        ({"pattern": "odd", "rate": 0.1}, "takes no rate"),
        ({"pattern": "cases", "kind": "drop-ends"}, "a pattern of its own"),
    ],
)
def test_an_inapplicable_pattern_is_refused(settings, cause):
    with pytest.raises(TracemendError, match=cause):
        damage_log(log_of("AB", "AB"), Masking(**settings))


def test_compare_takes_a_pattern(cli):
    def get_accuracy(*options):
        output = cli("compare", SAMPLES["orders"].path, "--methods", "frequency", "--repeats", "1", "--json", *options)[
            1
        ]
        return next((row["rate"], row["mean"]) for row in json.loads(output)["results"] if row["metric"] == "accuracy")

    assert get_accuracy("--pattern", "cases")[1] < get_accuracy()[1] - 0.2
    assert get_accuracy("--pattern", "two-of-three", "--protocol", "split")[0] == 0.67
    assert "takes no --rates" in cli("compare", SAMPLES["orders"].path, "--pattern", "odd", "--rates", "0.1")[2]
