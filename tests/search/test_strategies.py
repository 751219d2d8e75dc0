import random
import re
from dataclasses import replace
from math import comb

import numpy as np
import pytest

from murphy.errors import ValidationError
from murphy.search.model import FAILURE, SUCCESS, Gate, Graph, Node, Order
from murphy.search.strategies.conditioning import apply_results
from murphy.search.strategies.expected_cost import compute_expected_cost
from murphy.search.strategies.mermaid import render_mermaid
from murphy.search.strategies.serialization import parse_strategy, serialize_strategy
from murphy.search.strategies.traversal import convert_to_graph, get_first_step
from tests.search.brute_force import ReferenceModel, compute_optimum, evaluate_strategy
from tests.search.generators import (
    KINDS,
    StructureGenerator,
    build_and,
    build_not,
    build_or,
    build_structure,
    generate_structures,
)


def draw_order(structure, seed):
    n = len(structure.ids)
    return Order(tuple(random.Random(seed).sample(range(n), n)))


def compute_cost(structure, strategy):
    return float(compute_expected_cost(structure, strategy, structure.probabilities))


def build_requires_forest(seed):
    generator = StructureGenerator(7, seed)
    return generator.build(
        build_or(*generator.draw_permutation()[:4]), requires=generator.draw_precedence(share=0.8)
    )


def generate_cases(kind):
    if kind == "partial_requires_forest":
        return [build_requires_forest(seed) for seed in range(30)]
    return generate_structures(kind, 24, sizes=(2, 4, 5, 6, 7))


@pytest.mark.parametrize("kind", [*KINDS, "partial_requires_forest"])
def test_order_and_graph_costs_match_brute_force(kind):
    for seed, structure in enumerate(generate_cases(kind)):
        order = draw_order(structure, seed)
        graph = convert_to_graph(structure, order, 10_000)
        rows = np.stack([structure.probabilities, structure.probabilities[::-1]])
        expected = [evaluate_strategy(structure, order, p) for p in rows]
        assert evaluate_strategy(structure, graph) == pytest.approx(expected[0])
        for strategy in (order, graph):
            assert compute_cost(structure, strategy) == pytest.approx(expected[0])
            assert compute_expected_cost(structure, strategy, rows) == pytest.approx(expected)
            parsed = parse_strategy(structure, serialize_strategy(structure, strategy), [])
            assert compute_cost(structure, parsed) == pytest.approx(expected[0])


@pytest.mark.parametrize("kind", KINDS)
def test_conditioned_optimum_equals_the_remaining_cost(kind):
    for seed, structure in enumerate(generate_structures(kind, 12, sizes=(4, 5, 6))):
        order, rng, model = (
            draw_order(structure, seed),
            random.Random(seed),
            ReferenceModel(structure),
        )
        graph = convert_to_graph(structure, order, 10_000)
        results, spent = {}, 0.0
        assert get_first_step(structure, order) == get_first_step(structure, graph)
        index = graph.root
        while index >= 0:
            step, on_success, on_failure = graph.nodes[index]
            spent = model.compute_total_after(tuple(results), spent, step)
            results[step] = rng.random() < 0.5
            index = on_success if results[step] else on_failure
            if len(results) > len(structure.ids) - 5:
                remaining = compute_optimum(apply_results(structure, results, []))
                assert spent + remaining == pytest.approx(compute_min_total(model, results, spent))
        assert model.get_result(model.propagate_failures(results)) is (index == SUCCESS)
        assert ReferenceModel(apply_results(structure, results, [])).get_result({}) is (
            index == SUCCESS
        )


def compute_min_total(model, results, spent):
    known = model.propagate_failures(results)
    if model.get_result(known) is not None:
        return spent
    return min(
        sum(
            probability * compute_min_total(model, {**results, i: outcome}, total)
            for outcome, probability in ((True, p), (False, 1 - p))
        )
        for i in model.list_ready(known)
        for p, total in [
            (model.structure.probabilities[i], model.compute_total_after(tuple(results), spent, i))
        ]
    )


@pytest.mark.parametrize("kind", ["negations", "precedence", "everything"])
def test_a_mutated_graph_is_accepted_only_if_brute_force_accepts_it(kind):
    rng, rejected_count = random.Random(0), 0
    for seed, structure in enumerate(generate_structures(kind, 80, sizes=(3, 4, 5))):
        graph = convert_to_graph(structure, draw_order(structure, seed), 10_000)
        if not graph.nodes:
            continue
        nodes, index = list(graph.nodes), rng.randrange(len(graph.nodes))
        field = rng.choice(Node._fields)
        branches = [SUCCESS, FAILURE, *range(index + 1, len(nodes))]
        choices = range(len(structure.ids)) if field == "experiment" else branches
        nodes[index] = nodes[index]._replace(**{field: rng.choice(choices)})
        changed = Graph(0, tuple(nodes))
        try:
            expected = evaluate_strategy(structure, changed)
        except AssertionError:
            rejected_count += 1
            with pytest.raises(ValidationError):
                parse_strategy(structure, serialize_strategy(structure, changed), [])
        else:
            parsed = parse_strategy(structure, serialize_strategy(structure, changed), [])
            assert compute_cost(structure, parsed) == pytest.approx(expected)
    assert rejected_count > 10


