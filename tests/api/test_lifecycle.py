"""Creating, listing and deleting tests, and changing their status."""

import json

import pytest

from tests.support.client import (
    build_design,
    build_threshold,
    build_totals,
    get_counts,
    get_error_pointers,
    run_in_parallel,
)


def test_creation_fills_in_defaults_and_restates_the_question(api):
    created = api.post("/v1/tests", build_design(question=build_threshold("min", 0.25)), expect=201)
    defaults = {
        "outcome": {"family": "bernoulli"},
        "delta": 0.05,
        "epsilon": 0,
        "sampling": {"rule": "murphy"},
        "stopping": {"rule": "mixture"},
        "status": "running",
    }
    assert {name: created[name] for name in defaults} == defaults
    assert "lowest mean of 2 arms below or above 0.25" in created["summary"]
    assert api.get_handle(created["id"]).get_status() == created


def test_the_same_id_accepts_only_the_same_design(api):
    test = api.create_test(id="t", seed=1)
    test.report(build_totals("a", 4, 2))
    before = test.get_status()
    assert api.post("/v1/tests", build_design(id="t", delta=0.05)) == before
    for name, value in {"arms": ["a", "b", "c"], "delta": 0.1, "seed": 2}.items():
        problem = api.post("/v1/tests", build_design(id="t", **{name: value}), expect=409)
        assert get_error_pointers(problem) == [f"/{name}"]
    assert test.get_status() == before


def test_data_follows_the_arms_id_through_new_labels_and_order(api):
    test = api.create_test(id="t", arms=[{"id": "a", "label": "Old"}, {"id": "b", "label": "Bee"}])
    test.report(build_totals("a", 4, 1))
    api.post("/v1/tests", build_design(id="t", arms=["b", {"id": "a", "label": "New"}]))
    test.report(build_totals("b", 2, 1))
    assert test.get_arm_values("label") == {"a": "New", "b": "Bee"}
    assert test.get_arm_values("mean") == {"a": 0.25, "b": 0.5}


def test_parallel_retries_of_a_creation_make_one_test(api):
    responses = run_in_parallel(
        lambda _: api.post("/v1/tests", build_design(), key="k", expect=(200, 201)), range(8)
    )
    (listed,) = api.get_all_pages("/v1/tests", "tests")
    assert {response["id"] for response in responses} == {listed["id"]}
    api.post("/v1/tests", build_design(delta=0.1), key="k", expect=422)


@pytest.mark.parametrize("action", ["resume", "stop"])
def test_a_paused_test_accepts_outcomes_but_neither_assigns_nor_decides(api, action):
    test = api.create_test()
    assert test.post("pause")["status"] == "paused"
    assert (test.next()["assignment"], test.assign(2)) == (None, [])
    response = test.report(build_totals("a", 100, 100))
    assert (get_counts(response), response["decision"]) == ((1, 0, 0), None)
    assert test.get_blockers() == ["resume"]
    assert test.post(action)["decision"]["verdict"] == "above"


def test_stopping_manually_is_inconclusive_and_final(api):
    test = api.create_test(stopping={"min_observations": 101})
    test.report(build_totals("a", 100, 100))
    test.assert_rejected("archive", status=409)
    decision = test.post("stop", {"reason": "Out of budget"})["decision"]
    assert (decision["verdict"], decision["reason"]) == ("inconclusive", "manual")
    assert test.post("stop")["decision"] == decision
    test.assert_rejected("resume", status=409)
    test.assert_rejected("pause", status=409)
    assert [entry["data"] for entry in test.get_log("stopped")] == [{"reason": "Out of budget"}]


def test_lists_are_paged_and_filtered(api):
    def list_ids(query=""):
        return "".join(item["id"] for item in api.get_all_pages("/v1/tests", "tests", 2, query))

    tests = {name: api.create_test(id=name) for name in "abcde"}
    tests["b"].post("pause")
    tests["c"].post("stop")
    tests["c"].post("archive")
    assert (list_ids(), list_ids("status=paused"), list_ids("archived=true")) == ("edba", "b", "c")
    tests["c"].post("unarchive")
    assert list_ids() == "edcba"


def test_assignments_and_the_log_are_paged(api, clock):
    test = api.create_test()
    assigned = test.assign(5)
    clock.advance(1.5)
    test.report_value(assigned[1:2], 1)
    ids = [item["id"] for item in assigned]
    for query, expected in [("", ids), ("only_open=true", ids[:1] + ids[2:])]:
        listed = api.get_all_pages(f"{test.path}/assignments", "assignments", 2, query)
        assert [item["id"] for item in listed] == expected
    log = api.get_all_pages(f"{test.path}/log", "entries", 2)
    assert [entry["kind"] for entry in log] == ["created", *["assigned"] * 5, "outcome", "judged"]
    assert [entry["seq"] for entry in log] == list(range(1, 9))
    assert (log[6]["by"], log[6]["at"]) == ("admin", "2027-01-15T08:00:01.500Z")


def test_a_deleted_test_leaves_nothing_to_its_successor(api):
    test = api.create_test(id="t")
    old = test.post("next", {"unit": "u1"}, key="k")["assignment"]
    api.request("DELETE", test.path, expect=204)
    api.request("DELETE", test.path, expect=404)
    test.post("next", expect=404)
    api.create_test(id="t", arms=["x"])
    assert test.post("next", {"unit": "u1"}, key="k")["arm"] == "x"
    test.assert_rejected("outcomes", {"assignment": old, "value": 1})


def test_no_response_holds_the_seed(api):
    seed = 8_675_309_424_242
    test = api.create_test(id="t", seed=seed)
    responses = [
        api.post("/v1/tests", build_design(id="t", seed=seed)),
        api.post("/v1/tests", build_design(id="t", seed=1), expect=409),
        test.next(unit="u1"),
        test.report({"unit": "u1", "value": 1}),
        test.post("stop"),
        test.get("assignments"),
        test.get_log(),
        api.get("/v1/tests"),
    ]
    assert str(seed) not in json.dumps(responses)
