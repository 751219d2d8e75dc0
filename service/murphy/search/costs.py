"""The transitions between search histories, and the cost range of a search."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from murphy.search.model import Gate, Setup, Structure
from murphy.search.strategies.progress import GoalTracker, build_mask
from murphy.search.strategies.step_costs import CostState, StepCostModel
from murphy.stats.arrays import Floats, Ints

MAX_STEPS_FOR_EXACT_MAX = 1_000_000
MAX_MASK_BITS = 40  # an int64 key holds one bit per experiment and the `_CostAutomaton` state


def iter_leaves(goal: Gate | int, positive: bool = True) -> Iterator[tuple[int, bool]]:
    """Each leaf's experiment, and whether an even number of negations is above it."""
    if isinstance(goal, Gate):
        for child in goal.inputs:
            yield from iter_leaves(child, positive != goal.negated)
    else:
        yield goal, positive


def list_shared_costs(structure: Structure) -> list[Setup]:
    """Set-ups, and gate costs, which behave as set-ups of the experiments under the gate."""
    gates = structure.goal.list_gates()
    shared = [setup for setup in structure.setups if setup.cost]
    shared += [Setup(g.cost, frozenset(e for e, _ in iter_leaves(g))) for g in gates if g.cost]
    return [setup for setup in shared if setup.experiments]


def compute_min_own_costs(structure: Structure) -> Floats:
    min_costs = structure.costs.copy()
    for (_, i), cost in structure.cost_following.items():
        min_costs[i] = min(min_costs[i], cost)
    min_costs[[sequence[-1] for sequence in structure.sequence_costs]] = 0
    return min_costs


class TransitionLayer(NamedTuple):
    """The transitions from each history of one length, ignoring outcomes.

    Histories that ran the same set, and after which all costs agree, share a row.
    """

    run_masks: Ints  # per row: the bitmask of experiments that ran
    row: Ints  # this and the following fields are per transition
    experiment: Ints
    next_row: Ints
    cost: Floats


class _CostAutomaton:
    """`StepCostModel` as lookup tables. A state is the part of the order that affects costs."""

    def __init__(self, cost_model: StepCostModel) -> None:
        n, listed = len(cost_model.own_costs), cost_model.structure.sequence_costs
        prefixes = sorted(cost_model.prefixes, key=len)
        # State i < n is "directly after i", n is "no relevant history", the rest are prefixes.
        state = {prefix: n + 1 + k for k, prefix in enumerate(prefixes)}
        self.start = state.get((), n)
        all_paid = [CostState(-1, last) for last in (*range(n), None)]
        steps = [[cost_model.compute_step(before, i) for i in range(n)] for before in all_paid]
        rows = [*range(n + 1), *(prefix[-1] if prefix else n for prefix in prefixes)]
        self.cost = np.array([[cost for cost, _ in row] for row in steps])[rows]
        next_states = np.array(
            [n if s.previous is None else s.previous for _, s in steps[n]], np.int64
        )
        self.next = np.tile(next_states, (len(rows), 1))
        # Along a listed sequence the whole order is known, and with it the shared costs.
        self.includes_shared = np.zeros(self.cost.shape, dtype=bool)
        states: dict[tuple[int, ...], CostState] = {(): cost_model.start}
        for sequence in sorted({*prefixes[1:], *listed}, key=len):
            step = state[sequence[:-1]], sequence[-1]
            cost, states[sequence] = cost_model.compute_step(states[sequence[:-1]], sequence[-1])
            self.cost[step], self.includes_shared[step] = max(cost, 0.0), True
            self.next[step] = state.get(sequence, self.next[step])


