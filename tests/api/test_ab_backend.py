"""Allocations, units and the sample ratio check, as an A/B backend uses them."""

from collections import Counter
from hashlib import sha256

import numpy as np
import pytest
from scipy.stats import chisquare

from tests.support.client import DAY, build_totals, get_counts

BEST = {"type": "best_arm", "goal": "max"}
BEATS = {"type": "beats_control", "control": "a", "goal": "max"}
WINDOW = {"window_seconds": DAY, "default": 0}


def build_allocation_totals(version, *arms, mode="increment"):
    return [build_totals(*arm, mode, allocation=version) for arm in arms]


def hash_unit(salt, unit):
    return int.from_bytes(sha256(f"{salt}:{unit}".encode()).digest()[:6]) / 2**48


def enrol_units(test, count):
    return test.post("assignments", {"units": [f"u{i}" for i in range(count)]})["assignments"]


def test_the_documented_hash_vectors(pytestconfig):
    page = (pytestconfig.rootpath / "docs/ab.md").read_text()
    for unit in ("u1", "42", "ユーザー"):
        assert f"| `5f3a9c1e` | `{unit}` | {hash_unit('5f3a9c1e', unit):.12f} |" in page


def test_draws_and_buckets_follow_the_recorded_probabilities(api):
    sampling = {"rule": "fixed", "weights": {"a": 3, "b": 1, "c": 1}}
    test = api.create_test(question=BEST, arms=list("abc"), sampling=sampling, seed=1)
    allocation = test.get("allocation")
    assert [arm["probability"] for arm in allocation["arms"]] == pytest.approx([0.6, 0.2, 0.2])
    drawn = Counter(item["arm"] for item in test.assign(3000))
    bucketed = Counter(
        next(arm["id"] for arm in allocation["arms"] if hash_unit("salt", unit) < arm["below"])
        for unit in range(3000)
    )
    for arm_counts in (drawn, bucketed):
        assert chisquare([arm_counts[arm] for arm in "abc"], [1800, 600, 600]).pvalue > 0.001


def test_the_allocation_is_cached_until_it_changes(api):
    test = api.create_test(question=BEST)
    path = f"{test.path}/allocation"
    unchanged = {"If-None-Match": api.send("GET", path).headers["ETag"]}
    assert api.send("GET", path, None, unchanged).status_code == 304
    test.report(build_allocation_totals(1, ("a", 1000, 100), ("b", 1000, 110)))
    assert api.get(path, headers=unchanged)["version"] == 2
    api.create_test().get("allocation", expect=404)


def test_a_report_against_an_allocation_covers_every_arm(api):
    test = api.create_test(question=BEST)
    assert test.assert_rejected("outcomes", build_allocation_totals(1, ("a", 1000, 0))) == [
        "/0/arm"
    ]
    assert test.assert_rejected(
        "outcomes", build_allocation_totals(9, ("a", 1, 0), ("b", 1, 0))
    ) == ["/0/allocation"]
    assert test.assert_rejected("outcomes", [build_totals("a", 9, 1), build_totals("b", 9, 1)]) == [
        "/0/arm"
    ]
    response = test.report(build_allocation_totals(1, ("a", 1000, 0), ("b", 1000, 200)))
    assert (response["decision"]["verdict"], response["decision"]["arm"]) == ("winner", "b")
    assert test.next(unit="new")["arm"] == test.get("allocation")["serve"] == "b"


def test_cumulative_totals_count_once_for_each_allocation(api):
    test = api.create_test(question=BEST)
    monday = build_allocation_totals(1, ("a", 500, 50), ("b", 500, 50), mode="cumulative")
    tuesday = build_allocation_totals(1, ("a", 700, 70), ("b", 700, 70), mode="cumulative")
    test.report(monday)
    assert get_counts(test.report(monday)) == (0, 2, 0)
    test.report(
        tuesday + build_allocation_totals(2, ("a", 100, 9), ("b", 100, 9), mode="cumulative")
    )
    assert test.get_arm_values("observations") == {"a": 800, "b": 800}
    assert test.assert_rejected("outcomes", monday) == ["/0/count"]


def test_late_outcomes_score_under_their_own_allocation(api):
    def measure_progress(order):
        test = api.create_test(question=BEST, seed=3, delta=1e-30, arms=list("abc"))
        early = test.assign(60)
        test.report(build_allocation_totals(1, ("a", 300, 30), ("b", 300, 60), ("c", 300, 45)))
        assert test.get("allocation")["version"] > 1
        if order == "by assignment":
            test.report([{"assignment": a["id"], "value": a["arm"] == "b"} for a in early])
        else:
            drawn = Counter(item["arm"] for item in early)
            test.post("void", {"assignments": [item["id"] for item in early]})
            test.report(
                build_allocation_totals(
                    1, *((arm, n, n * (arm == "b")) for arm, n in drawn.items())
                )
            )
        return test.get_status()["progress"]

    assert 0 < measure_progress("by assignment") == pytest.approx(measure_progress("as totals"))


def test_a_sample_ratio_mismatch_blocks_the_verdict_until_it_is_acknowledged(api):
    test = api.create_test(question=BEATS)
    test.post("acknowledge", expect=409)
    response = test.report(build_allocation_totals(1, ("a", 5000, 100), ("b", 4000, 400)))
    assert (response["status"], test.get_blockers()) == ("running", ["traffic_mismatch"])
    assert len(test.get_log("warning")) == 1
    assert test.next()["assignment"]
    status = test.post("acknowledge", {"reason": "A cache served a to bots"})
    assert status["decision"]["verdict"] == "beats_control"
    assert status["warnings"][0]["acknowledged"]


