"""Inputs that once gave wrong verdicts or intervals, each with its right result."""

import numpy as np
import pytest

from tests.audit.support import assert_verifies
from tests.support.client import build_totals

BEATS = {"type": "beats_control", "control": "a"}


def create_comparison(api, assigned_by="caller", question=BEATS, **fields):
    return api.create_test(question=question, assigned_by=assigned_by, **fields)


def report_pair(test, assigned_by, a, b):
    version = {"allocation": 1} if assigned_by == "service" else {}
    return test.report([a | version, b | version])


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
@pytest.mark.parametrize("spread", [{}, {"variance": 2.0}])
def test_nearly_equal_poisson_totals_give_no_verdict(api, assigned_by, spread):
    test = create_comparison(api, assigned_by, outcome={"family": "poisson"})
    totals = build_totals("a", 1000, 2000, **spread), build_totals("b", 1000, 2001, **spread)
    assert report_pair(test, assigned_by, *totals)["decision"] is None
    status = test.get_status()
    lower, upper = status["arms"][1]["lift_interval"]
    if spread:
        # The standard error of the difference is 0.063.
        assert -0.3 < lower < -0.12 < 0.12 < upper < 0.3
    else:
        assert (lower, upper) == (None, None)
        assert "`variance`" in status["waiting_for"][-1]["detail"]


@pytest.mark.parametrize(("variance", "guarantee"), [(2.5, "exact"), (10.0, "asymptotic")])
def test_the_guarantee_follows_the_observed_variance(api, variance, guarantee):
    question = {"type": "threshold", "of": "max", "threshold": 2.0}
    test = api.create_test(question=question, arms=["a"], outcome={"family": "poisson"})
    decision = test.report(build_totals("a", 2000, 5000, variance=variance))["decision"]
    assert (decision["verdict"], decision["guarantee"]) == ("above", guarantee)


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
@pytest.mark.parametrize(
    ("mean", "verdict"),
    [(-10.5, "none_beats_control"), (-9.5, "none_beats_control"), (-8.5, "beats_control")],
)
def test_a_relative_margin_is_a_share_of_the_magnitude(api, assigned_by, mean, verdict):
    question = BEATS | {"relative_margin": 0.1}
    test = create_comparison(api, assigned_by, question, outcome={"family": "gaussian"})
    a, b = (
        build_totals(arm, 2000, 2000 * each, variance=1.0)
        for arm, each in [("a", -10), ("b", mean)]
    )
    assert report_pair(test, assigned_by, a, b)["decision"]["verdict"] == verdict


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
def test_spend_that_is_mostly_zeros_gives_a_verdict_and_a_narrow_interval(api, assigned_by):
    """Hillstrom's (2008) e-mail test: the difference is 0.77, with a standard error of 0.145."""
    outcome = {"family": "bounded", "low": 0, "high": 499}
    test = create_comparison(api, assigned_by, outcome=outcome)
    a = build_totals("a", 21306, 0.653 * 21306, variance=11.6**2)
    b = build_totals("b", 21307, 1.423 * 21307, variance=17.8**2)
    assert report_pair(test, assigned_by, a, b)["decision"]["verdict"] == "beats_control"
    lower, upper = test.get_status()["arms"][1]["lift_interval"]
    assert 0 < lower < 0.77 < upper < 1.6


def test_a_harmful_arm_shows_its_harm_before_the_minimum_time(api):
    test = create_comparison(api, stopping={"min_seconds": 3600})
    test.report([build_totals("a", 5000, 1000), build_totals("b", 5000, 500)])
    lower, upper = test.get_status()["arms"][1]["lift_interval"]
    assert lower < -0.1 < upper < -0.05


def build_ramp():
    """Equal arms. The base rate triples on the day that b goes from 10% to 50% of the traffic."""
    days = [(9000, 1000, 0.05)] * 3 + [(5000, 5000, 0.15)] * 3
    return [[build_totals("a", a, a * rate), build_totals("b", b, b * rate)] for a, b, rate in days]


RAMP_REQUESTS = {
    "by_day": lambda days: days,
    "by_arm_and_day": lambda days: [totals for day in days for totals in day],
    "all_at_once": lambda days: [[totals for day in days for totals in day]],
    "in_varying_order": lambda days: [t for i, day in enumerate(days) for t in day[:: (-1) ** i]],
    "with_a_late_start": lambda days: [build_totals("a", 9000, 90)] * 4 + days,
}


