"""Whole tests, from creation to the decision."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from tests.support.client import DAY, build_threshold, build_totals, get_counts
from tests.support.storage import expire_due_tests

# The outcome model, a threshold, two means below it and two above, and a way to draw.
FAMILIES = {
    "bernoulli": ({}, 0.5, (0.1, 0.2, 0.8, 0.9), lambda rng, mean: bool(rng.random() < mean)),
    "gaussian": ({"sigma": 2}, 10, (7, 8, 12, 13), lambda rng, mean: rng.normal(mean, 2)),
    "gaussian-unknown": ({}, 10, (7, 8, 12, 13), lambda rng, mean: rng.normal(mean, 2)),
    "poisson": ({}, 4, (1, 2, 7, 8), lambda rng, mean: int(rng.poisson(mean))),
    "exponential": ({}, 4, (0.5, 1, 12, 16), lambda rng, mean: rng.exponential(mean)),
    "bounded": ({"low": -5, "high": 5}, 0, (-4, -3, 3, 4), lambda rng, m: m + rng.uniform(-1, 1)),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_reaches_each_verdict(api, family):
    model, level, (lowest, low, high, highest), draw = FAMILIES[family]
    rng = np.random.default_rng(1)
    for of, means, verdict, arms in [
        ("min", {"a": high, "b": low}, "below", {"b", None}),
        ("min", {"a": high, "b": highest}, "above", {None}),
        ("max", {"a": high, "b": low}, "above", {"a", None}),
        ("max", {"a": lowest, "b": low}, "below", {None}),
    ]:
        outcome = {"family": family.partition("-")[0], **model}
        test = api.create_test(question=build_threshold(of, level), outcome=outcome, seed=1)
        played = test.run_until_stopped(lambda arm, means=means: draw(rng, means[arm]))
        status = test.get_status()
        decision = status["decision"]
        guarantee = "asymptotic" if family == "gaussian-unknown" else "exact"
        assert (decision["verdict"], decision["guarantee"]) == (verdict, guarantee)
        assert decision["arm"] in arms
        assert decision["observations"] == status["observations"] == len(played)
        assert f"{verdict} {level}" in decision["summary"]
        assert "5%" in decision["summary"]
        assert (status["status"], status["progress"]) == ("stopped", 1)


@pytest.mark.parametrize(
    ("sampler", "rule"),
    [
        *((sampler, "mixture") for sampler in ("murphy", "thompson", "lcb", "uniform")),
        *(("murphy", rule) for rule in ("aggregate", "glrt", "box")),
    ],
)
def test_each_sampler_and_rule_reaches_the_verdict(api, sampler, rule):
    rng, means = Random(1), {"a": 2, "b": -1.5, "c": 2}
    test = api.create_test(
        question=build_threshold("min", 0),
        arms=list(means),
        outcome={"family": "gaussian", "sigma": 1},
        sampling={"rule": sampler},
        stopping={"rule": rule},
        seed=1,
    )
    test.run_until_stopped(lambda arm: rng.gauss(means[arm], 1))
    assert test.get_status()["decision"]["verdict"] == "below"


def test_epsilon_ends_a_tie(api):
    tie = [build_totals(arm, 4000, 2000) for arm in "ab"]
    assert api.create_test().report(tie)["decision"] is None
    assert "tolerance" in api.create_test(epsilon=0.05).report(tie)["decision"]["summary"]


def test_none_of_1000_against_200_of_1000_is_a_verdict(api):
    for of, verdict, arm in [("max", "above", "b"), ("min", "below", "a")]:
        test = api.create_test(question=build_threshold(of, 0.1))
        decision = test.report([build_totals("a", 1000, 0), build_totals("b", 1000, 200)])[
            "decision"
        ]
        assert (decision["verdict"], decision["arm"]) == (verdict, arm)


@pytest.mark.parametrize("sampler", ["murphy", "thompson", "lcb"])
def test_a_clearly_worse_arm_gets_no_traffic(api, sampler):
    test = api.create_test(
        question=build_threshold("max", 0.115), arms=list("abc"), sampling={"rule": sampler}, seed=1
    )
    test.report(
        [build_totals("a", 1000, 0), build_totals("b", 1000, 110), build_totals("c", 1000, 120)]
    )
    traffic = Counter(item["arm"] for item in test.assign(1000))
    assert traffic.total() == 1000
    assert traffic["a"] < 10


def test_intervals_of_empty_and_constant_arms(api):
    test = api.create_test(arms=["none", "one", "zeros", "ones"])
    test.report(
        [build_totals("one", 1, 1), build_totals("zeros", 100, 0), build_totals("ones", 100, 100)]
    )
    intervals = test.get_arm_values("interval")
    assert test.get_arm_values("mean") == {"none": None, "one": 1, "zeros": 0, "ones": 1}
    assert intervals["none"] == [0, 1]
    assert intervals["one"][0] < 0.2 < intervals["one"][1] == 1
    assert 0 == intervals["zeros"][0] < intervals["zeros"][1] < 0.15
    assert 0.85 < intervals["ones"][0] < intervals["ones"][1] == 1
    unbounded = api.create_test(outcome={"family": "gaussian"})
    unbounded.report({"arm": "a", "value": 3})
    assert unbounded.get_arm_values("interval") == {"a": [None, None], "b": [None, None]}


def test_no_verdict_before_the_minimum_size(api):
    test = api.create_test(stopping={"min_observations": 101})
    assert test.report(build_totals("a", 100, 100))["decision"] is None
    assert test.get_blockers() == ["min_observations"]
    assert test.report({"arm": "a", "value": 1})["decision"]["verdict"] == "above"


def test_the_maximum_counts_open_assignments_and_ends_inconclusive(api):
    test = api.create_test(stopping={"max_observations": 4})
    test.report_value(test.assign(1), 0)
    assigned = test.assign(10)
    assert len(assigned) == 3
    assert test.next()["assignment"] is None
    assert "max_observations" in test.get_blockers()
    test.cancel(assigned.pop()["id"])
    assert test.report_value(assigned, 1)["decision"] is None
    decision = test.report_value(test.assign(10), 0)["decision"]
    assert (decision["verdict"], decision["reason"]) == ("inconclusive", "max_observations")
    assert (decision["guarantee"], decision["observations"]) == ("none", 4)


def test_the_minimum_time_ends_without_a_request(api, store, clock):
    test = api.create_test(stopping={"min_seconds": 5 * DAY})
    clock.advance(10 * DAY)
    test.report(build_totals("a", 1000, 1000))
    clock.advance(5 * DAY - 1)
    expire_due_tests(store)
    assert test.report({"arm": "a", "value": 1})["decision"] is None
    assert test.get_blockers() == ["min_seconds"]
    clock.advance(1)
    expire_due_tests(store)
    assert test.get_status()["decision"]["verdict"] == "above"


def test_outcomes_after_the_stop_are_kept_and_leave_the_decision(api):
    test = api.create_test()
    decision = test.report([build_totals(arm, 100, 100) for arm in "ab"])["decision"]
    response = test.report([build_totals(arm, 1000, 0) for arm in "ab"])
    assert (get_counts(response), response["decision"]) == ((2, 0, 0), decision)
    status = test.get_status()
    assert (status["observations"], status["decision"]) == (2200, decision)
    assert decision["verdict"] == "above"
    assert test.next()["assignment"] is None
    assert test.assign(3) == []


def test_conversions_alone_give_no_verdict(api):
    test = api.create_test(question=build_threshold("max", 0.1), seed=1)
    response = test.report_value(test.assign(2000)[4::5], 1)
    assert response["decision"] is None
    (blocker,) = response["waiting_for"]
    assert blocker["reason"] == "open_assignments"
    assert "failures too" in blocker["detail"]


def test_an_unreported_assignment_does_not_block_the_test(api):
    rng = Random(1)
    test = api.create_test(outcome={"family": "gaussian", "sigma": 1}, seed=1)
    test.assign(3)
    test.run_until_stopped(lambda _: rng.gauss(2, 1), max_steps=200)
    assert test.get_status()["decision"]["verdict"] == "above"
