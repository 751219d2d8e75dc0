"""The expected cost of a strategy."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from murphy.search.model import Order, Strategy, Structure
from murphy.search.strategies.progress import StepBudget
from murphy.search.strategies.read_once_cost import compute_read_once_cost
from murphy.search.strategies.step_costs import CostState, Move, StepCostModel
from murphy.search.strategies.traversal import expand_order
from murphy.stats.arrays import Floats

# The maximum number of intermediate values in memory when evaluating many rows of probabilities.
MAX_CELLS = 1 << 23


def iter_chunks(row_count: int, width: int, max_cells: int) -> Iterator[slice]:
    step = max(1, max_cells // width)
    return (slice(start, start + step) for start in range(0, row_count, step))


def _build_moves(structure: Structure, graph: Strategy) -> list[Move]:
    """Split each node by the cost states that reach it. Branches point forward."""
    budget = StepBudget()
    if isinstance(graph, Order):
        graph = expand_order(structure, graph, budget, inf)
    if graph.root < 0:
        return []
    cost_model = StepCostModel(structure)
    # Per node: the shared costs that it or a later node can incur.
    future = [0] * (len(graph.nodes) + 2)
    for index in reversed(range(len(graph.nodes))):
        experiment, success, failure = graph.nodes[index]
        future[index] = cost_model.shared_masks[experiment] | future[success] | future[failure]

    incoming: dict[int, dict[CostState, int]] = {graph.root: {cost_model.start: 0}}
    offsets: dict[int, int] = {}
    unresolved: list[tuple[float, int, list[tuple[int, int]]]] = []
    for index, (experiment, *branches) in enumerate(graph.nodes):
        offsets[index] = len(unresolved)
        states = incoming.pop(index, {})
        # The graph's producer limits its size; only the additional copies consume budget.
        budget.consume(2 * max(len(states) - 1, 0) * (1 + len(cost_model.shared_costs) / 2_000))
        for cost_state in states:
            cost, (paid, previous, prefix) = cost_model.compute_step(cost_state, experiment)
            targets = []
            for branch in branches:
                variant = 0
                if branch >= 0:
                    variants = incoming.setdefault(branch, {})
                    next_state = CostState(paid & future[branch], previous, prefix)
                    variant = variants.setdefault(next_state, len(variants))
                targets.append((branch, variant))
            unresolved.append((cost, experiment, targets))
    return [
        Move(cost, experiment, *(offsets.get(node, node) + variant for node, variant in targets))
        for cost, experiment, targets in unresolved
    ]


def _evaluate_moves(moves: list[Move], p: Any, upper: Any = None) -> Any:
    """With `upper`, each step takes whichever of the two probabilities gives the higher cost."""
    values: list[Any] = [0.0] * (len(moves) + 2)
    for index in reversed(range(len(moves))):
        cost, experiment, success, failure = moves[index]
        if_success, if_failure = values[success], values[failure]
        p_success = upper[experiment] if upper and if_success > if_failure else p[experiment]
        values[index] = cost + p_success * if_success + (1 - p_success) * if_failure
    return values[0]


def compute_expected_cost(structure: Structure, strategy: Strategy, p: Floats) -> Floats:
    """One cost for each row of `p`, whose last axis covers all experiments."""
    p = np.asarray(p, dtype=np.float64)
    rows = p.reshape(int(np.prod(p.shape[:-1])), p.shape[-1])

    def split_columns(chunk: Floats) -> list[Any]:
        # Plain floats are many times faster than arrays of one.
        return list(chunk[0].tolist() if len(chunk) == 1 else np.ascontiguousarray(chunk.T))

    costs = np.empty(len(rows))
    if isinstance(strategy, Order):
        read_once_cost = compute_read_once_cost(structure, strategy, split_columns(rows))
        if read_once_cost is not None:
            costs[:] = read_once_cost
            return costs.reshape(p.shape[:-1])
    moves = _build_moves(structure, strategy)
    for chunk in iter_chunks(len(rows), len(moves) + 1, MAX_CELLS):
        costs[chunk] = _evaluate_moves(moves, split_columns(rows[chunk]))
    return costs.reshape(p.shape[:-1])


def compute_cost_upper_bound(
    structure: Structure, strategy: Strategy, lower: Floats, upper: Floats
) -> float:
    """An upper bound on the expected cost anywhere between `lower` and `upper`."""
    return float(_evaluate_moves(_build_moves(structure, strategy), lower.tolist(), upper.tolist()))
