"""Missing outcomes must not cause a verdict."""

from random import Random

import pytest

from murphy.audit.verify import verify_export
from tests.support.client import build_threshold, build_totals

BEATS = {"type": "beats_control", "control": "a"}
pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def report_filtered_values(test, assigned, values, is_kept):
    kept = [(item, value) for item, value in zip(assigned, values, strict=True) if is_kept(value)]
    test.report([{"assignment": item["id"], "value": value} for item, value in kept])


def assert_vouch_verifies(test):
    export = test.api.send("GET", f"{test.path}/export?format=jsonl")
    assert verify_export(export.data.splitlines(keepends=True)).kinds["vouched"]


def test_cancelling_failures_gives_no_verdict_until_someone_vouches(api):
    test = api.create_test(question=build_threshold("max", 0.5), arms=["a"])
    assigned = test.assign(40)
    test.report_value(assigned[::2], 1)
    for failure in assigned[1::2]:
        test.cancel(failure["id"])
    status = test.get_status()
    assert (status["decision"], test.get_blockers()) == (None, ["lost_assignments"])
    assert status["interval"][0] < 0.5
    assert [entry["data"] for entry in test.get_log("warning")] == status["warnings"] != []

    status = test.post("vouch", {"reason": "The rig was down for these"})
    assert (status["decision"]["verdict"], status["warnings"][0]["acknowledged"]) == ("above", True)
    assert any("Dropping 20" in line for line in status["decision"]["assumes"])
    assert_vouch_verifies(test)


@pytest.mark.parametrize(
    ("outcome", "rule", "level", "draw"),
    [
        ({"family": "bernoulli"}, "mixture", 0.5, lambda rng: rng.randrange(2)),
        ({"family": "bernoulli"}, "aggregate", 0.5, lambda rng: rng.randrange(2)),
        ({"family": "bounded", "low": 0, "high": 1}, "mixture", 0.5, Random.random),
        ({"family": "gaussian", "sigma": 1}, "mixture", 0, Random.gauss),
        ({"family": "gaussian", "sigma": 1}, "box", 0, Random.gauss),
        ({"family": "gaussian"}, "mixture", 0, Random.gauss),
        ({"family": "exponential"}, "mixture", 1, Random.expovariate),
    ],
)
@pytest.mark.parametrize("side", [1, -1])
def test_values_that_go_missing_on_one_side_give_no_verdict(
    api, clock, outcome, rule, level, draw, side
):
    window = {"window_seconds": 60, "default": "missing"}
    test = api.create_test(
        question=build_threshold("max", level),
        arms=["a"],
        outcome=outcome | window,
        stopping={"rule": rule},
    )
    rng, assigned = Random(1), test.assign(600)
    values = [draw(rng, 1) if draw is Random.expovariate else draw(rng) for _ in assigned]
    report_filtered_values(test, assigned, values, lambda value: side * (value - level) > 0)
    clock.advance(100)
    test.api.post(f"{test.path}/next")
    assert test.get_status()["decision"] is None
    test.cancel(test.get("assignments?only_open=true")["assignments"][0]["id"])
    assert test.post("vouch")["decision"]["verdict"] == ("above" if side > 0 else "below")


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_losses_that_favour_an_arm_give_no_lift(api, clock, family):
    """Each arm loses half its users, so there is no sample ratio mismatch."""
    outcome = {"family": family, "window_seconds": 60, "default": "missing"}
    test = api.create_test(question=BEATS, outcome=outcome, seed=1)
    rng = Random(1)
    values = {item["id"]: (item["arm"], rng.random() < 0.5) for item in test.assign(2000)}
    test.report(
        [
            {"assignment": name, "value": value}
            for name, (arm, value) in values.items()
            if rng.random() < (0.8 if value == (arm == "b") else 0.2)
        ]
    )
    clock.advance(100)
    test.post("resume")
    assert test.get_status()["decision"] is None
    assert test.get_arm_values("observations")["b"] > 400
    assert test.get_status()["arms"][1]["lift_interval"][0] < 0
    assert test.post("vouch")["decision"]["verdict"] == "beats_control"
    assert_vouch_verifies(test)


@pytest.mark.parametrize("question", [build_threshold("max", 0.35), BEATS])
def test_a_few_cancellations_cost_little_and_need_no_assumption(api, question):
    def run_test(vouched):
        test, rng = (
            api.create_test(question=question, sampling={"rule": "uniform"}, seed=1),
            Random(1),
        )
        if vouched:
            test.post("vouch")
        test.report(
            [{"assignment": item["id"], "value": rng.random() < 0.3} for item in test.assign(20)]
        )
        for item in test.assign(3):
            test.cancel(item["id"])
        rates = {"a": 0.3, "b": 0.4}
        while assigned := test.assign(50):
            test.report(
                [{"assignment": e["id"], "value": rng.random() < rates[e["arm"]]} for e in assigned]
            )
        return test.get_status()

    default_status, vouched_status = run_test(False), run_test(True)
    assert (
        default_status["decision"]["verdict"]
        == vouched_status["decision"]["verdict"]
        != "inconclusive"
    )
    assert default_status["observations"] <= 1.25 * vouched_status["observations"]
    assert not default_status["warnings"]
    assert not any("Dropping" in line for line in default_status["decision"]["assumes"])


