"""Outcome windows, their grace and their defaults."""

import pytest

from tests.support.client import build_design, build_totals, get_counts, get_error_pointers
from tests.support.storage import expire_due_tests


def create_windowed_test(api, **outcome):
    model = {"window_seconds": 100, "default": 0} | outcome
    return api.create_test(arms=["a"], outcome=model)


@pytest.mark.parametrize(
    ("default", "state", "expected_counts"),
    [(0, "defaulted", (2, 2, 0)), ("missing", "missing", (0, 0, 2))],
)
def test_a_missing_outcome_takes_the_default_without_a_request(
    api, store, clock, default, state, expected_counts
):
    test = create_windowed_test(api, default=default)
    test.assign(2)
    clock.advance(50)
    test.assign(1)
    clock.advance(51)
    expire_due_tests(store)
    status = test.get_status()
    assert (status["observations"], status["defaulted"], status["dropped"]) == expected_counts
    states = [item["state"] for item in test.get("assignments")["assignments"]]
    assert states == [state, state, "open"]
    assert {entry["by"] for entry in test.get_log("expired")} == {"murphy"}


def test_defaults_alone_reach_a_verdict(api, store, clock):
    test = create_windowed_test(api)
    test.assign(500)
    clock.advance(101)
    expire_due_tests(store)
    decision = test.get_status()["decision"]
    assert (decision["verdict"], decision["observations"]) == ("below", 500)


def test_one_late_outcome_leaves_the_rest_of_its_batch_counted(api, clock):
    test = create_windowed_test(api)
    assigned = test.assign(1)
    clock.advance(1)
    assigned += test.assign(3)
    clock.advance(100)
    assert get_counts(test.report_value(assigned, 1)) == (3, 0, 1)
    assert test.get_arm_values("mean") == {"a": 0.75}
    assert [entry["data"]["assignment"] for entry in test.get_log("late")] == [assigned[0]["id"]]
    assert test.get_status()["late"] == 1


def test_grace_admits_only_what_happened_inside_the_window(api, store, clock):
    test = create_windowed_test(api, grace_seconds=50)
    outcomes = [{"assignment": item["id"], "value": 1} for item in test.assign(4)]
    clock.advance(99)
    inside = {"at": clock.format_now()}
    clock.advance(50)
    expire_due_tests(store)
    assert get_counts(test.report(outcomes[0] | inside)) == (1, 0, 0)
    assert get_counts(test.report([outcomes[1], outcomes[2] | {"at": clock.format_now()}])) == (
        0,
        0,
        2,
    )
    clock.advance(2)
    assert get_counts(test.report(outcomes[3] | inside)) == (0, 0, 1)
    assert test.get_arm_values("mean") == {"a": 0.25}


def test_an_arms_outcome_is_not_counted_on_top_of_its_default(api, clock):
    test = create_windowed_test(api)
    test.next()
    clock.advance(101)
    assert get_counts(test.report({"arm": "a", "value": 1})) == (0, 0, 1)
    assert test.assert_rejected("outcomes", build_totals("a", 1, 1)) == ["/arm"]
    test.next()
    assert test.assert_rejected("outcomes", {"arm": "a", "value": 1}) == ["/arm"]


def test_a_clock_that_steps_back_keeps_windows_in_order(api, clock):
    test = create_windowed_test(api)
    test.next()
    clock.advance(-1000)
    test.next()
    first, second = test.get("assignments")["assignments"]
    assert first["assigned_at"] == second["assigned_at"]


def test_an_outage_does_not_turn_outcomes_into_missing_outcomes(api, store, clock):
    test = api.create_test(outcome={"window_seconds": 100, "default": 0})
    *retried, unreported = test.assign(100)
    clock.now += 130
    expire_due_tests(store)
    assert test.get_status()["observations"] == 0
    clock.advance(59)
    assert get_counts(test.report_value(retried, 1)) == (99, 0, 0)
    clock.advance(5)
    assert get_counts(test.report_value([unreported], 1)) == (0, 0, 1)
    assert test.get_status()["defaulted"] == 1


def test_a_late_outcome_can_be_sent_again_with_its_time(api, clock):
    test = api.create_test(outcome={"window_seconds": 100, "default": 0, "grace_seconds": 50})
    outcome, at = (
        {"assignment": test.next()["assignment"], "value": 1, "id": "x"},
        clock.format_now(),
    )
    clock.advance(120)
    assert get_counts(test.report(outcome)) == (0, 0, 1)
    assert get_counts(test.report(outcome | {"at": at})) == (1, 0, 0)


def test_outcomes_by_arm_cannot_be_counted_during_the_grace(api, clock):
    test = api.create_test(
        arms=["a"], outcome={"window_seconds": 100, "default": 0, "grace_seconds": 50}
    )
    test.assign(3)
    clock.advance(120)
    assert test.assert_rejected("outcomes", [{"arm": "a", "value": 1}] * 3) == ["/0/arm"]


def test_a_returning_unit_is_told_that_its_assignment_has_closed(api, clock):
    test = api.create_test(outcome={"window_seconds": 100, "default": 0})
    assert test.next(unit="u")["assignment_state"] == "open"
    clock.advance(110)
    assert test.next(unit="u")["assignment_state"] == "defaulted"


def test_a_window_needs_assignments_from_the_service(api):
    body = build_design(assigned_by="caller", outcome={"window_seconds": 100, "default": 0})
    assert get_error_pointers(api.post("/v1/tests", body, expect=422)) == [
        "/outcome/window_seconds"
    ]
