"""Dynamic programming over residual goals, which merges equivalent search states."""

import time
from itertools import islice
from typing import NamedTuple

import numpy as np

from murphy.errors import ValidationError
from murphy.search.model import FAILURE, SUCCESS, Graph, Node, Order, Structure
from murphy.search.strategies.expected_cost import MAX_CELLS, iter_chunks
from murphy.search.strategies.progress import GoalTracker, Progress, StepBudget
from murphy.search.strategies.step_costs import CostState, Move, StepCostModel
from murphy.search.strategies.traversal import sort_nodes
from murphy.stats.arrays import Floats


class StateSpace(NamedTuple):
    root: int
    moves: list[list[Move]]  # by state
    reverse_order: list[int]  # the states in reverse topological order
    is_complete: bool  # no useful move was left out

    def find_best_strategy(self, p: Floats) -> tuple[Graph, float]:
        p_true = p.tolist()
        # SUCCESS and FAILURE, which are negative, index the two extra elements.
        values = [0.0] * (len(self.moves) + 2)
        state_nodes = [0] * len(self.moves) + [FAILURE, SUCCESS]
        indices: dict[Node, int] = {}
        for state in self.reverse_order:
            values[state], i, true, false = min(
                (cost + p_true[i] * values[true] + (1 - p_true[i]) * values[false], i, true, false)
                for cost, i, true, false in self.moves[state]
            )
            node = Node(i, state_nodes[true], state_nodes[false])
            state_nodes[state] = indices.setdefault(node, len(indices))
        return sort_nodes(state_nodes[self.root], dict(enumerate(indices)))[0], values[self.root]

    def compute_optimal_costs(self, p: Floats, deadline: float) -> Floats:
        """The minimum cost at each row of `p`; NaN for rows not solved by the deadline."""
        min_costs = np.full(len(p), np.nan)
        for rows in iter_chunks(len(p), len(self.moves) + 2, MAX_CELLS):
            columns = np.ascontiguousarray(p[rows].T)
            values = np.zeros((len(self.moves) + 2, columns.shape[1]))
            for state in self.reverse_order:
                if time.monotonic() > deadline:
                    return min_costs
                cost, i, success, failure = map(np.array, zip(*self.moves[state], strict=True))
                if_failure = values[failure]
                totals = cost[:, None] + if_failure + columns[i] * (values[success] - if_failure)
                values[state] = totals.min(axis=0)
            min_costs[rows] = values[self.root]
        return min_costs


def build_state_space(
    structure: Structure, order: Order, width: int, max_steps: float, deadline: float
) -> StateSpace | None:
    """The states reached by always choosing among the first `width` of `order` that may run.

    `order` lists every experiment. None if `max_steps` or `deadline` is exceeded.
    """
    try:
        return _build_space(structure, order, width, StepBudget((), max_steps, deadline))
    except ValidationError:
        return None


def _build_space(structure: Structure, order: Order, width: int, budget: StepBudget) -> StateSpace:
    tracker, cost_model = GoalTracker(structure, budget), StepCostModel(structure)
    # An uninformative experiment may still be worth running, to make the next one cheaper.
    is_order_dependent = structure.has_order_dependent_costs
    indices: dict[object, int] = {}
    states: list[tuple[Progress, CostState, tuple[int, ...]]] = []

    def add_state(progress: Progress, cost_state: CostState, candidates: tuple[int, ...]) -> int:
        if (result := tracker.get_result(progress)) is not None:
            return result
        budget.consume(len(candidates) / 16)
        if is_order_dependent:
            relevant = tuple(i for i in candidates if not progress.settled >> i & 1)
        else:
            relevant = tuple(i for i in candidates if tracker.is_needed(progress, i))
        relevant_mask = 0
        if cost_state.paid_mask:
            for i in relevant:
                relevant_mask |= cost_model.shared_masks[i]
        paid_mask, previous, prefix = cost_state
        cost_state = CostState(paid_mask & relevant_mask, previous, prefix)
        index = indices.setdefault((progress.residual_key, cost_state, relevant), len(states))
        if index == len(states):
            budget.consume(4)  # for the memory that a state holds
            states.append((progress, cost_state, relevant))
        return index

    root = add_state(tracker.start, cost_model.start, order.experiments)
    moves, is_complete = [], True
    for progress, cost_state, relevant in states:
        ready = (i for i in relevant if tracker.is_ready(progress, i))
        if is_order_dependent:
            ready = (i for i in sorted(ready, key=lambda i: not tracker.is_needed(progress, i)))
        choices = []
        for i in islice(ready, width):
            cost, next_cost_state = cost_model.compute_step(cost_state, i)
            branches = (tracker.apply_outcome(progress, i, outcome) for outcome in (True, False))
            choices.append(
                Move(cost, i, *(add_state(b, next_cost_state, relevant) for b in branches))
            )
        is_complete &= next(ready, None) is None
        moves.append(choices)
    reverse_order = sorted(range(len(states)), key=lambda state: len(states[state][2]))
    return StateSpace(root, moves, reverse_order, is_complete)
