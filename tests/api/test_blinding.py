"""A runner cannot tell two blinded tests apart by their results."""

import json

import pytest

from tests.support.client import build_totals, get_error_pointers

# Blinding does not depend on the database.
pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def runner(api):
    return api.use_new_key("site", "runner")


def test_opposite_results_look_the_same(api, runner):
    def collect_runner_responses(value):
        test = api.create_test(
            id="t",
            blinded=True,
            question={"type": "threshold", "of": "max", "threshold": 0.8},
            arms=["a"],
            stopping={"min_observations": 1000},
        )
        units = [f"u{index}" for index in range(30)]
        assigned = test.post("assignments", {"units": units})["assignments"]
        test.report_value(assigned[3:], value)
        site, settled = runner.get_handle("t"), assigned[-1]["id"]
        outcome = {"assignment": assigned[0]["id"], "value": 1}
        seen = [
            *(site.post("next", {"outcome": outcome}, key="twice") for _ in range(2)),
            site.post("assignments", {"units": ["u29", "new"]}),
            site.report({"unit": "u29", "value": 1}),
            site.report(b"unit,value\nu1,1\n", headers=CSV),
            site.cancel(assigned[2]["id"]),
            site.get_status(),
            site.get("units/u29"),
            site.get("assignments?only_open=true"),
            runner.get("/v1/tests"),
            runner.post("/ofrep/v1/evaluate/flags/t", {"context": {"targetingKey": "u29"}}),
            runner.post("/ofrep/v1/evaluate/flags", {"context": {"targetingKey": "u29"}}),
            site.cancel(settled, expect=409),
            site.report({"assignment": settled, "value": 1}, expect=409),
            site.report(f"assignment,value\n{settled},1\n".encode(), headers=CSV, expect=409),
            site.report(build_totals("a", 29, 29, "cumulative"), expect=422),
            site.report(b"arm,count,sum,mode\na,29,29,cumulative\n", headers=CSV, expect=422),
            *(site.get(route, expect=403) for route in ("assignments", "log", "export")),
        ]
        assert seen[0] == seen[1]
        mean = test.get_arm_values("mean")["a"]
        api.request("DELETE", test.path, expect=204)
        return json.dumps(seen).replace(settled.partition("-")[0], "TOKEN"), mean

    (failing, low), (succeeding, high) = collect_runner_responses(0), collect_runner_responses(1)
    assert low < 0.1 < 0.9 < high
    assert failing == succeeding


def test_totals_can_be_added_but_not_compared(api, runner):
    test = api.create_test(blinded=True, assigned_by="caller", stopping={"min_observations": 10**6})
    site = runner.get_handle(test.id)
    assert site.report([build_totals(arm, 1000, 377) for arm in "ab"])["accepted"] == 2
    guesses = [
        site.report([build_totals(arm, 1000, total, "cumulative") for arm in "ab"], expect=422)
        for total in (376, 377)
    ]
    assert guesses[0] == guesses[1]
    assert get_error_pointers(guesses[0]) == ["/0/mode"]


def test_expiry_and_success_close_an_assignment_alike(api, runner, clock):
    outcome = {"family": "bernoulli", "window_seconds": 60, "default": 0}
    test = api.create_test(blinded=True, arms=["a"], outcome=outcome)
    assigned = test.post("assignments", {"units": ["buyer", "silent"]})["assignments"]
    test.report_value(assigned[:1], 1)
    clock.advance(7200)
    site = runner.get_handle(test.id)
    assert test.get("units/silent")["state"] == "defaulted"
    for unit in ("buyer", "silent"):
        assert site.get(f"units/{unit}")["state"] == "closed"
        assert site.next(unit=unit)["assignment_state"] == "closed"
    assert site.cancel(assigned[0]["id"], expect=409) == site.cancel(assigned[1]["id"], expect=409)


def test_a_runner_retries_safely_and_finishes_a_test(api, runner):
    test = api.create_test(blinded=True, question={"type": "best_arm"}, seed=1)
    site = runner.get_handle(test.id)
    first = site.next()
    outcome = {"assignment": first["assignment"], "value": first["arm"] == "b", "id": "row-1"}
    assert [site.report(outcome)["duplicates"] for _ in range(2)] == [0, 1]
    site.run_until_stopped(lambda arm: arm == "b")
    decision = test.get_status()["decision"]
    assert decision["arm"] == site.next()["arm"] == "b"
    shown = {name: decision[name] for name in ("verdict", "arm", "reason", "at")}
    assert site.get_status()["decision"] == shown
    assert site.get_status()["arms"] == [{"id": "a"}, {"id": "b"}]
    site.get("allocation", expect=403)


def test_blinding_follows_a_new_test_of_the_same_id(api, runner):
    test = api.create_test(id="t")
    assert "progress" in runner.get_handle("t").next()
    api.request("DELETE", test.path, expect=204)
    api.create_test(id="t", blinded=True)
    assert "progress" not in runner.get_handle("t").next()


def test_a_dose_trial_runs_blind_and_accepts_every_toxicity(api, runner):
    test = api.create_test(
        blinded=True,
        question={"type": "tolerated_dose", "target": 0.3},
        arms=[{"id": "low", "dose": 10}, {"id": "high", "dose": 20}],
        safety={"target": 0.3, "cohort_size": 3},
        stopping={"max_observations": 30},
    )
    site = runner.get_handle(test.id)
    cohort = site.post("assignments", {"units": ["p1", "p2", "p3"]})["assignments"]
    assert [item["arm"] for item in cohort] == ["low"] * 3
    site.report([{"unit": "p1", "toxicity": True}, {"unit": "p2", "toxicity": False}])
    waiting = site.next()
    details = {wait["reason"]: wait["detail"] for wait in waiting["waiting_for"]}
    assert waiting["arm"] is None
    assert cohort[2]["id"] in details["cohort"]

    probes = [site.report({"unit": unit, "toxicity": False}, expect=409) for unit in ("p1", "p2")]
    assert probes[0] == probes[1]
    assert site.report({"assignment": cohort[1]["id"], "toxicity": True})["accepted"] == 1
    assert test.get_arm_values("toxicities")["low"] == 2
    seen = [
        site.post(f"assignments/{cohort[0]['id']}/dose-given", {"arm": "low", "reason": "Checked"}),
        site.post(f"assignments/{cohort[2]['id']}/not-evaluable", {"reason": "Withdrew"}),
        site.get("units/p1"),
        site.get_status()["arms"],
    ]
    assert "toxicit" not in json.dumps(seen)
    assert "trial" not in site.get_status()
