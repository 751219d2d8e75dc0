from math import inf

import numpy as np
import pytest

from murphy.errors import ValidationError
from murphy.search.costs import compute_max_cost
from murphy.search.model import SUCCESS, Gate, Graph, Order
from murphy.search.solve import compute_optimal_costs, solve_structure
from murphy.search.solvers import anytime
from murphy.search.solvers.bounds import (
    bound_run_probabilities,
    compute_pivotal_bound,
    compute_proof_bound,
)
from murphy.search.solvers.exhaustive import ExhaustiveSolver
from murphy.search.solvers.state_space import build_state_space
from murphy.search.strategies.expected_cost import compute_expected_cost
from tests.search.brute_force import (
    compute_max_total_cost,
    compute_optimum,
    evaluate_strategy,
    list_depth_first_orders,
)
from tests.search.generators import (
    KINDS,
    build_and,
    build_not,
    build_or,
    build_structure,
    generate_structure,
    generate_structures,
)

GATED = build_structure(
    build_or(build_and(0, 1, cost=1), build_or(2, 3, cost=2)), [0.6, 0.7, 0.3, 0.5], [1, 2, 2, 3]
)
NESTED = build_structure(
    build_or(0, build_and(1, build_or(2, 3))), [0.9, 0.54, 0.64, 0.36], [7, 2, 1, 7]
)
CHAINED = build_structure(
    build_and(0, build_and(1, 2, cost=1), cost=5), [0.39, 0.32, 0.12], [6, 8, 4]
)
MAJORITIES = Gate(2, tuple(Gate(2, (i, i + 1, i + 2)) for i in (0, 3, 6)))
KNOWN_OPTIMA = [
    (GATED, 6.68),
    (NESTED, 7.06888),
    (CHAINED, 11.0944),
    (build_structure(Gate(2, (0, 1, 2)), [0.64, 0.48, 0.21], [9, 1, 8]), 11.8452),
    (build_structure(build_or(build_and(1, 0), 2), [0.15, 0.07, 0.4], [1, 3, 6], {2: [1]}), 9.007),
    (
        build_structure(build_or(build_and(0, 1), 2), [0.27, 0.84, 0.61], [8, 6, 1], {}, {2: [1]}),
        9.4608,
    ),
    (build_structure(build_or(0, 1, 2), [0.51, 0.35, 0.79], [7, 4, 3], {2: [0]}), 8.8816),
    (
        build_structure(
            build_and(0, build_or(1, 2), 3, 4),
            [0.86, 0.41, 0.27, 0.25, 0.29],
            [8, 7, 7, 9, 9],
            after={3: [1, 2], 4: [2]},
        ),
        19.490119,
    ),
    # Published by Julia Jansson (BoFunComplexity).
    (build_structure(MAJORITIES, [0.5] * 9, [1] * 9), 393 / 64),
]


