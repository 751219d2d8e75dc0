"""Which values count inside a window: event times, sums, and revisions of the default."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from tests.audit.support import assert_verifies, on_sqlite
from tests.support.client import ENDLESS, get_counts

pytestmark = on_sqlite
CSV = {"Content-Type": "text/csv"}
SPEND = {"family": "bounded", "low": 0, "high": 100, "repeat": "sum"}


def create_enrolled_test(api, units, **outcome):
    model = {"window_seconds": 100, "default": 0} | outcome
    test = api.create_test(arms=["a"], outcome=model, **ENDLESS)
    test.post("assignments", {"units": units})
    return test


def format_offset(clock, seconds):
    return datetime.fromtimestamp(clock.now + seconds, UTC).isoformat()


@pytest.mark.parametrize(("offset", "late_count"), [(-61, 1), (-60, 0), (100, 0), (101, 1)])
@pytest.mark.parametrize("outcome", [{}, SPEND])
def test_an_event_time_outside_the_window_is_late(api, clock, offset, late_count, outcome):
    test = create_enrolled_test(api, ["u"], **outcome)
    response = test.report({"unit": "u", "value": 1, "at": format_offset(clock, offset)})
    assert get_counts(response) == (1 - late_count, 0, late_count)
    clock.advance(200)
    assert test.get("units/u")["value"] == 1 - late_count
    assert_verifies(test)


def test_a_late_and_a_counted_outcome_of_one_unit_replay(api, clock):
    test = create_enrolled_test(api, ["u"])
    outcome = {"unit": "u", "value": 1, "id": "order-1"}
    response = test.report([outcome | {"at": format_offset(clock, -3600)}, outcome])
    assert get_counts(response) == (1, 0, 1)
    assert_verifies(test, "late", "outcome")


def test_a_pooled_outcome_outside_the_window_is_rejected(api, clock):
    test = create_enrolled_test(api, ["u", "v"])
    outcomes = [{"arm": "a", "value": 1, "at": format_offset(clock, each)} for each in (0, -3600)]
    assert test.assert_rejected("outcomes", outcomes) == ["/1/at"]


@pytest.mark.parametrize(
    ("values", "expected"), [((80, 150, -150), 80), ((80, 70, -20), 100), ((10, -30, 5), 0)]
)
def test_a_sum_is_capped_once_in_any_order(api, clock, values, expected):
    orders = {f"u{index}": order for index, order in enumerate(permutations(values))}
    test = create_enrolled_test(api, [*orders, "uploaded"], **SPEND)
    for unit, order in orders.items():
        for value in order:
            test.report({"unit": unit, "value": value})
    rows = "".join(f"uploaded,{value}\n" for value in values)
    test.report(f"unit,value\n{rows}".encode(), headers=CSV)
    clock.advance(200)
    assert [each["value"] for each in test.get("assignments")["assignments"]] == [expected] * 7
    assert test.get_arm_values("mean") == {"a": expected}
    assert_verifies(test, "added", "expired")


def test_a_summand_of_a_count_is_a_whole_number(api):
    test = create_enrolled_test(api, ["u"], family="poisson", repeat="sum")
    assert test.report({"unit": "u", "value": -1})["accepted"] == 1
    assert test.assert_rejected("outcomes", {"unit": "u", "value": 0.5}) == ["/value"]


def test_a_value_replaces_a_reported_default(api, clock):
    test = create_enrolled_test(api, ["separate", "batch", "file", "late"])
    test.report([{"unit": unit, "value": 0} for unit in ("separate", "late")])
    assert test.get_status()["observations"] == 2
    assert get_counts(test.report({"unit": "separate", "value": 1})) == (1, 0, 0)
    batch = [{"unit": "batch", "value": value} for value in (0, 1, 0, 1)]
    assert get_counts(test.report(batch)) == (2, 2, 0)
    assert get_counts(test.report(b"unit,value\nfile,0\nfile,1\n", headers=CSV)) == (2, 0, 0)
    clock.advance(101)
    assert get_counts(test.report({"unit": "late", "value": 1})) == (0, 0, 1)
    assert get_counts(test.report({"unit": "separate", "value": 1})) == (0, 1, 0)
    assert (test.get_status()["observations"], test.get_arm_values("mean")) == (4, {"a": 0.75})
    assert_verifies(test, "revised", "late")


def test_a_late_revision_can_be_resent_with_its_event_time(api, clock):
    test = create_enrolled_test(api, ["u"], grace_seconds=50)
    test.report({"unit": "u", "value": 0})
    outcome, at = {"unit": "u", "value": 1, "id": "order-1"}, clock.format_now()
    clock.advance(120)
    assert get_counts(test.report(outcome)) == (0, 0, 1)
    assert get_counts(test.report(outcome | {"at": at})) == (1, 0, 0)
    assert_verifies(test, "revised")


def test_an_outage_does_not_reopen_an_ended_window(api, clock):
    test = create_enrolled_test(api, ["old"])
    test.report({"unit": "old", "value": 0})
    clock.advance(500)
    test.next(unit="new")
    clock.now += 200
    response = test.report([{"unit": unit, "value": 1} for unit in ("old", "new")])
    assert get_counts(response) == (1, 0, 1)