@pytest.mark.parametrize("form", RAMP_REQUESTS)
def test_a_ramp_under_drift_gives_no_lift(api, form):
    test = create_comparison(api)
    for body in RAMP_REQUESTS[form](build_ramp()):
        assert test.report(body)["decision"] is None
    a, b = test.get_status()["arms"]
    assert b["mean"] - a["mean"] > 0.04
    assert b["lift"] == pytest.approx(0, abs=1e-9)
    assert -0.02 < b["lift_interval"][0] < 0 < b["lift_interval"][1] < 0.02
    assert_verifies(test, "outcome")


def test_a_correction_of_a_closed_period_equals_sending_the_right_totals(api):
    tests = [create_comparison(api, stopping={"min_observations": 10**6}) for _ in range(2)]
    for test, count in zip(tests, (100, 1000), strict=True):
        test.report([build_totals("a", 1000, 100), build_totals("b", count, 90)])
    position = tests[0].get_log("outcome")[1]["data"]["position"]
    tests[0].post("corrections", {"position": position, "count": 1000, "sum": 90, "reason": "Typo"})
    corrected, right = (test.get_status()["arms"][1] for test in tests)
    np.testing.assert_allclose(corrected["lift_interval"], right["lift_interval"])


def test_a_changing_split_in_an_ambiguous_order_is_rejected(api):
    days, test = build_ramp(), create_comparison(api)
    problem = test.report([day[arm] for arm in (0, 1) for day in days], expect=422)
    assert "Send each period in its own request" in problem["detail"]


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
def test_the_spread_between_totals_in_one_request_is_not_their_variance(api, assigned_by):
    test = create_comparison(api, assigned_by, outcome={"family": "poisson"})
    version = {"allocation": 1} if assigned_by == "service" else {}
    sums = [("a", 2000), ("a", 1990), ("b", 2010), ("b", 2030)]
    response = test.report([build_totals(arm, 1000, total, **version) for arm, total in sums])
    assert response["decision"] is None
    assert_verifies(test, "outcome")


@pytest.mark.parametrize("order", [lambda row: row["arm"], lambda row: -row["sum"] / row["count"]])
def test_totals_grouped_by_value_keep_their_lift(api, order):
    groups = [("a", 5000, 1), ("a", 45000, 0), ("b", 7500, 1), ("b", 42500, 0)]
    rows = sorted((build_totals(arm, n, n * value) for arm, n, value in groups), key=order)
    test = create_comparison(api, epsilon=0.01)
    assert test.report(rows)["decision"]["verdict"] == "beats_control"
    assert test.get_status()["arms"][1]["lift"] == pytest.approx(0.05)


def test_values_with_conversions_first_keep_their_lift(api):
    rows = [("a", 1)] * 100 + [("b", 1)] * 200 + [("a", 0), ("b", 0)] * 800 + [("a", 0)] * 100
    test = create_comparison(api)
    test.report([{"arm": arm, "value": value} for arm, value in rows])
    assert test.get_status()["arms"][1]["lift"] == pytest.approx(0.1)


def test_an_unreported_arm_is_named_and_a_stop_counts_the_rest(api):
    test = create_comparison(api, arms=["a", "b", "c"])
    test.report(build_totals("a", 51000, 5100))
    (blocker,) = test.report(build_totals("b", 49000, 9800))["waiting_for"]
    assert (blocker["reason"], "arm c" in blocker["detail"]) == ("period", True)
    assert test.get_status()["arms"][1]["lift"] is None
    assert test.post("stop")["decision"]["verdict"] == "beats_control"
    assert_verifies(test, "decided")


def test_a_missed_day_does_not_shift_later_days(api, clock):
    test = create_comparison(api)
    for day, rate in enumerate([0.1, 0.1, 0.2, 0.1, 0.2]):
        for arm in "b" if day == 1 else "ab":
            test.report(build_totals(arm, 5000, 5000 * rate))
        clock.advance(86400)
    assert test.get_status()["arms"][1]["lift"] == pytest.approx(0, abs=1e-9)
