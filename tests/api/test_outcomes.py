"""Each form of outcome, and counting it once."""

import pytest

from murphy.engine.commands import Cancel, ChangeStatus, ReportAndAssign
from murphy.errors import ConflictError, NotFoundError, ValidationError
from tests.support.client import build_threshold, build_totals, get_counts, run_in_parallel
from tests.support.storage import apply_in_one_transaction


@pytest.fixture
def test(api):
    """Assigns its arms in turn while none has an outcome, and does not stop."""
    return api.create_test(sampling={"rule": "lcb"}, stopping={"min_observations": 10**9})


def test_the_same_outcome_twice_counts_once_and_another_value_conflicts(test):
    outcome = {"assignment": test.next()["assignment"], "value": True}
    assert test.assert_rejected("outcomes", [outcome, outcome | {"value": 0}], 409) == ["/1/value"]
    assert get_counts(test.report([outcome, outcome])) == (1, 1, 0)
    assert get_counts(test.report(outcome | {"value": 1})) == (0, 1, 0)
    assert test.assert_rejected("outcomes", outcome | {"value": False}, 409) == ["/value"]
    assert test.get_arm_values("observations") == {"a": 1, "b": 0}
    assert test.get_arm_values("mean")["a"] == 1


def test_a_unit_needs_its_assignment_first_and_only_its_first_outcome_counts(test):
    outcome = {"unit": "u1", "value": 1}
    assert test.assert_rejected("outcomes", outcome) == ["/unit"]
    test.next(unit="u1")
    assert get_counts(test.report(outcome)) == (1, 0, 0)
    assert get_counts(test.report(outcome | {"value": 0})) == (0, 1, 0)
    assert test.get("units/u1")["value"] == 1


def test_another_tests_assignment_is_rejected(api, test):
    test.next()
    foreign = api.create_test().next()["assignment"]
    assert test.assert_rejected("outcomes", {"assignment": foreign, "value": 1}) == ["/assignment"]
    test.assert_rejected(f"assignments/{foreign}/cancel", status=404)


def test_reporting_and_asking_succeed_or_fail_together(test):
    outcome = {"assignment": test.next()["assignment"], "value": 1}
    assert test.assert_rejected("next", {"outcome": outcome | {"value": 2}}) == ["/outcome/value"]
    response = test.next(outcome=outcome)
    assert get_counts(response["outcome"]) == (1, 0, 0)
    assert response["assignment"] not in (None, outcome["assignment"])


def test_an_arm_settles_its_one_open_assignment_or_else_stands_alone(test):
    test.assign(2)
    test.report({"arm": "a", "value": 1})
    listed = test.get("assignments")["assignments"]
    assert [(item["state"], item["value"]) for item in listed] == [("settled", 1), ("open", None)]
    test.report({"arm": "a", "value": 0})
    assert test.get("assignments")["assignments"] == listed
    assert test.get_arm_values("observations") == {"a": 2, "b": 0}


@pytest.mark.parametrize(
    "build_two_outcomes",
    [
        lambda arm: [{"arm": arm, "value": value} for value in (1, 0)],
        lambda a: [build_totals(a, 2, 1)],
    ],
    ids=["values", "totals"],
)
def test_an_arm_with_several_open_needs_a_request_that_settles_all(test, build_two_outcomes):
    first, *_ = test.assign(4)
    assert test.assert_rejected("outcomes", {"arm": "a", "value": 1}) == ["/arm"]
    assert test.assert_rejected("outcomes", build_two_outcomes("a")) == ["/0/arm"]
    test.assert_rejected("outcomes", [*build_two_outcomes("a"), {"arm": "b", "value": 1}])
    test.report(build_two_outcomes("a") + build_two_outcomes("b"))
    assert test.get_arm_values("open_assignments") == {"a": 0, "b": 0}
    assert test.get_arm_values("observations") == {"a": 2, "b": 2}
    test.assert_rejected("outcomes", {"assignment": first["id"], "value": 1}, 409)


def test_cumulative_totals_count_each_observation_once(test):
    for count, total, expected in [
        (100, 10, (1, 0, 0)),
        (100, 10, (0, 1, 0)),
        (250, 50, (1, 0, 0)),
    ]:
        assert get_counts(test.report(build_totals("a", count, total, "cumulative"))) == expected
    assert (test.get_arm_values("observations")["a"], test.get_arm_values("mean")["a"]) == (
        250,
        0.2,
    )
    for count, total, pointer in [(249, 50, "/count"), (260, 49, "/sum"), (260, 61, "/sum")]:
        assert test.assert_rejected("outcomes", build_totals("a", count, total, "cumulative")) == [
            pointer
        ]


