"""Solver selection: a special case if one applies, else exhaustive if feasible, else anytime."""

import time

import numpy as np

from murphy.errors import ValidationError
from murphy.search.model import Order, Solution, Structure
from murphy.search.solvers.anytime import is_within_bound, solve_anytime
from murphy.search.solvers.bounds import MAX_CELLS, bound_run_probabilities, compute_pivotal_bound
from murphy.search.solvers.exhaustive import MAX_EXPERIMENTS, ExhaustiveSolver
from murphy.search.solvers.special_cases import solve_depth_first, solve_special_case
from murphy.search.solvers.state_space import build_state_space
from murphy.search.strategies.expected_cost import iter_chunks
from murphy.stats.arrays import Floats

# The exhaustive solver has no partial result, so it starts only with this much time per state.
SECONDS_PER_STATE = 3e-8
# Up to this size it takes hundredths of a second, and runs whatever the time limit.
ALWAYS_EXACT_STATES = 3**11
# One step of `build_state_space` takes about as long as this many exhaustive-solver states.
STATES_PER_STEP = 300
MAX_EXPERIMENTS_IN_BATCHES = 13


def solve_structure(
    structure: Structure, p: Floats, time_limit: float, depth_first: bool = False
) -> Solution:
    """`p` covers all experiments. `optimal` compares with all strategies, not only depth-first."""
    deadline = time.monotonic() + time_limit
    if not depth_first:
        return _run_best_solver(structure, p, deadline)
    result = solve_depth_first(structure, p)
    if result is None:
        raise ValidationError(
            "Depth-first strategies need an and-or goal without repeats, precedence, set-ups or "
            "costs that depend on the order. Leave strategy_class out.",
            ["strategy_class"],
        )
    order, cost = result
    lower_bound = _run_best_solver(structure, p, deadline).lower_bound
    optimal = is_within_bound(cost, lower_bound)
    return Solution(order, cost, optimal, cost if optimal else lower_bound, "depth_first")


def _run_best_solver(structure: Structure, p: Floats, deadline: float) -> Solution:
    now = time.monotonic()
    time_fraction = 0.25 if len(p) <= MAX_EXPERIMENTS else 0.8
    if special := solve_special_case(structure, p, now + time_fraction * (deadline - now)):
        return special
    if solver := ExhaustiveSolver.try_build(structure):
        solver_deadline = np.inf if solver.state_count <= ALWAYS_EXACT_STATES else deadline
        in_time = time.monotonic() + solver.state_count * SECONDS_PER_STATE < solver_deadline
        if in_time and (exact := solver.find_solution(p, solver_deadline)):
            return exact
    del solver
    return solve_anytime(structure, p, deadline)


def compute_optimal_costs(structure: Structure, p: Floats, time_limit: float) -> Floats:
    """The optimum at each row of `p`, or a lower bound if over the time or size limit."""
    deadline = time.monotonic() + time_limit
    n = len(structure.ids)
    costs = np.full(len(p), np.nan)
    if n > MAX_EXPERIMENTS_IN_BATCHES:
        for row, point in enumerate(p):
            special = time.monotonic() < deadline and solve_special_case(structure, point, deadline)
            if not special:
                break
            costs[row] = special.lower_bound
    unsolved = np.isnan(costs)
    if unsolved.any() and time.monotonic() < deadline:
        costs[unsolved] = _compute_exact_costs(structure, p[unsolved], deadline)
    missing = np.flatnonzero(np.isnan(costs))
    for chunk in iter_chunks(len(missing), 4 * n, MAX_CELLS):
        rows = missing[chunk]
        costs[rows] = compute_pivotal_bound(structure, bound_run_probabilities(structure, p[rows]))
    return costs


def _compute_exact_costs(structure: Structure, p: Floats, deadline: float) -> Floats:
    """NaN where infeasible. Tries the state space first: most goals have few residual goals."""
    n = len(structure.ids)
    solver = ExhaustiveSolver.try_build(structure)
    max_steps = min(len(p) * solver.state_count / STATES_PER_STEP if solver else np.inf, 1e6)
    midpoint_deadline = (time.monotonic() + deadline) / 2
    if space := build_state_space(
        structure, Order(tuple(range(n))), n, max_steps, midpoint_deadline
    ):
        return space.compute_optimal_costs(p, deadline)
    return solver.compute_optimal_costs(p, deadline) if solver else np.full(len(p), np.nan)
