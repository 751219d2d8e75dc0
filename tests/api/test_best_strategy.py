"""Learning a search strategy live."""

import random
import time

import numpy as np
import pytest

from murphy.engine.commands import ClaimReview, FinishReview
from murphy.engine.policies.review import LEASE_SECONDS
from murphy.errors import ValidationError
from murphy.search.parse import parse_structure
from murphy.search.strategies.serialization import parse_strategy
from tests.audit.support import on_sqlite
from tests.search import brute_force
from tests.support.client import build_totals, get_counts, get_error_pointers
from tests.support.storage import REVIEW_POOL, expire_due_tests, on_postgresql, run_due_reviews

STRUCTURE = {
    "experiments": [
        {"id": "a", "cost": 2},
        {"id": "b", "cost": 3},
        {"id": "c", "cost": 1, "requires": ["b"]},
        {"id": "known", "cost": 4, "probability": 0.5},
    ],
    "goal": {"or": ["a", {"and": ["b", "c"]}, "known"]},
}
TRUE_PROBABILITIES = {"a": 0.1, "b": 0.9, "c": 0.8, "known": 0.5}
DECISIVE_TOTALS = [build_totals(arm, 1000, 1000 * TRUE_PROBABILITIES[arm]) for arm in "abc"]
INDECISIVE_TOTALS = [build_totals(arm, 2, 1) for arm in "abc"]


def build_strategy_design(mode="samples", structure=STRUCTURE, **fields):
    question = {"type": "best_strategy", "structure": structure, "mode": mode}
    return {"question": question, "epsilon": 0.3, "seed": 1} | fields


def create_strategy_test(api, mode="samples", **fields):
    return api.get_handle(
        api.post("/v1/tests", build_strategy_design(mode, **fields), expect=201)["id"]
    )


@pytest.fixture
def run_reviews(store, monkeypatch):
    """Runs the reviews that are due, without the second that a child takes to start."""
    monkeypatch.setattr(REVIEW_POOL, "run_job", lambda call, *args, timeout: call(*args))
    return lambda: run_due_reviews(store)


def compute_regret(strategy, p):
    structure = parse_structure(STRUCTURE, [])
    cost = brute_force.evaluate_strategy(structure, parse_strategy(structure, strategy, []), p)
    return cost - brute_force.compute_optimum(structure, p)


def assert_valid_decision(decision):
    assert (decision["verdict"], decision["guarantee"]) == ("strategy", "exact")
    assert (
        compute_regret(decision["strategy"], [*TRUE_PROBABILITIES.values()])
        <= decision["regret_bound"] + 1e-9
    )
    assert decision["regret_bound"] <= 0.3


def execute_strategy(strategy, rng):
    nodes, results, at = {node["id"]: node for node in strategy["nodes"]}, {}, strategy["root"]
    while at in nodes:
        name = nodes[at]["experiment"]
        results[name] = rng.random() < TRUE_PROBABILITIES[name]
        at = nodes[at]["on_success" if results[name] else "on_failure"]
    return results


@on_postgresql
def test_samples_lead_to_a_certified_strategy_on_a_real_server(live_api):
    test, rng = create_strategy_test(live_api), random.Random(1)
    deadline = time.monotonic() + 60
    while (status := test.get_status())["status"] == "running" and time.monotonic() < deadline:
        if "review" in test.get_blockers():
            time.sleep(0.02)
            continue
        assigned = test.assign(50)
        test.report(
            [
                {"assignment": g["id"], "value": rng.random() < TRUE_PROBABILITIES[g["arm"]]}
                for g in assigned
            ]
        )
    assert_valid_decision(status["decision"])
    assert [arm["id"] for arm in status["arms"]] == ["a", "b", "c"]
    assert status["strategy"] == status["decision"]["strategy"]
    started = [entry["seq"] for entry in test.get_log("review_started")]
    assert [entry["data"]["as_of"] for entry in test.get_log("reviewed")] == started


@on_sqlite
def test_searches_lead_to_a_certified_strategy(api, run_reviews):
    test, rng = create_strategy_test(api, "searches"), random.Random(1)
    run_counts = dict.fromkeys(TRUE_PROBABILITIES, 0)
    for _ in range(100):
        run_reviews()
        batch = test.post("assignments", {"count": 20})
        if batch["decision"]:
            break
        reports = [
            {
                "assignment": item["id"],
                "results": execute_strategy(batch["strategies"][item["strategy"]], rng),
            }
            for item in batch["assignments"]
        ]
        assert get_counts(test.report(reports)) == (20, 0, 0)
        run_counts = {
            name: n + sum(name in r["results"] for r in reports) for name, n in run_counts.items()
        }
    assert_valid_decision(batch["decision"])
    assert test.get_arm_values("observations") == {arm: run_counts[arm] for arm in "abc"}
    assert (test.get_status()["dropped"], test.get_status()["open_assignments"]) == (0, 0)