def test_constant_gates_are_decided_from_the_start():
    goal = build_and(build_or(build_and(), 0), build_or(build_or(), 1))
    structure = build_structure(goal, [0.5, 0.5], [1, 2])
    assert convert_to_graph(structure, Order((0, 1)), 9) == Graph(0, (Node(1, SUCCESS, FAILURE),))
    always = build_structure(build_or(0, build_not(0)), [0.5], [1])
    assert get_first_step(always, Order((0,))) == SUCCESS
    assert compute_cost(always, Order((0,))) == 0


@pytest.mark.parametrize("after", [None, {i: [i - 1] for i in range(1, 10_000)}])
def test_a_long_flat_order_costs_a_geometric_sum(after):
    n, p = 10_000, 1e-4
    structure = build_structure(build_or(*range(n)), [p] * n, [1] * n, after=after)
    order = Order(tuple(reversed(range(n))))
    assert compute_cost(structure, order) == pytest.approx((1 - (1 - p) ** n) / p)


def test_majority_of_399_matches_banachs_matchbox_formula():
    structure = build_structure(Gate(200, tuple(range(399))), [0.5] * 399, [1] * 399)
    expected = 400 * (1 - comb(400, 200) / 4**200)
    assert compute_cost(structure, Order(tuple(range(399)))) == pytest.approx(expected)


def build_node(name, experiment, on_success, on_failure):
    return {
        "id": name,
        "experiment": experiment,
        "on_success": on_success,
        "on_failure": on_failure,
    }


def build_graph(*nodes, root=7):
    return {"form": "graph", "root": root, "nodes": list(nodes)}


FIRST, LAST = build_node(7, "e0", "success", 8), build_node(8, "e1", "success", "failure")
E1_AFTER_E0 = build_structure(build_or(0, 1), [0.5, 0.5], [1, 1], after={1: [0]})


@pytest.mark.parametrize(
    ("strategy", "path", "pattern"),
    [
        ({"form": "order", "order": ["e0", "x"]}, ["order", 1], "No experiment"),
        ({"form": "order", "order": ["e0", "e0"]}, ["order", 1], "already"),
        ({"form": "order", "order": ["e0"]}, ["order"], "'e1'"),
        (build_graph(FIRST, LAST, root=9), ["root"], "No node"),
        (build_graph(root="success"), ["root"], "undecided"),
        (build_graph(FIRST), ["nodes", 0, "on_failure"], "No node"),
        (build_graph(FIRST, LAST, LAST), ["nodes", 2, "id"], "in use"),
        (build_graph(LAST | {"on_failure": 7}, FIRST), ["nodes", 0, "on_failure"], "cycle"),
        (build_graph(LAST | {"experiment": "e0"}, FIRST), ["nodes", 0, "experiment"], "already"),
        (build_graph(FIRST, LAST, root=8), ["nodes", 1, "experiment"], "wait for 'e0'"),
        (build_graph(FIRST | {"on_failure": "failure"}), ["nodes", 0, "on_failure"], "undecided"),
        (build_graph(FIRST | {"on_success": 8}, LAST), ["nodes", 0, "on_success"], "already be"),
        (
            build_graph(FIRST, LAST | {"on_failure": "success"}),
            ["nodes", 1, "on_failure"],
            "failure",
        ),
    ],
)
def test_an_invalid_strategy_is_rejected_with_its_path(strategy, path, pattern):
    with pytest.raises(ValidationError, match=pattern) as raised:
        parse_strategy(E1_AFTER_E0, strategy, ["mine"])
    assert list(raised.value.field_errors[0][0]) == ["mine", *path]


def test_results_that_violate_precedence_are_rejected_with_their_path():
    with pytest.raises(ValidationError, match="wait for 'e0'") as raised:
        apply_results(E1_AFTER_E0, {1: True}, ["results"])
    assert list(raised.value.field_errors[0][0]) == ["results", "e1"]


def test_mermaid_escapes_ids():
    name = 'a"] --> b\n%%{init: {}}%% <b>`#35; é'
    structure = replace(build_structure(build_or(0), [0.5], [1]), ids=(name,))
    _, node_line, *remaining = render_mermaid(structure, Order((0,))).splitlines()
    label = re.fullmatch(r'  n0\["((?:[\w ]|#\d+;)*)"\]', node_line)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == name
    assert remaining[:2] == ["  n0 -->|succeeds| success", "  n0 -->|fails| failure"]


def test_a_strategy_too_large_to_draw_has_no_chart():
    structure = build_structure(Gate(30, tuple(range(60))), [0.5] * 60, [1] * 60)
    assert render_mermaid(structure, Order(tuple(range(60)))) is None