def build_transition_layers(structure: Structure, max_steps: int) -> list[TransitionLayer] | None:
    """All transitions that some outcomes allow; None if there are more than `max_steps`."""
    n = len(structure.ids)
    if n > MAX_MASK_BITS:
        return None
    tables = _CostAutomaton(StepCostModel(structure))
    cost_by_mask: dict[int, float] = {}
    for cost, experiments in list_shared_costs(structure):
        mask = build_mask(experiments)
        cost_by_mask[mask] = cost_by_mask.get(mask, 0.0) + cost
    # An experiment with `requires` can be settled without running, so `after` cannot require it.
    prerequisite_masks = np.array(
        [
            build_mask((*requires, *(j for j in after if not structure.requires[j])))
            for after, requires in zip(structure.after, structure.requires, strict=True)
        ]
    )
    own_bits = 1 << np.arange(n)
    keys = np.array([tables.start << n])
    layers = []
    for _ in range(n):
        run_masks, state = keys & ((1 << n) - 1), keys >> n
        allowed = np.empty((len(keys), n), dtype=bool)
        for j, prerequisites in enumerate(prerequisite_masks):
            allowed[:, j] = run_masks & (prerequisites | 1 << j) == prerequisites
        max_steps -= int(np.count_nonzero(allowed))
        if max_steps < 0:
            return None
        row, i = np.nonzero(allowed)
        # Vectorised, and summed in another order than in `StepCostModel`. Merging the two would
        # change the rounding, and stored tests replay these costs bit for bit.
        shared = np.zeros((len(keys), n))
        for mask, cost in cost_by_mask.items():
            shared[run_masks & mask == 0] += cost * (own_bits & mask != 0)
        step = state[row], i
        costs = tables.cost[step] + np.where(tables.includes_shared[step], 0.0, shared[row, i])
        next_keys = run_masks[row] | own_bits[i] | tables.next[step] << n
        keys, next_row = np.unique(next_keys, return_inverse=True)
        layers.append(TransitionLayer(run_masks, row, i, next_row, costs))
    return layers


def compute_max_cost(structure: Structure) -> tuple[float, bool]:
    """C, the maximum total cost of running experiments, and whether it is exact or a bound."""
    shared = math.fsum(setup.cost for setup in list_shared_costs(structure))
    if not structure.has_order_dependent_costs:
        return math.fsum(structure.costs) + shared, True
    layers = build_transition_layers(structure, MAX_STEPS_FOR_EXACT_MAX)
    if layers is None:
        maxima = structure.costs.copy()
        for (_, i), cost in structure.cost_following.items():
            maxima[i] = max(maxima[i], cost)
        # After the last listed sequence that it matches, a search pays the usual costs.
        listed = structure.sequence_costs.items()
        excess = max((cost - maxima[list(sequence)].sum() for sequence, cost in listed), default=0)
        return math.fsum(maxima) + shared + max(float(excess), 0.0), False
    totals = np.zeros(1)
    for layer in layers:
        next_totals = np.zeros(layer.next_row.max() + 1)
        np.maximum.at(next_totals, layer.next_row, totals[layer.row] + layer.cost)
        totals = next_totals
    # The layers include impossible transitions if `after` names an experiment with `requires`.
    exact = not any(structure.requires[j] for after in structure.after for j in after)
    return float(totals.max()), exact


def compute_min_run_cost(structure: Structure) -> float:
    """A lower bound on the cost of every finished search, whatever its outcomes."""
    tracker, cost_model = GoalTracker(structure), StepCostModel(structure)
    if tracker.get_result(tracker.start) is not None:
        return 0.0
    ready = [e for e in range(len(structure.ids)) if not tracker.prerequisite_masks[e]]
    first_step = min(cost_model.compute_step(cost_model.start, e)[0] for e in ready)
    has_repeats = any(len(leaves) > 1 for leaves in tracker.leaf_indices)
    has_constants = any(not 0 < gate.threshold <= len(gate.inputs) for gate, *_ in tracker.gates)
    if has_repeats or has_constants or structure.sequence_costs or any(structure.requires):
        return first_step
    min_costs = compute_min_own_costs(structure).tolist()

    def compute_proof_costs(node: Gate | int) -> tuple[float, float]:
        """The minimum costs of proving `node` true and false."""
        if not isinstance(node, Gate):
            return min_costs[node], min_costs[node]
        true_costs, false_costs = zip(*map(compute_proof_costs, node.inputs), strict=True)
        if_true = node.cost + sum(sorted(true_costs)[: node.threshold])
        if_false = node.cost + sum(sorted(false_costs)[: len(false_costs) - node.threshold + 1])
        return (if_false, if_true) if node.negated else (if_true, if_false)

    return max(first_step, min(compute_proof_costs(structure.goal)))


def find_terminating_experiments(structure: Structure) -> tuple[bool, set[int]]:
    """An outcome, and the experiments for which it ends the search at once.

    There are none unless the goal is made of `or` alone or of `and` alone.
    """
    gates = structure.goal.list_gates()
    all_or = all(gate.threshold == 1 for gate in gates)
    all_and = all(gate.threshold == len(gate.inputs) for gate in gates)
    if not (all_or or all_and) or any(gate.negated for gate in gates[1:]):
        return True, set()
    return all_or, {child for gate in gates for child in gate.inputs if not isinstance(child, Gate)}