@on_sqlite
def test_the_bound_is_the_worst_regret_in_the_intervals_and_open_outcomes_widen_them(
    api, run_reviews
):
    bounds = []
    for left_open in (0, 30):
        test = create_strategy_test(api)
        assigned = test.assign(90 + left_open)[left_open:]
        test.report([{"assignment": g["id"], "value": i % 3 == 0} for i, g in enumerate(assigned)])
        run_reviews()
        status = test.get_status()
        box = np.array([*(arm["interval"] for arm in status["arms"]), [0.5, 0.5]])
        corners = [box[range(4), [*ends, 0]] for ends in np.ndindex(2, 2, 2)]
        inside = np.random.default_rng(1).uniform(*box.T, (10, 4))
        worst = max(compute_regret(status["strategy"], p) for p in (*corners, *inside))
        assert status["regret_bound"] == pytest.approx(worst)
        assert status["interval_level"] == pytest.approx(1 - 0.05 / 3)
        bounds.append(worst)
    assert bounds[0] < bounds[1]


def test_a_search_counts_once_and_only_what_ran(api):
    test = create_strategy_test(api, "searches")
    first, second = test.next(), test.next()
    assert first["arm"] is None
    assert first["strategy"]["order"] == ["c", "a", "b", "known"]
    report = {"assignment": first["assignment"], "results": {"b": False, "c": False, "known": True}}
    assert get_counts(test.report([report, report])) == (1, 1, 0)
    assert get_counts(test.report(report)) == (0, 1, 0)
    assert test.get_arm_values("observations") == {"a": 0, "b": 1, "c": 0}
    assert [item["state"] for item in test.get("assignments")["assignments"]] == ["settled", "open"]
    assert test.get_status()["open_assignments"] == 1
    assert test.assert_rejected("outcomes", report | {"results": {"a": True}}, 409) == ["/results"]
    for results, pointer in [
        ({"b": False, "c": True}, "/results/c"),
        ({"c": False}, "/results/c"),
        ({"z": True}, "/results/z"),
        ({"a": "yes"}, "/results/a"),
        ({}, "/results"),
    ]:
        body = {"assignment": second["assignment"], "results": results}
        assert test.assert_rejected("outcomes", body) == [pointer]
    assert test.assert_rejected("outcomes", {"arm": "a", "value": 1}) == ["/value"]
    inner = report | {"assignment": second["assignment"][:-1] + "5"}
    assert test.assert_rejected("outcomes", inner) == ["/assignment"]
    assert create_strategy_test(api).assert_rejected("outcomes", report) == ["/results"]


def test_cancelled_and_expired_searches_are_dropped_completely(api, store, clock):
    test = create_strategy_test(
        api, "searches", outcome={"window_seconds": 10, "default": "missing"}
    )
    assigned = test.assign(20)
    assert test.cancel(assigned[1]["id"])["state"] == "cancelled"
    clock.advance(10.5)
    expire_due_tests(store)
    assert get_counts(test.report({"assignment": assigned[0]["id"], "results": {"a": True}})) == (
        0,
        0,
        1,
    )
    status = test.get_status()
    assert (status["dropped"], status["observations"], status["open_assignments"]) == (20, 0, 0)
    assert len(test.get_log("expired")) == 19


@on_sqlite
@pytest.mark.parametrize(
    ("data", "verdict"), [(DECISIVE_TOTALS, "strategy"), (INDECISIVE_TOTALS, "inconclusive")]
)
def test_a_test_at_its_maximum_gets_a_last_review(api, run_reviews, data, verdict):
    test = create_strategy_test(
        api, stopping={"max_observations": sum(item["count"] for item in data)}
    )
    run_reviews()
    assert test.report(data)["status"] == "running"
    run_reviews()
    assert test.get_status()["decision"]["verdict"] == verdict