def test_totals_give_the_same_interval_as_their_values(api):
    test = api.create_test(arms=list("abc"), outcome={"family": "bounded", "low": 0, "high": 4})
    test.report([{"arm": "a", "value": value} for value in [1, 3] * 25 + [2] * 50])
    test.report(build_totals("b", 100, 200, variance=50 / 99))
    test.report(build_totals("c", 50, 100, "cumulative", variance=50 / 49))
    test.report(build_totals("c", 100, 200, "cumulative", variance=50 / 99))
    a, b, c = test.get_arm_values("interval").values()
    assert a == pytest.approx(b) == c
    assert 1.5 < a[0] < 2 < a[1] < 2.5


def test_an_array_is_applied_atomically(test):
    good = [
        {"assignment": test.next()["assignment"], "value": 1, "id": "row-1"},
        build_totals("b", 10, 5, id="row-2"),
    ]
    assert test.assert_rejected("outcomes", [*good, {"arm": "z", "value": 1}], key="k") == [
        "/2/arm"
    ]
    assert get_counts(test.report(good, key="k")) == (2, 0, 0)


def test_a_invalid_command_fails_alone_in_its_group(store, test):
    results = apply_in_one_transaction(
        store,
        test.id,
        [
            ReportAndAssign(outcomes=[{"arm": "a", "value": 1.0}], units=[None]),
            ReportAndAssign(
                outcomes=[{"arm": "a", "value": 0.0}, {"arm": "a", "value": 2.0}], units=["u"]
            ),
            Cancel(assignment="none"),
            ChangeStatus(action="archive"),
            ReportAndAssign(outcomes=[{"arm": "b", "value": 0.0}]),
        ],
    )
    assert list(map(type, results)) == [dict, ValidationError, NotFoundError, ConflictError, dict]
    assert test.get_arm_values("mean") == {"a": 1, "b": 0}
    assert test.get_status()["open_assignments"] == 1


def test_an_outcome_id_counts_once(test):
    outcome = {"arm": "a", "value": 1, "id": "row-1"}
    assert get_counts(test.report([outcome, outcome])) == (1, 1, 0)
    assert get_counts(test.report(outcome)) == (0, 1, 0)
    assert test.assert_rejected("outcomes", outcome | {"arm": "b"}, 409) == ["/id"]
    assert test.get_status()["observations"] == 1


@pytest.mark.parametrize(
    ("route", "body", "other", "expected"),
    [
        ("next", {}, {"unit": "u1"}, 1),
        ("assignments", {"count": 3}, {"count": 4}, 3),
        ("outcomes", build_totals("a", 5, 2), build_totals("a", 5, 3), 5),
    ],
)
def test_retries_with_a_key_take_effect_once(test, route, body, other, expected):
    responses = run_in_parallel(lambda _: test.post(route, body, key="k"), range(8))
    assert responses == [test.post(route, body, key="k")] * 8
    status = test.get_status()
    assert status["observations"] + status["open_assignments"] == expected
    test.assert_rejected(route, other, 422, key="k")


def test_cancelled_assignments_are_neither_failures_nor_open(api):
    test = api.create_test(question=build_threshold("max", 0.6), arms=["a"])
    assigned = test.assign(40)
    for bot in assigned[::2]:
        assert test.cancel(bot["id"])["state"] == "cancelled"
    test.cancel(assigned[0]["id"])
    test.post("vouch")
    decision = test.report_value(assigned[1::2], 1)["decision"]
    assert decision["verdict"] == "above"
    assert any("Dropping 20" in line for line in decision["assumes"])
    assert get_counts(test.report_value(assigned[:1], 0)) == (0, 0, 1)
    status = test.get_status()
    assert (status["observations"], status["open_assignments"], status["dropped"]) == (20, 0, 20)
    test.assert_rejected(f"assignments/{assigned[1]['id']}/cancel", status=409)


def test_a_caller_who_picks_the_arms_gets_no_assignments(api):
    test = api.create_test(assigned_by="caller")
    test.assert_rejected("next", status=409)
    decision = test.report(build_totals("a", 100, 100))["decision"]
    assert any("complete groups" in line for line in decision["assumes"])
