"""Questions about trees, through the API."""

import numpy as np
import pytest

from murphy.procedures.registry import build_procedure, load_design
from tests.support.client import build_totals, get_error_pointers
from tests.support.simulation import simulate_runs

TREE = {"max": [{"id": "left", "min": ["a", "b"]}, "c", {"min": ["d", "e"]}]}


def create_tree_test(api, tree=TREE, question=None, **fields):
    design = {"question": {"type": "best_move", "tree": tree, **(question or {})}, **fields}
    return api.get_handle(api.post("/v1/tests", design, expect=201)["id"])


def report_sums(test, **sums):
    return test.report([build_totals(arm, 1000, total) for arm, total in sums.items()])


def test_a_live_test_takes_the_simulators_path_to_a_winner(api):
    test = create_tree_test(api, seed=7)
    values = {"a": 1, "b": 1, "c": 0, "d": 1, "e": 0}
    played = test.run_until_stopped(values.get)
    status, path = test.get_status(), []

    def draw_outcome(arms, _):
        path.append("abcde"[arms.item()])
        return np.array([values[path[-1]]], float)

    design = load_design(test.get_log("created")[0]["data"]["design"])
    simulate_runs(build_procedure(design), draw_outcome, 1, 7, 1000)
    assert played == path
    assert (status["decision"]["verdict"], status["decision"]["arm"]) == ("winner", "left")
    response = test.next()
    assert (response["assignment"], response["arm"], response["payload"]) == (None, "left", None)


def test_the_status_has_an_interval_for_each_move(api):
    test = create_tree_test(api, arms=[{"id": "c", "label": "Pass", "payload": 3}])
    assert [move["interval"] for move in test.get_status()["moves"]] == [[0, 1]] * 3
    assert report_sums(test, a=400, b=900, c=700, d=200)["decision"]["arm"] == "c"
    status = test.get_status()
    left, middle, right = status["moves"]
    assert [move["id"] for move in status["moves"]] == ["left", "c", "move-3"]
    assert [move["observations"] for move in status["moves"]] == [2000, 1000, 1000]
    assert 0.33 < left["interval"][0] < 0.4 < left["interval"][1] < 0.47
    assert middle["interval"] == test.get_arm_values("interval")["c"]
    assert 0 == right["interval"][0] < 0.2 < right["interval"][1] < 0.27
    assert 0.63 < status["interval"][0] < 0.7 < status["interval"][1] < 0.77
    assert test.next()["payload"] == 3


def test_a_small_last_report_is_evaluated_immediately(api):
    batch, small_batches = (create_tree_test(api, {"max": ["a", "b", "c"]}) for _ in range(2))
    for test in (batch, small_batches):
        assert report_sums(test, a=900, b=100)["decision"] is None
    assert batch.report(build_totals("c", 20, 0))["decision"]["arm"] == "a"
    small_batches.report(build_totals("c", 10, 0))
    small_batches.post("stop", {"reason": "No more data"})
    assert small_batches.get_status()["decision"]["arm"] == "a"


def test_a_tie_ends_only_with_epsilon(api):
    tree = {"min": ["a", "b"]}
    assert report_sums(create_tree_test(api, tree), a=500, b=499)["decision"] is None
    assert (
        report_sums(create_tree_test(api, tree, epsilon=0.15), a=500, b=499)["decision"]["arm"]
        == "b"
    )


@pytest.mark.parametrize(("at", "verdict"), [(0.3, "above"), (0.5, "below")])
def test_a_threshold_on_a_tree(api, at, verdict):
    test = create_tree_test(api, question={"type": "threshold", "threshold": at})
    assert report_sums(test, a=400, b=900, c=100, d=200)["decision"]["verdict"] == verdict
    lower, upper = test.get_status()["interval"]
    assert 0.3 < lower < 0.4 < upper < 0.5
    assert test.next()["arm"] is None


def build_nested_tree(depth):
    tree = "deepest"
    for level in range(depth):
        tree = {("max", "min")[level % 2]: [tree, f"leaf {level}"]}
    return tree


def test_the_deepest_tree_runs(api):
    test = create_tree_test(api, build_nested_tree(32))
    assert test.next()["arm"] in test.get_arm_values("mean")


def test_invalid_trees_are_rejected_with_an_error_pointer(api):
    wide = [{"min": [f"{move}.{leaf}" for leaf in range(5001)]} for move in range(2)]
    cases = [
        ({"max": ["a", {"min": []}]}, "/max/1/min"),
        ({"max": ["a", {"min": ["b", "a"]}]}, "/max/1/min/1"),
        ({"max": [{"id": "x", "min": ["a"]}, {"id": "x", "min": ["b"]}]}, "/max/1/id"),
        ({"max": [{"min": ["a"]}, "move-1"]}, "/max/0"),
        ({"max": ["a", {"min": ["b"], "max": ["c"]}]}, "/max/1"),
        ({"max": ["a", 3]}, "/max/1"),
        ({"max": ["a"]}, "/max"),
        ("a", ""),
        (build_nested_tree(33), "/max/0/min/0" * 16),
        ({"max": wide}, "/max/1/min/4999"),
    ]
    for tree, pointer in cases:
        design = {"question": {"type": "best_move", "tree": tree}}
        assert get_error_pointers(api.post("/v1/tests", design, expect=422)) == [
            f"/question/tree{pointer}"
        ]


def test_what_does_not_suit_a_tree_is_rejected(api):
    move = {"type": "best_move", "tree": TREE}
    threshold = {"type": "threshold", "tree": TREE, "threshold": 0.5}
    cases = [
        ({"question": threshold | {"of": "min"}}, "/question/of"),
        ({"question": threshold, "sampling": {"rule": "lcb"}}, "/sampling/rule"),
        ({"question": threshold, "stopping": {"rule": "box"}}, "/stopping/rule"),
        ({"question": move, "stopping": {"rule": "box"}}, "/stopping/rule"),
        ({"question": move, "arms": ["a", "z"]}, "/arms/1"),
        ({"question": move, "epsilon": 1}, "/epsilon"),
    ]
    for design, pointer in cases:
        assert get_error_pointers(api.post("/v1/tests", design, expect=422)) == [pointer]