@pytest.mark.parametrize("question", [build_threshold("max", 0.35), BEATS])
def test_a_value_supplied_later_or_a_voiding_removes_the_penalty(api, clock, question):
    def measure_progress(loses):
        outcome = {"window_seconds": 60, "default": "missing"}
        test = api.create_test(question=question, outcome=outcome, seed=1, delta=1e-30)
        first, second, *rest = test.assign(60)
        test.report([{"assignment": item["id"], "value": item["arm"] == "b"} for item in rest])
        if loses:
            clock.advance(100)
            test.post("corrections", {"assignment": first["id"], "value": 1, "reason": "Found"})
            assert test.get_blockers() == ["lost_assignments"]
        else:
            test.report_value([first], 1)
        test.post("void", {"assignments": [second["id"]]})
        assert test.get_blockers() == []
        return test.get_status()["progress"]

    assert 0 < measure_progress(True) == pytest.approx(measure_progress(False))


def test_a_gaussian_dose_trial_tolerates_replaced_patients(api):
    test = api.create_test(
        question=BEATS,
        arms=["a", {"id": "b", "dose": 1}],
        outcome={"family": "gaussian"},
        safety={"target": 0.3, "cohort_size": 20, "controls": 20},
        stopping={"max_observations": 1200},
        seed=1,
    )
    for item in test.assign(8):
        test.cancel(item["id"])
    rng, means = Random(1), {"a": 0, "b": 0.7}
    while assigned := test.assign(40):
        values = [(item["id"], rng.gauss(means[item["arm"]])) for item in assigned]
        test.report([{"assignment": name, "value": x, "toxicity": False} for name, x in values])
    status = test.get_status()
    assert status["decision"]["verdict"] == "beats_control"
    assert (
        -0.1 < status["arms"][1]["lift_interval"][0] < 0.7 < status["arms"][1]["lift_interval"][1]
    )


def test_a_test_that_fills_up_says_that_losses_counted_against_it(api):
    test = api.create_test(
        question=build_threshold("max", 0.5), arms=["a"], stopping={"max_observations": 20}
    )
    for item in test.assign(20):
        test.cancel(item["id"])
    test.report_value(test.assign(20), 1)
    before = test.get_status()
    assert "counted against one: 20." in before["decision"]["summary"]
    after = test.post("vouch")
    assert before["interval"][0] < 0.5 < after["interval"][0]
    assert after["decision"] == before["decision"]
    assert_vouch_verifies(test)


def test_conversions_sent_by_arm_alone_give_no_verdict(api):
    def create_with_only_successes():
        test = api.create_test(question=build_threshold("max", 0.2), assigned_by="caller")
        assert test.report([{"arm": "a", "value": 1}] * 50)["decision"] is None
        assert test.get_blockers() == ["failures"]
        return test

    assert (
        create_with_only_successes().report([build_totals(arm, 2000, 0) for arm in "ab"])[
            "decision"
        ]["verdict"]
        == "below"
    )
    assert create_with_only_successes().post("vouch")["decision"]["verdict"] == "above"


def test_a_vouch_for_losses_does_not_cover_conversions_that_come_later(api):
    test = api.create_test(question=build_threshold("max", 0.2), arms=["a"])
    test.cancel(test.next()["assignment"])
    assert (test.get_status()["vouched"], test.post("vouch")["vouched"]) == (False, True)
    test.post("vouch")
    assert test.report({"arm": "a", "value": 1})["decision"] is None
    assert test.report([{"arm": "a", "value": 1}] * 50)["decision"] is None
    assert test.get_blockers() == ["failures"]
    assert test.post("vouch")["decision"]["verdict"] == "above"
    assert len(test.get_log("vouched")) == 2
    assert_vouch_verifies(test)


def test_the_failures_blocker_does_not_return_after_its_vouch(api):
    test = api.create_test(question=build_threshold("max", 0.9), arms=["a"])
    test.report([{"arm": "a", "value": 1}] * 3)
    assert test.post("vouch")["decision"] is None
    assert test.report([{"arm": "a", "value": 1}] * 100)["decision"]["verdict"] == "above"
    assert_vouch_verifies(test)