def approx_tightly(value):
    return pytest.approx(value, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(("structure", "cost"), KNOWN_OPTIMA)
def test_known_optima(structure, cost):
    solution = solve_structure(structure, structure.probabilities, 10)
    assert solution.optimal
    assert solution.expected_cost == pytest.approx(cost, abs=1e-6)
    assert evaluate_strategy(structure, solution.strategy) == approx_tightly(solution.expected_cost)


@pytest.mark.parametrize("kind", KINDS)
def test_every_solver_agrees_with_brute_force(kind):
    for structure in generate_structures(kind, 20, (1, 3, 4, 5, 6)):
        p, optimal_cost = structure.probabilities, compute_optimum(structure)
        assert (
            compute_pivotal_bound(structure, bound_run_probabilities(structure, p[None]))[0]
            <= optimal_cost + 1e-9
        )
        assert compute_proof_bound(structure, p) <= optimal_cost + 1e-9
        for solution in (
            solve_structure(structure, p, 10),
            ExhaustiveSolver.try_build(structure).find_solution(p, inf),
            anytime.solve_anytime(structure, p, 1e18),
        ):
            assert solution.optimal
            assert solution.expected_cost == approx_tightly(optimal_cost)
            assert solution.lower_bound == approx_tightly(optimal_cost)
            assert evaluate_strategy(structure, solution.strategy) == approx_tightly(optimal_cost)


@pytest.mark.parametrize("kind", KINDS)
def test_an_expired_deadline_gives_a_valid_strategy_and_lower_bound(kind):
    for structure in generate_structures(kind, 8, (4, 6)):
        solution = anytime.solve_anytime(structure, structure.probabilities, 0)
        optimal_cost = compute_optimum(structure)
        assert evaluate_strategy(structure, solution.strategy) == approx_tightly(
            solution.expected_cost
        )
        assert solution.lower_bound <= optimal_cost + 1e-9
        assert not solution.optimal or solution.expected_cost == approx_tightly(optimal_cost)


@pytest.mark.parametrize("kind", ["repeats", "precedence", "everything"])
def test_cost_does_not_increase_with_width(kind):
    for structure in generate_structures(kind, 6, (6,)):
        order = Order(tuple(range(6)))
        costs = [evaluate_strategy(structure, order)]
        for width in (1, 2, 3):
            graph, cost = build_state_space(structure, order, width, inf, inf).find_best_strategy(
                structure.probabilities
            )
            assert evaluate_strategy(structure, graph) == approx_tightly(cost)
            costs.append(cost)
        assert np.diff(costs).max() <= 1e-9


def test_the_lower_bounds_of_a_majority():
    structure = build_structure(Gate(2, (0, 1, 2)), [0.5] * 3, [1, 2, 3])
    probabilities = bound_run_probabilities(structure, structure.probabilities[None])
    assert compute_pivotal_bound(structure, probabilities) == approx_tightly([3])
    assert compute_proof_bound(structure, structure.probabilities) == approx_tightly(3)


@pytest.mark.parametrize("kind", ["gate_cost_tree", "negations", "precedence", "everything"])
def test_optimal_costs_of_many_rows(kind):
    p = np.random.default_rng(1).choice([0, 0.2, 0.5, 0.9, 1], (5, 5))
    for structure in generate_structures(kind, 4, (5,)):
        optimal_cost = np.array([compute_optimum(structure, row) for row in p])
        assert compute_optimal_costs(structure, p, 10) == approx_tightly(optimal_cost)
        assert compute_optimal_costs(structure, np.tile(p, (2000, 1)), 10)[-5:] == approx_tightly(
            optimal_cost
        )
        assert (compute_optimal_costs(structure, p, 0) <= optimal_cost + 1e-9).all()


@pytest.mark.parametrize(
    "kind", ["gate_cost_tree", "setups", "following", "sequences", "everything"]
)
def test_max_cost(kind, monkeypatch):
    for structure in generate_structures(kind, 12, (2, 4, 5)):
        expected = compute_max_total_cost(structure)
        cost, exact = compute_max_cost(structure)
        assert cost == approx_tightly(expected) if exact else cost >= expected - 1e-9
        assert exact or any(structure.requires)
        with monkeypatch.context() as patch:
            patch.setattr("murphy.search.costs.MAX_STEPS_FOR_EXACT_MAX", 0)
            assert compute_max_cost(structure)[0] >= expected - 1e-9


def test_max_cost_counts_gates():
    assert compute_max_cost(GATED) == (11, True)


def test_a_goal_that_cannot_fail_costs_nothing():
    structure = build_structure(build_or(0, build_not(0)), [0.5], [3])
    assert solve_structure(structure, structure.probabilities, 1)[:3] == (
        Graph(SUCCESS, ()),
        0,
        True,
    )


def test_graphs_share_nodes():
    structure = build_structure(Gate(5, tuple(range(9))), [0.5] * 9, [2**i for i in range(9)])
    assert (
        len(
            ExhaustiveSolver.try_build(structure)
            .find_solution(structure.probabilities, inf)
            .strategy.nodes
        )
        == 25
    )


def test_exhaustive_solver_returns_none_after_its_deadline():
    assert ExhaustiveSolver.try_build(NESTED).find_solution(NESTED.probabilities, 0) is None


@pytest.mark.parametrize(
    ("structure", "cost", "optimal_cost"),
    [(NESTED, 7.39008, 7.06888), (CHAINED, 11.1904, 11.0944), (GATED, 6.68, 6.68)],
)
def test_depth_first_is_optimal_only_at_the_global_optimum(structure, cost, optimal_cost):
    solution = solve_structure(structure, structure.probabilities, 10, depth_first=True)
    assert solution.strategy.experiments in list_depth_first_orders(structure.goal)
    assert (solution.expected_cost, solution.lower_bound) == approx_tightly((cost, optimal_cost))
    assert solution.optimal == (cost == optimal_cost)


def test_depth_first_needs_a_tree():
    structure = build_structure(build_or(build_and(0, 1), build_and(0, 2)), [0.5] * 3, [1] * 3)
    with pytest.raises(ValidationError) as raised:
        solve_structure(structure, structure.probabilities, 1, depth_first=True)
    assert raised.value.field_errors[0][0] == ["strategy_class"]


@pytest.mark.parametrize(("kind", "n"), [("repeats", 24), ("setups", 300), ("following", 2000)])
def test_reported_cost_matches_the_strategy_beyond_exact_size_limits(kind, n):
    structure = generate_structure(kind, n, 0)
    p = structure.probabilities
    solution = solve_structure(structure, p, 0.2)
    assert 0 <= solution.lower_bound <= solution.expected_cost
    assert compute_expected_cost(structure, solution.strategy, p) == approx_tightly(
        solution.expected_cost
    )


def test_a_structure_over_the_step_budget_is_rejected(monkeypatch):
    monkeypatch.setattr(anytime, "MAX_STEPS", 1000)
    structure = generate_structure("everything", 300, 0)
    with pytest.raises(ValidationError, match="1,000 steps"):
        solve_structure(structure, structure.probabilities, 1)
