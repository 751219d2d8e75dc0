"""Whatever the service has done, its export verifies."""

import random
from datetime import UTC, datetime

import pytest

from murphy.api.files import chunks
from murphy.engine.commands import (
    Cancel,
    ChangeStatus,
    ClaimReview,
    Command,
    FinishReview,
    ReportAndAssign,
)
from tests.audit.support import (
    assert_verifies,
    export_records,
    get_discrepancy,
    on_sqlite,
    recompute_chain,
)
from tests.support.client import build_design, build_totals
from tests.support.storage import apply_in_one_transaction, run_due_reviews

BEST = {"type": "best_arm", "goal": "max"}
BEATS = {"type": "beats_control", "control": "a", "goal": "max"}
TREE = {"max": [{"id": "left", "min": ["a", "b"]}, "c"]}
WINDOW = {"window_seconds": 60, "grace_seconds": 30, "default": 0}
STRUCTURE = {
    "experiments": [{"id": "a", "cost": 2}, {"id": "b", "cost": 3}],
    "goal": {"or": ["a", "b"]},
}
MINIMUMS = {"min_observations": 25, "min_seconds": 100}
DESIGNS = {
    "threshold": build_design(outcome=WINDOW),
    "minimums": build_design(outcome=WINDOW | {"default": "missing"}, stopping=MINIMUMS),
    "unknown variance": build_design(outcome={"family": "gaussian"}),
    "best move": {"question": {"type": "best_move", "tree": TREE}},
    "tree threshold": {"question": {"type": "threshold", "tree": TREE, "threshold": 0.5}},
    "best arm": build_design(question=BEST, outcome=WINDOW, stopping=MINIMUMS),
    "sums": build_design(question=BEATS, outcome=WINDOW | {"repeat": "sum", "family": "gaussian"}),
}


def create_seeded_test(api, body):
    return api.get_handle(api.post("/v1/tests", body | {"seed": 1}, expect=201)["id"])


def upload_csv(test, text):
    test.post("outcomes", text.encode(), headers={"Content-Type": "text/csv"})


def test_the_export_of_a_finished_test_verifies(api):
    test = api.create_test(id="t", arms=[{"id": "a", "label": "Ä"}, {"id": "b", "label": "x"}])
    test.run_until_stopped(lambda arm: arm == "b")
    api.post("/v1/tests", build_design(id="t", arms=[{"id": "a", "label": "new"}, "b"]))
    test.report({"arm": "a", "value": 1, "id": "after the stop"})
    test.post("archive")
    test.post("unarchive", {"reason": "A line\nbreak"})
    assert_verifies(test, "decided", "relabelled", "archived", "unarchived")


@on_sqlite
@pytest.mark.parametrize("name", DESIGNS)
def test_exports_of_random_histories_verify(api, store, clock, name):
    test, rng, assigned = create_seeded_test(api, DESIGNS[name]), random.Random(name), []
    arms = list(test.get_arm_values("mean"))

    def draw_outcome():
        assignment = rng.choice(assigned[-6:])
        named = rng.choice([{"assignment": assignment["id"]}] * 2 + [{"arm": assignment["arm"]}])
        if "unit" in assignment and rng.random() < 0.5:
            named = {"unit": assignment["unit"]}
        extra = rng.choice([{}, {"id": str(rng.random())}, {"at": clock.now - 20.0004}])
        return named | extra | {"value": float(rng.random() < 0.5)}

    def draw_command():
        roll, by = rng.random(), rng.choice(["one", "other"])
        if roll < 0.35 or not assigned:
            return ReportAndAssign(by=by, units=rng.choices([None, f"u{rng.randrange(40)}"], k=2))
        if roll < 0.8:
            outcomes = [draw_outcome() for _ in range(rng.randint(1, 3))]
            return ReportAndAssign(by=by, outcomes=outcomes, units=[None] * rng.randrange(2))
        if roll < 0.85:
            return ReportAndAssign(
                by=by, outcomes=[build_totals(arm, 3, 1.0, variance=1 / 3) for arm in arms]
            )
        if roll < 0.9:
            return Cancel(by=by, assignment=rng.choice(assigned)["id"])
        return rng.choice(
            [Command(), ChangeStatus(action="pause"), *[ChangeStatus(action="resume")] * 4]
        )

    for step in range(1, 61):
        for result in apply_in_one_transaction(
            store, test.id, [draw_command() for _ in range(rng.randint(1, 4))]
        ):
            assigned += result.get("assignments", []) if isinstance(result, dict) else []
        clock.advance(rng.choice([0, 0.0007, 5, 40]))
        clock.now += 100 * (step == 30)  # an outage
        if step % 15 == 0:
            test.post("void", {"assignments": [rng.choice(assigned)["id"]]}, expect=(200, 409))
        if step % 6 == 0:
            correction = {"assignment": rng.choice(assigned)["id"], "value": 1, "reason": "Misread"}
            test.post("corrections", correction, expect=(200, 409))
    test.post("stop")
    assert_verifies(test, "assigned", "decided", "added" if name == "sums" else "outcome")