def test_a_callers_declared_split_is_checked(api):
    sampling = {"rule": "fixed", "weights": {"a": 1, "b": 1}}
    test = api.create_test(question=BEST, assigned_by="caller", sampling=sampling)
    assert test.assert_rejected("outcomes", build_totals("a", 5000, 50)) == ["/arm"]
    test.report([build_totals("a", 5000, 50), build_totals("b", 5050, 50)])
    assert not test.get_status()["warnings"]
    test.report([build_totals("a", 5000, 50), build_totals("b", 4000, 40)])
    assert test.get_status()["warnings"]


def test_voided_bots_are_neither_failures_nor_open(api, clock):
    test = api.create_test(question=BEATS, outcome=WINDOW)
    units = [item["unit"] for item in enrol_units(test, 100)]
    test.report([{"unit": unit, "value": 1} for unit in units[45:55]])
    response = test.post("void", {"units": [*units[:50], "u0", "stranger"]})
    assert response == {"voided": 50, "duplicates": 1, "unknown": 1}
    clock.advance(DAY + 10)
    status = test.get_status()
    assert (status["observations"], status["open_assignments"], status["voided"]) == (50, 0, 50)
    assert sum(arm["observations"] * arm["mean"] for arm in status["arms"]) == pytest.approx(5)
    version = test.get("allocation")["version"]
    test.post("void", {"units": units})
    assert (test.get_status()["observations"], test.get_status()["progress"]) == pytest.approx(
        (0, 0)
    )
    assert test.get("allocation")["version"] >= version > 1


def test_voiding_removes_the_evidence_from_bots(api):
    test = api.create_test(question={"type": "threshold", "of": "min", "threshold": 0.5})
    assignments = enrol_units(test, 100)
    test.report([{"unit": item["unit"], "value": 1} for item in assignments if item["arm"] == "a"])
    test.post("void", {"units": [item["unit"] for item in assignments if item["arm"] == "b"]})
    assert {item["arm"] for item in test.assign(1)} == {"b"}
    test.post("void", {"units": [item["unit"] for item in assignments]})
    assert test.get_arm_values("interval")["a"] == [0, 1]


def test_a_units_outcomes_add_up_until_its_window_ends(api, clock):
    outcome = WINDOW | {"family": "bounded", "low": 0, "high": 100, "repeat": "sum"}
    test = api.create_test(question=BEATS, outcome=outcome)
    enrol_units(test, 3)
    test.report([{"unit": "u0", "value": 10}, {"unit": "u1", "value": 70}] * 2)
    assert test.get_status()["observations"] == 0
    clock.advance(DAY + 10)
    assert [item["value"] for item in test.get("assignments")["assignments"]] == [20, 100, 0]
    assert get_counts(test.report({"unit": "u0", "value": 5})) == (0, 0, 1)
    assert test.get_status()["observations"] == 3


def test_while_paused_everyone_gets_the_control(api):
    test = api.create_test(question=BEATS, arms=[{"id": "a", "payload": 7}, "b"])
    test.post("pause")
    response = test.next(unit="u")
    assert (response["assignment"], response["arm"], response["payload"]) == (None, "a", 7)


def test_an_arm_that_only_converts_sooner_does_not_beat_the_control(api, clock):
    rng, hour = np.random.default_rng(1), 3600
    test = api.create_test(question=BEATS, outcome=WINDOW, seed=1)
    converting = [item for item in test.assign(6000) if rng.random() < 0.1]
    clock.advance(60)
    assert (
        test.report_value([item for item in converting if item["arm"] == "b"], 1)["decision"]
        is None
    )
    clock.advance(23 * hour)
    test.report_value([item for item in converting if item["arm"] == "a"], 1)
    clock.advance(2 * hour)
    status = test.get_status()
    assert (status["observations"], status["decision"], status["warnings"]) == (6000, None, [])


def test_missing_users_are_never_mistaken_for_a_lift(api):
    for sizes in [(7000, 14_000), (1000, 820), (20, 0)]:
        test = api.create_test(question=BEATS, outcome=WINDOW)
        test.next()
        test.report(
            build_allocation_totals(
                1, *((arm, n, n // 20) for arm, n in zip("ab", sizes, strict=True))
            )
        )
        if test.get_status()["warnings"]:
            test.post("acknowledge")
        assert test.get_status()["decision"] is None
        assert test.get_log("warning") or sizes != (7000, 14_000)


def test_an_even_split_need_not_fetch_new_versions(api):
    arms = list("abcdefghijk")
    test = api.create_test(question=BEST, arms=arms, epsilon=0.01, sampling={"rule": "uniform"})
    for size in (1000, 10_000, 100_000):
        response = test.report(
            build_allocation_totals(1, *((a, size, size // 20) for a in arms), mode="cumulative")
        )
    assert response["decision"]["verdict"] == "winner"


def test_an_enrolled_unit_keeps_its_arm_during_a_pause(api):
    test = api.create_test(question=BEATS)
    unit = next(item["unit"] for item in enrol_units(test, 50) if item["arm"] == "b")
    test.post("pause")
    assert test.next(unit=unit)["arm"] == "b"


def test_beating_the_control_always_names_an_arm_to_serve(api):
    """Equal good arms are where pooled evidence would decide first."""
    test = api.create_test(question=BEATS, arms=list("abcde"), sampling={"rule": "uniform"})
    reports = [("a", 100, 10), *((arm, 100, 13) for arm in "bcde")]
    while not (decision := test.report(build_allocation_totals(1, *reports))["decision"]):
        pass
    assert decision["verdict"] == "beats_control"
    assert test.next()["arm"] == decision["arm"] != "a"
