"""Each special-case solver against brute force, and at sizes that only it can solve."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from murphy.search.model import Gate, Order
from murphy.search.solvers.special_cases import solve_depth_first, solve_special_case
from tests.search import brute_force
from tests.search.generators import (
    KINDS,
    StructureGenerator,
    build_and,
    build_not,
    build_or,
    build_structure,
    generate_structure,
    generate_structures,
)


def solve_within(structure, timeout=600):
    return solve_special_case(structure, structure.probabilities, time.monotonic() + timeout)


def assert_optimal(structure, solution):
    expected = pytest.approx(brute_force.compute_optimum(structure), abs=1e-9)
    assert solution.optimal
    assert solution.lower_bound == solution.expected_cost == expected
    assert brute_force.evaluate_strategy(structure, solution.strategy) == expected


def draw_subset(generator):
    """Not every experiment, so that the others matter only through precedence."""
    return generator.draw_permutation()[: generator.rng.randint(1, generator.n)]


def build_requires_forest(generator):
    order = generator.draw_permutation()
    requires = generator.draw_precedence(share=0.85, order=order)
    gates = {gate for (gate,) in requires.values() if generator.rng.random() < 0.9}
    goal = build_or(*(build_or(i, cost=generator.draw_cost()) for i in order if i not in gates))
    return generator.build(goal, requires=requires)


def build_coupled_single_operator(generator):
    leaves = draw_subset(generator)
    goal = generator.draw_formula(
        leaves + leaves[:2], [generator.rng.choice(["and", "or"])], gate_costs=True
    )
    return generator.build(
        goal, after=generator.draw_precedence(2, 0.4), setups=generator.draw_setups()
    )


def build_negated_k_of_n(generator):
    inputs = tuple(
        Gate(1, (i,), generator.draw_cost(), generator.rng.random() < 0.5)
        for i in draw_subset(generator)
    )
    threshold = generator.rng.randint(1, len(inputs))
    return generator.build(
        Gate(threshold, inputs, generator.draw_cost(), generator.rng.random() < 0.5)
    )


def build_two_level_tree(generator):
    order = generator.draw_permutation()
    outer, inner = generator.rng.sample([build_or, build_and], 2)
    return generator.build(outer(order[0], inner(*order[1:3]), inner(*order[3:])))


CLASSES = [
    ("ratio_order", KINDS["flat"]),
    ("garey", KINDS["after_forest"]),
    ("garey", KINDS["series_parallel"]),
    ("garey", KINDS["one_gate_tree"]),
    ("garey", lambda m: m.build(build_and(*draw_subset(m)), requires=m.draw_precedence())),
    ("simon_kadane", KINDS["after_graph"]),
    ("simon_kadane", build_coupled_single_operator),
    ("smith", KINDS["requires_forest"]),
    ("smith", build_requires_forest),
    ("k_of_n", KINDS["k_of_n"]),
    ("k_of_n", build_negated_k_of_n),
    ("two_level_tree", build_two_level_tree),
    ("and_or_tree", KINDS["and_or_tree"]),
    ("and_or_tree", lambda m: m.build(m.draw_tree(gate_costs=True, negations=True))),
]


@pytest.mark.parametrize(("method", "build"), CLASSES)
def test_each_class_is_solved_exactly(method, build):
    methods = set()
    for seed in range(36):
        structure = build(StructureGenerator(4 + seed // 2 % 3, seed))
        solution = solve_within(structure)
        assert_optimal(structure, solution)
        methods.add(solution.method)
    assert method in methods


@pytest.mark.parametrize("build", [KINDS["series_parallel"], KINDS["after_forest"]])
def test_series_parallel_orders_are_recognised_despite_implied_edges(build):
    for seed in range(10):
        structure = build(StructureGenerator(40, seed))
        after = structure.after
        implied = tuple((*jobs, *(k for j in jobs for k in after[j])) for jobs in after)
        solution = solve_within(replace(structure, after=implied))
        assert solution.method == "garey"
        assert solution.expected_cost == pytest.approx(solve_within(structure).expected_cost)


def build_single_operator_with_all_features(generator):
    kinds = [generator.rng.choice(["and", "or"])]
    goal = generator.draw_formula(draw_subset(generator), kinds, gate_costs=True, negations=True)
    return generator.build_with_precedence(goal)


def test_any_other_structure_is_declined_or_solved_exactly():
    structures = [s for kind in KINDS for s in generate_structures(kind, 16, sizes=(2, 3, 4))]
    structures += [
        build_single_operator_with_all_features(StructureGenerator(5, seed)) for seed in range(100)
    ]
    solved = [(s, solution) for s in structures if (solution := solve_within(s))]
    assert 0 < len(solved) < len(structures)
    for structure, solution in solved:
        assert_optimal(structure, solution)


def test_a_gate_cost_that_failed_requirements_can_avoid_is_declined():
    goal = build_or(1, 2, cost=4.0)
    assert (
        solve_within(build_structure(goal, [0.5] * 3, [1] * 3, requires={1: [0], 2: [0]})) is None
    )


def test_an_experiment_beside_its_negation_is_declined():
    assert solve_within(build_structure(build_or(0, build_not(0)), [0.5], [1])) is None


def test_depth_first_is_optimal_among_depth_first_orders():
    for seed in range(30):
        generator = StructureGenerator(4, seed)
        structure = generator.build(generator.draw_tree(gate_costs=True, negations=True))
        order, cost = solve_depth_first(structure, structure.probabilities)
        orders = brute_force.list_depth_first_orders(structure.goal)
        assert order.experiments in orders
        assert brute_force.evaluate_strategy(structure, order) == pytest.approx(cost)
        assert min(
            brute_force.evaluate_strategy(structure, Order(o)) for o in orders
        ) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("goal", "after"),
    [
        (Gate(2, (0, 1, 2)), {}),
        (build_or(0, build_and(0, 1), 2), {}),
        (build_or(0, 1, 2), {0: [1]}),
    ],
)
def test_depth_first_declines_other_goals(goal, after):
    structure = build_structure(goal, [0.5] * 3, [1] * 3, after=after)
    assert solve_depth_first(structure, structure.probabilities) is None


@pytest.mark.parametrize("field", ["after", "requires"])
def test_a_chain_may_exceed_the_recursion_limit(field):
    n = 3000
    costs, p = np.arange(n, 0, -1), np.full(n, 0.999)
    goal = build_and(*range(n)) if field == "after" else build_or(n - 1)
    solution = solve_within(
        build_structure(goal, p, costs, **{field: {i: [i - 1] for i in range(1, n)}})
    )
    assert solution.strategy == Order(tuple(range(n)))
    assert solution.expected_cost == pytest.approx(costs @ 0.999 ** np.arange(n))


def test_k_of_n_identical_experiments_matches_the_binomial_formula():
    n, k, p = 120, 50, 0.4
    solution = solve_within(build_structure(Gate(k, tuple(range(n))), [p] * n, [1] * n))
    undecided = (binom.cdf(k - 1, t, p) - binom.cdf(t - (n - k + 1), t, p) for t in range(n))
    assert solution.expected_cost == pytest.approx(math.fsum(undecided))


@pytest.mark.parametrize(
    ("kind", "n"), [("and_or_tree", 200), ("k_of_n", 10_000), ("after_graph", 1000)]
)
def test_too_many_states_are_declined(kind, n):
    assert solve_within(generate_structure(kind, n, 0)) is None


@pytest.mark.parametrize("kind", ["and_or_tree", "k_of_n", "after_graph", "requires_forest"])
def test_a_passed_deadline_is_honoured(kind):
    structure = generate_structure(kind, 12, 0)
    assert solve_within(structure) is not None
    assert solve_within(structure, timeout=-1) is None