@on_sqlite
def test_only_a_review_after_the_minimums_decides(api, store, clock, run_reviews):
    test = create_strategy_test(api, stopping={"min_seconds": 100})
    test.report(DECISIVE_TOTALS)
    run_reviews()
    assert test.get_status()["regret_bound"] <= 0.3
    clock.advance(100.5)
    expire_due_tests(store)
    assert test.get_blockers() == ["review"]
    run_reviews()
    assert_valid_decision(test.get_status()["decision"])


def test_a_vouch_replaces_a_review_that_still_penalizes_missing_outcomes(api, store, run_reviews):
    test = create_strategy_test(api)
    test.cancel(test.assign(1)[0]["id"])
    claim = store.writer.submit_command(test.id, ClaimReview())
    test.post("vouch")
    run_reviews()
    assert [entry["data"]["as_of"] > claim["lease"] for entry in test.get_log("reviewed")] == [True]


def test_a_dead_workers_review_is_reassigned_when_its_lease_ends(api, store, clock, run_reviews):
    test = create_strategy_test(api)
    claim = store.writer.submit_command(test.id, ClaimReview())
    test.report(INDECISIVE_TOTALS)
    run_reviews()
    assert "strategy" not in test.get_status()
    clock.advance(LEASE_SECONDS + 1)
    run_reviews()
    stale = FinishReview(token=claim["token"], lease=claim["lease"], result={"bound": np.zeros(1)})
    store.writer.submit_command(test.id, stale)
    assert (test.get_status()["status"], len(test.get_log("reviewed"))) == ("running", 1)


@on_sqlite
def test_a_failed_review_shows_and_is_retried(api, store, clock, run_reviews, monkeypatch):
    def raise_timeout(*_, timeout):
        raise ValidationError("Out of time.")

    test = create_strategy_test(api)
    test.report(DECISIVE_TOTALS)
    with monkeypatch.context() as patch:
        patch.setattr(REVIEW_POOL, "run_job", raise_timeout)
        run_reviews()
    assert "Out of time." in test.get_status()["waiting_for"][0]["detail"]
    clock.advance(3)
    run_reviews()
    assert_valid_decision(test.get_status()["decision"])


@on_sqlite
def test_unsuitable_designs_are_rejected(api):
    def build_flat_structure(size, **more):
        names = [f"e{index}" for index in range(size)]
        return {"experiments": [{"id": n, "cost": 1, **more} for n in names], "goal": {"or": names}}

    for body, pointer in [
        (build_strategy_design(epsilon=0), "/epsilon"),
        (build_strategy_design(outcome={"family": "poisson"}), "/outcome/family"),
        (build_strategy_design(stopping={"rule": "box"}), "/stopping/rule"),
        (build_strategy_design(sampling={"rule": "murphy"}), "/sampling/rule"),
        (build_strategy_design(arms=["known"]), "/arms/0"),
        (
            build_strategy_design(structure=build_flat_structure(13)),
            "/question/structure/experiments",
        ),
        (
            build_strategy_design(structure=build_flat_structure(2, probability=0.5)),
            "/question/structure/experiments",
        ),
        (
            build_strategy_design("searches", outcome={"window_seconds": 5, "default": 0}),
            "/outcome/default",
        ),
        (build_strategy_design("searches", assigned_by="caller"), "/assigned_by"),
    ]:
        assert get_error_pointers(api.post("/v1/tests", body, expect=422)) == [pointer]
    assert api.get("/v1/tests")["tests"] == []


def create_two_step_search(api, known, **fields):
    experiments = [{"id": "a", "cost": 1, "probability": known}, {"id": "b", "cost": 50}]
    structure = {"experiments": experiments, "goal": {"or": ["a", "b"]}}
    question = {"type": "best_strategy", "structure": structure, "mode": "searches"}
    body = {"question": question, "epsilon": 0.1, **fields}
    return api.get_handle(api.post("/v1/tests", body, expect=201)["id"])


def test_searches_that_run_no_unknown_count_towards_the_maximum(api):
    test = create_two_step_search(api, 1, stopping={"max_observations": 3})
    for _ in range(3):
        test.report({"assignment": test.next()["assignment"], "results": {"a": True}})
    assert test.next()["assignment"] is None


def test_a_search_is_not_closed_by_its_first_step(api):
    test = create_two_step_search(api, 0.5)
    report = {"assignment": test.next()["assignment"], "results": {"a": False}}
    assert test.assert_rejected("outcomes", report) == ["/results"]
    assert get_counts(test.report(report | {"cut_short": True})) == (1, 0, 0)
