"""POST /v1/search/analyze, and the same from the command line."""

import json
import math

import pytest
from click.testing import CliRunner

from murphy.cli import main
from tests.support.client import get_error_pointers

ROUTE = "/v1/search/analyze"
GOAL = {"or": [{"and": ["a", "b"], "cost": 1}, {"or": ["c", "d"], "cost": 2}]}


def build_structure(goal=GOAL, probability_field="estimate", **changes):
    """By default it has the C = 11 and N = 64,963 that Orponen and Greiner's example does."""
    listed = zip("abcd", [1, 2, 2, 3], [0.6, 0.7, 0.3, 0.5], strict=True)
    experiments = [
        {"id": name, "cost": cost, probability_field: p} | changes.pop(name, {})
        for name, cost, p in listed
    ]
    return {"experiments": experiments, "goal": goal, **changes}


def build_table(*rows, **more):
    return {"table": [{"when": when, "result": result} for when, result in rows], **more}


@pytest.fixture
def location(tmp_path):
    """Nothing is stored, so one database is enough."""
    return str(tmp_path / "murphy.db")


def test_samples_and_the_optimal_strategy(api):
    response = api.post(ROUTE, {"structure": build_structure(), "epsilon": 0.55, "mermaid": True})
    assert (response["unknown"], response["max_cost"], response["optimal"]) == (4, 11, True)
    assert response["expected_cost"] == pytest.approx(6.68)
    assert response["samples"]["theorem"] == {"per_experiment": 64_963, "total": 259_852}
    assert response["samples"]["tight"]["total"] < 25_985
    assert response["samples"]["epsilon_after_plan"] == pytest.approx(0.55)
    assert response["mermaid"].startswith("flowchart")


def test_a_huge_sample_size_is_a_number(api):
    body = {"structure": build_structure(a={"cost": 1e15}), "epsilon": 1e-15}
    size = api.post(ROUTE, body)["samples"]["theorem"]["per_experiment"]
    assert isinstance(size, int)
    assert size == pytest.approx(2 * (4e30) ** 2 * math.log(160))


def test_without_an_estimate_there_are_only_sample_sizes(api):
    spec = build_structure()
    del spec["experiments"][2]["estimate"]
    response = api.post(ROUTE, {"structure": spec, "epsilon": 0.55})
    assert (response["strategy"], response["missing_estimates"]) == (None, ["c"])
    assert response["samples"]["theorem"]["per_experiment"] == 64_963


def test_a_submitted_order_gets_its_expected_cost_and_the_response_can_be_sent_back(api):
    body = {"structure": build_structure(), "strategy": {"form": "order", "order": list("dcba")}}
    response = api.post(ROUTE, body)
    expected_cost = 5 + 0.5 * 2 + 0.5 * 0.7 * (3 + 0.7 * 1)
    assert response["submitted"] == pytest.approx(
        {"expected_cost": expected_cost, "saving": expected_cost - 6.68}
    )
    resubmitted = api.post(ROUTE, body | {"strategy": response["strategy"]})
    assert resubmitted["submitted"]["saving"] == pytest.approx(0, abs=1e-12)


def test_what_to_run_next_even_off_the_optimal_path(api):
    def get_next_step(**results):
        return api.post(ROUTE, {"structure": build_structure(), "results": results})["next"]

    expected = {"experiment": "c", "result": None, "expected_cost": 2, "optimal": True}
    assert get_next_step(d=False, a=False) == pytest.approx(expected)
    assert get_next_step(c=True)["result"] == "success"
    assert get_next_step(d=False, b=False, c=False)["result"] == "failure"


def test_more_counts_certify_more(api):
    def get_regret_bound(trials):
        spec = build_structure(probability_field="probability")
        spec["experiments"][2] = {"id": "c", "cost": 2, "successes": 0.3 * trials, "trials": trials}
        return api.post(ROUTE, {"structure": spec})["regret"]["bound"]

    assert (
        get_regret_bound(10)
        > get_regret_bound(1000)
        > get_regret_bound(1_000_000)
        == pytest.approx(0, abs=1e-9)
    )


