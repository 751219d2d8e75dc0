"""Which arm is assigned, and to whom."""

from collections import Counter
from itertools import cycle
from urllib.parse import quote

import pytest

from tests.support.client import Api, build_totals


def test_next_carries_the_arms_payload(api):
    response = api.create_test(arms=[{"id": "a", "payload": {"colour": ["blue"]}}]).next()
    assert (response["arm"], response["payload"]) == ("a", {"colour": ["blue"]})


def test_looking_a_unit_up_does_not_enrol_it(api):
    test = api.create_test()
    test.get("units/u1", expect=404)
    assert test.get("assignments")["assignments"] == []


def test_any_unit_can_be_looked_up(api):
    test = api.create_test()
    units = ["a/b", "/a", "a//b/", "é 😀?#%", "'; DROP TABLE log; --", "A", "a"]
    for assigned in test.post("assignments", {"units": units})["assignments"]:
        assert test.get(f"units/{quote(assigned['unit'], safe='')}")["id"] == assigned["id"]
    assert test.get_status()["open_assignments"] == len(units)


def test_a_unit_keeps_its_arm_after_the_weights_change_and_a_restart(api, open_store):
    test = api.create_test(stopping={"min_observations": 10**6}, seed=1)
    units = {"units": [f"u{index % 20}" for index in range(40)]}
    assigned = test.post("assignments", units)["assignments"]
    assert assigned[:20] == assigned[20:]
    assert {item["arm"] for item in assigned} == {"a", "b"}
    test.report([build_totals("a", 1000, 0), build_totals("b", 1000, 600)])
    restarted = Api.from_store(open_store()).get_handle(test.id)
    assert {item["arm"] for item in restarted.assign(20)} == {"b"}
    again = restarted.post("assignments", units)["assignments"]
    assert again == [item | {"state": "pooled"} for item in assigned]


@pytest.mark.parametrize("sampler", ["murphy", "thompson", "lcb", "uniform"])
def test_a_batch_before_any_outcome_is_spread_evenly(api, sampler):
    test = api.create_test(arms=list("abcd"), sampling={"rule": sampler}, seed=1)
    traffic = Counter(item["arm"] for item in test.assign(2000))
    # Four standard errors.
    assert traffic == pytest.approx(dict.fromkeys("abcd", 500), abs=78)


def test_draws_follow_the_seed_whichever_worker_serves(api, open_store):
    def draw_arms(workers, **seed):
        test_id, played = api.create_test(arms=list("abcd"), **seed).id, []
        for step, worker in zip(range(12), cycle(workers)):
            assigned = worker.get_handle(test_id).assign(4)
            worker.get_handle(test_id).report_value(assigned[:3], step % 2)
            played += [item["arm"] for item in assigned]
        return played

    others = [Api.from_store(open_store()) for _ in range(2)]
    assert draw_arms([api], seed=7) == draw_arms(others, seed=7) != draw_arms([api], seed=8)
    assert draw_arms([api]) != draw_arms([api])
