"""Heuristic orders for any structure, as starting points. They need not be optimal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from murphy.search.model import Gate, Order, Structure
from murphy.search.solvers.blocks import compute_rank
from murphy.search.solvers.bounds import compute_tail_probability
from murphy.stats.arrays import Floats


class _Block(NamedTuple):
    cost: float
    p_true: float
    experiments: list[int]


def _order_by_gate(goal: Gate | int, costs: list[float], p: list[float]) -> _Block:
    """Sort each gate's inputs by cost / P(the input has the gate's likelier value)."""
    if not isinstance(goal, Gate):
        return _Block(costs[goal], p[goal], [goal])
    blocks = [_order_by_gate(child, costs, p) for child in goal.inputs]
    p_inputs = np.array([block.p_true for block in blocks])
    p_true = float(compute_tail_probability(goal.threshold, p_inputs))
    stops_early = goal.threshold in (1, len(blocks))
    target = goal.threshold == 1 if stops_early else p_true > 0.5

    def get_stop_probability(block: _Block) -> float:
        return block.p_true if target else 1 - block.p_true

    blocks.sort(key=lambda block: compute_rank(block.cost, get_stop_probability(block)))
    cost, reach = goal.cost, 1.0
    for block in blocks:
        cost += reach * block.cost
        reach *= 1 - get_stop_probability(block) if stops_early else 1
    experiments = [i for block in blocks for i in block.experiments]
    return _Block(cost, 1 - p_true if goal.negated else p_true, experiments)


def complete_order(structure: Structure, experiments: Sequence[int]) -> Order:
    """Every experiment once, with each one's prerequisites inserted directly before it."""
    order: dict[int, None] = {}
    stack = [(i, False) for i in reversed([*experiments, *range(len(structure.ids))])]
    while stack:
        i, ready = stack.pop()
        if ready:
            order[i] = None
        elif i not in order:
            stack.append((i, True))
            stack += [(j, False) for j in structure.get_prerequisites(i)]
    return Order(tuple(order))


def generate_heuristic_orders(structure: Structure, p: Floats) -> Iterator[Order]:
    """Orders that keep gates contiguous, and so are the fastest to evaluate, come first."""
    amortized_costs = structure.costs.copy()
    for cost, experiments in structure.setups:
        amortized_costs[list(experiments)] += cost / max(len(experiments), 1)
    ranked = _order_by_gate(structure.goal, amortized_costs.tolist(), p.tolist()).experiments
    yield complete_order(structure, ranked)
    yield Order(tuple(dict.fromkeys([*ranked, *range(len(p))])))
    # Equal costs and probabilities give the goal's own order, which often keeps repeats close.
    as_written = _order_by_gate(structure.goal, [0.0] * len(p), [0.5] * len(p)).experiments
    yield complete_order(structure, as_written)