def test_a_table_equals_its_formula(api):
    def get_cost(goal):
        return api.post(ROUTE, {"structure": build_structure(goal)})["expected_cost"]

    fails = [({"a": False, "c": True}, "failure"), ({"b": False, "c": True}, "failure")]
    succeeds = [({"a": True, "b": True}, "success"), ({"c": False}, "success")]
    expected = pytest.approx(get_cost({"or": [{"and": ["a", "b"]}, {"not": "c"}]}))
    assert get_cost(build_table(*fails, *succeeds)) == expected
    assert get_cost(build_table(*fails, otherwise="success")) == expected
    assert get_cost(build_table(*succeeds, otherwise="failure")) == expected
    assert get_cost(build_table(*succeeds, otherwise="success")) == 0


def build_nested_goal(depth):
    goal = "a"
    for level in range(depth):
        goal = {("and", "or")[level % 2]: [goal, "b"]}
    return goal


def test_the_deepest_goal(api):
    assert (
        api.post(ROUTE, {"structure": build_structure(build_nested_goal(64))})["expected_cost"] == 2
    )


CONTRADICTORY_TABLE = build_table(
    ({"a": True}, "success"), ({"b": True}, "failure"), otherwise="failure"
)
DECREASING_COSTS = [{"sequence": ["c"], "cost": 5}, {"sequence": ["c", "d"], "cost": 4}]
BAD_STRUCTURES = [
    (build_structure(a={"after": ["b"]}, b={"after": ["a"]}), "/experiments/1/after"),
    (build_structure(a={"requires": ["a"]}), "/experiments/0/requires"),
    (build_structure(a={"after": ["z"]}), "/experiments/0/after/0"),
    (build_structure(b={"id": "a"}), "/experiments/1/id"),
    (build_structure({"or": ["a", {"not": "z"}]}), "/goal/or/1/not"),
    (build_structure({"at_least": 3, "of": ["a", "b"]}), "/goal/at_least"),
    (build_structure({"and": []}), "/goal/and"),
    (build_structure(build_nested_goal(65)), "/goal"),
    (build_structure(a={"cost": -1}), "/experiments/0/cost"),
    (build_structure(a={"estimate": 1.5}), "/experiments/0/estimate"),
    (build_structure(a={"probability": 0.5}), "/experiments/0/estimate"),
    (build_structure(a={"cost_following": {"b": -1}}), "/experiments/0/cost_following/b"),
    (build_structure(sequence_costs=DECREASING_COSTS), "/sequence_costs/1/cost"),
    (build_structure(setups=[{"cost": 1, "experiments": ["a", "z"]}]), "/setups/0/experiments/1"),
    (build_structure(CONTRADICTORY_TABLE), "/goal/table/1"),
    (build_structure(build_table(({"a": True}, "success"))), "/goal/table"),
]


def test_invalid_input_has_an_error_pointer(api):
    for spec, pointer in BAD_STRUCTURES:
        assert get_error_pointers(api.post(ROUTE, {"structure": spec}, expect=422)) == [
            f"/structure{pointer}"
        ]
    for name, value in [("epsilon", 0), ("delta", 0), ("delta", 1), ("time_limit", 61)]:
        body = {"structure": build_structure(), name: value}
        assert get_error_pointers(api.post(ROUTE, body, expect=422)) == [f"/{name}"]
    body = {"structure": build_structure(), "results": {"z": True}}
    assert get_error_pointers(api.post(ROUTE, body, expect=422)) == ["/results/z"]


def run_analyze_command(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)])


def test_the_command_reads_json_and_yaml_alike(pytestconfig, tmp_path):
    example = run_analyze_command(
        pytestconfig.rootpath / "examples/inspection.yaml", "--epsilon", 0.55
    )
    assert "Expected cost 6.68: optimal" in example.output
    assert "N = 34,470" in example.output
    as_json, as_yaml = tmp_path / "a.json", tmp_path / "a.yml"
    spec = {"experiments": [{"id": "no", "cost": 0.001, "estimate": 0.5}], "goal": "no"}
    as_json.write_text(json.dumps({"structure": spec}), "utf-8-sig")
    as_yaml.write_text("experiments:\r\n- {id: no, cost: 1e-3, estimate: .5}\r\ngoal: no", "utf-16")
    first, second = (
        json.loads(run_analyze_command(path, "--json").output) for path in (as_json, as_yaml)
    )
    assert first == second
    assert first["expected_cost"] == 0.001


def test_the_command_names_the_error(tmp_path):
    path = tmp_path / "bad.yaml"
    path.write_text("experiments: [{id: a, cost: 1}]\ngoal: {or: [a, b]}")
    result = run_analyze_command(path)
    assert result.exit_code == 1
    assert "/structure/goal/or/1: No experiment has this id" in result.output
