"""Unequal lateness holds a comparison's verdict."""

import numpy as np
import pytest
from scipy.stats import betabinom, binom

from murphy.stats.imbalance import LatenessCounts
from tests.audit.support import assert_verifies, on_sqlite

DESIGN = {
    "question": {"type": "beats_control", "control": "a"},
    "outcome": {"window_seconds": 100, "default": 0},
    "sampling": {"rule": "uniform"},
    "seed": 1,
}


def run_cohort(test, clock, on_time, late):
    """Of 2,000 units. The arguments are conversions by arm. Returns the late outcomes."""
    assigned, delayed = test.assign(2000), []
    for arm in on_time:
        ids = [each["id"] for each in assigned if each["arm"] == arm]
        outcomes = [{"assignment": each, "value": 1} for each in ids]
        test.report(outcomes[: on_time[arm]])
        delayed += outcomes[on_time[arm] :][: late.get(arm, 0)]
    clock.advance(110)
    test.report(delayed)
    return delayed


def create_test_with_minimum(api):
    return api.create_test(**DESIGN, stopping={"min_seconds": 1000})


@on_sqlite
def test_a_warning_holds_a_false_winner_until_acknowledged(api, clock):
    test = create_test_with_minimum(api)
    for _ in range(4):
        run_cohort(test, clock, {"a": 140, "b": 200}, {"a": 60})
    clock.advance(1000)
    status = test.get_status()
    assert (status["decision"], test.get_blockers()) == (None, ["unequal_lateness"])
    assert "on arm a" in status["warnings"][0]["detail"]
    assert len(test.get_log("warning")) == 1
    decision = test.post("acknowledge")["decision"]
    assert (decision["arm"], "lateness" in str(decision["assumes"])) == ("b", True)
    assert_verifies(test, "warning", "acknowledged")


@on_sqlite
def test_equal_late_shares_do_not_hold_a_true_winner(api, clock):
    test = create_test_with_minimum(api)
    for _ in range(4):
        run_cohort(test, clock, {"a": 140, "b": 210}, {"a": 60, "b": 90})
    clock.advance(1000)
    assert test.get_status()["decision"]["arm"] == "b"


@on_sqlite
@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_suspicion_counts_each_unit_once_and_is_not_sticky(api, clock, is_acknowledged):
    test = api.create_test(**DESIGN)
    delayed = run_cohort(test, clock, {"a": 100, "b": 100}, {"a": 30, "b": 10})
    for _ in range(5):
        test.report(delayed * 2)
    assert (test.get_blockers(), test.get_status()["warnings"]) == (["unequal_lateness"], [])
    if is_acknowledged:
        test.post("acknowledge")
    else:
        run_cohort(test, clock, {"a": 100, "b": 100}, {"a": 10, "b": 30})
    assert test.get_blockers() == []
    run_cohort(test, clock, {"a": 100, "b": 100}, {"a": 300})
    assert test.get_blockers() == ["unequal_lateness"]
    assert_verifies(test, "warning")


@on_sqlite
def test_late_defaults_are_ignored(api, clock):
    test = api.create_test(**DESIGN)
    run_cohort(test, clock, {"a": 100, "b": 100}, {})
    assigned = test.assign(400)
    clock.advance(110)
    assert test.report_value([each for each in assigned if each["arm"] == "a"], 0)["late"] > 100
    assert test.get_blockers() == []


def test_the_e_value_is_a_ratio_of_beta_binomial_and_binomial_probabilities():
    counts = LatenessCounts(np.array([30.0, 10.0]), np.array([100.0, 120.0]))
    expected = sum(
        betabinom.logpmf(k, n, 0.5, 0.5) - binom.logpmf(k, n, 130 / 260)
        for k, n in [(30, 40), (100, 220)]
    )
    assert counts.compute_log_e_values() == pytest.approx([expected] * 2)