@on_sqlite
def test_outcomes_by_arm_that_settle_assignments(api):
    test = api.create_test(
        arms=list("abc"), sampling={"rule": "uniform"}, stopping=MINIMUMS, seed=1
    )
    test.assign(12)
    test.report([build_totals(arm, 20, 9, "cumulative") for arm in "cab"])
    test.report([build_totals("a", 20, 9, "cumulative"), build_totals("b", 21, 10, "cumulative")])
    test.report(build_totals(test.next()["arm"], 1, 1))
    assert_verifies(test, "pooled")


@on_sqlite
def test_an_outcome_that_missed_its_window_by_less_than_a_millisecond(api, clock):
    test = api.create_test(outcome=WINDOW)
    outcome = {"assignment": test.next()["assignment"], "value": 1}
    at = datetime.fromtimestamp(clock.now + 60.0004, UTC).isoformat()
    clock.advance(70)
    test.report(outcome | {"at": at})
    assert_verifies(test, "late")


@on_sqlite
def test_bucketed_totals_a_correction_and_a_mismatch(api):
    test = api.create_test(question=BEATS)
    test.report([build_totals("a", 1, 0, allocation=1), build_totals("b", 0, 0, allocation=1)])
    test.report([build_totals(arm, 90, 9, "cumulative", allocation=1) for arm in "ab"])
    position = test.get_log("outcome")[-1]["data"]["position"]
    correction = {
        "position": position,
        "allocation": 1,
        "count": 80,
        "sum": 7,
        "reason": "Recounted",
    }
    test.post("corrections", correction)
    test.report(
        [build_totals("a", 5000, 100, allocation=1), build_totals("b", 4000, 400, allocation=1)]
    )
    test.post("acknowledge", {"reason": "Bots"})
    assert_verifies(test, "allocated", "corrected", "warning", "acknowledged", "decided")


@on_sqlite
def test_an_export_with_a_declared_split_verifies(api):
    sampling = {"rule": "fixed", "weights": {"a": 1, "b": 1}}
    test = api.create_test(question=BEATS, assigned_by="caller", sampling=sampling)
    test.report([build_totals("a", 2, 1), build_totals("b", 0, 0)])
    assert_verifies(test, "outcome")


@on_sqlite
@pytest.mark.parametrize("min_observations", [0, 1000])
def test_uploads_in_chunks(api, clock, monkeypatch, min_observations):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 8)
    test = api.create_test(question=BEST, stopping={"min_observations": min_observations})
    upload_csv(test, "arm,allocation,value\n" + "a,1,1\nb,1,0\n" * 30 + "a,1,1\n" * 9)
    assert_verifies(test, "continued")
    clock.advance(1)
    test.report([build_totals(arm, 5, 2, allocation=1) for arm in "ab"])
    assert_verifies(test)


@on_sqlite
def test_an_upload_must_be_followed_by_its_evaluation(api, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 8)
    test = api.create_test()
    upload_csv(test, "arm,value\na,0\n" + "a,1\n" * 29)
    *kept, judged, decided = export_records(test)
    assert decided["kind"] == "decided"
    kept[0]["state"].update(status="running", decision=None, progress=0.0)
    assert get_discrepancy(recompute_chain(kept)).seq == judged["seq"]


@on_sqlite
@pytest.mark.parametrize("mode", ["samples", "searches"])
def test_exports_with_reviews_verify(api, store, clock, mode):
    question = {"type": "best_strategy", "structure": STRUCTURE, "mode": mode}
    test = create_seeded_test(api, {"question": question, "epsilon": 0.3})
    claim = store.writer.submit_command(test.id, ClaimReview())
    failed = FinishReview(token=claim["token"], lease=claim["lease"], failure="Too busy.")
    store.writer.submit_command(test.id, failed)
    clock.advance(10)
    for _ in range(3):
        run_due_reviews(store)
        results = {"results": {"a": False, "b": True}}
        outcomes = [
            {"assignment": item["id"]}
            | (results if mode == "searches" else {"value": item["arm"] == "b"})
            for item in test.assign(150)
        ]
        if outcomes:
            test.report(outcomes)
    assert_verifies(test, "review_failed", "reviewed", "decided")

    records = export_records(test)
    review = next(item for item in records if item["kind"] == "reviewed")
    review["data"]["regret_bound"] /= 2
    assert get_discrepancy(recompute_chain(records)).seq == review["seq"]
