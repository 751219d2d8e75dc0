"""The best strategy that can be found by a deadline, with a lower bound.

It evaluates a few heuristic orders and then widens the best: the optimum among strategies that
choose from the first 2, 3, 4... ready experiments of that order. Each width includes the previous
one, and a width that omits no move is exact.
"""

import time
from dataclasses import replace
from itertools import chain
from math import inf

from murphy.errors import ValidationError
from murphy.search.costs import compute_min_own_costs
from murphy.search.model import Gate, Order, Solution, Structure
from murphy.search.solvers import bounds
from murphy.search.solvers.heuristic_orders import complete_order, generate_heuristic_orders
from murphy.search.solvers.special_cases import solve_special_case
from murphy.search.solvers.state_space import build_state_space
from murphy.search.strategies.expected_cost import compute_expected_cost
from murphy.search.strategies.progress import MAX_STEPS, StepBudget
from murphy.search.strategies.read_once_cost import compute_read_once_cost
from murphy.search.strategies.traversal import expand_order
from murphy.stats.arrays import Floats

# The minimum timeout for finding a first strategy, even past the deadline.
MIN_TIMEOUT = 4.0
MAX_STEPS_PER_WIDTH = 3_000_000  # bounds the memory
SMALL_EXPERIMENT_COUNT = 500  # up to this size, all lower bounds are computed past the deadline
RELATIVE_TOLERANCE = 1e-12


def is_within_bound(cost: float, lower_bound: float) -> bool:
    return cost <= lower_bound * (1 + RELATIVE_TOLERANCE)


def _remove_gate_costs(gate: Gate) -> Gate:
    inputs = (_remove_gate_costs(item) if isinstance(item, Gate) else item for item in gate.inputs)
    return replace(gate, inputs=tuple(inputs), cost=0.0)


def _solve_relaxation(structure: Structure, p: Floats, deadline: float) -> Solution | None:
    """Solve a relaxation, in which no run costs more and set-ups are free."""
    drops_costs = structure.setups or structure.has_order_dependent_costs
    relaxed = replace(
        structure,
        costs=compute_min_own_costs(structure),
        goal=_remove_gate_costs(structure.goal) if structure.sequence_costs else structure.goal,
        setups=(),
        cost_following={},
        sequence_costs={},
    )
    solution = solve_special_case(relaxed, p, deadline) if drops_costs else None
    if solution is None and any(structure.after):
        solution = solve_special_case(replace(relaxed, after=((),) * len(p)), p, deadline)
    return solution


def _evaluate_order(structure: Structure, order: Order, p: Floats, deadline: float) -> float:
    """The expected cost; infinite if the step budget or the deadline is exceeded."""
    try:
        cost = compute_read_once_cost(structure, order, p.tolist())
        if cost is None:
            graph = expand_order(structure, order, StepBudget((), MAX_STEPS, deadline), inf)
            cost = compute_expected_cost(structure, graph, p)
    except ValidationError:
        return inf
    return float(cost)


def _find_best_order(
    structure: Structure, p: Floats, hints: list[Order], deadline: float
) -> tuple[Order, float]:
    extended_deadline = max(deadline, time.monotonic() + MIN_TIMEOUT)
    best, min_cost = Order(()), inf
    tried: set[Order] = set()
    for order in chain(generate_heuristic_orders(structure, p), hints):
        order_deadline = extended_deadline if min_cost == inf else deadline
        if tried and time.monotonic() > order_deadline:
            break
        if order not in tried:
            tried.add(order)
            if (cost := _evaluate_order(structure, order, p, order_deadline)) < min_cost:
                best, min_cost = order, cost
    if min_cost == inf:
        raise ValidationError(
            f"No strategy for this structure could be evaluated within the time limit and "
            f"{MAX_STEPS:,} steps. Use fewer experiments, fewer repeats, or less precedence "
            "between different gates.",
            ["structure"],
        )
    return best, min_cost


def solve_anytime(structure: Structure, p: Floats, deadline: float) -> Solution:
    now = time.monotonic()
    relaxed = _solve_relaxation(structure, p, now + (deadline - now) / 4)
    hints = []
    if relaxed and isinstance(relaxed.strategy, Order):
        hints.append(complete_order(structure, relaxed.strategy.experiments))
    order, cost = _find_best_order(structure, p, hints, deadline)

    lower = bounds.compute_proof_bound(structure, p)
    if relaxed:
        lower = max(lower, relaxed.lower_bound)
    if len(p) <= SMALL_EXPERIMENT_COUNT or time.monotonic() < deadline:
        probabilities = bounds.bound_run_probabilities(structure, p[None])
        lower = max(lower, float(bounds.compute_pivotal_bound(structure, probabilities)[0]))
        if relaxed:
            setups = bounds.compute_min_shared_cost(
                structure, list(structure.setups), probabilities
            )
            lower = max(lower, relaxed.lower_bound + float(setups[0]))

    best = Solution(order, cost, False, lower, "best_found")
    width = 2
    while not is_within_bound(best.expected_cost, lower) and (now := time.monotonic()) < deadline:
        # Building the state space is most of the work; the remaining 15% is for solving it.
        build_deadline = now + 0.85 * (deadline - now)
        space = build_state_space(structure, order, width, MAX_STEPS_PER_WIDTH, build_deadline)
        if space is None:
            break
        graph, cost = space.find_best_strategy(p)
        if space.is_complete:
            return Solution.from_optimum(graph, cost, "remaining_goal")
        if not is_within_bound(best.expected_cost, cost):
            best = best._replace(strategy=graph, expected_cost=cost)
        width += 1 + width // 3
    if is_within_bound(best.expected_cost, lower):
        return best._replace(optimal=True, lower_bound=best.expected_cost)
    return best
