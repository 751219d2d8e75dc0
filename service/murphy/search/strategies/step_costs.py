"""The cost of one step of a search, given the steps before it."""

from typing import NamedTuple

from murphy.search.model import Gate, Structure


class Move(NamedTuple):
    cost: float
    experiment: int
    on_success: int  # a state's index, SUCCESS or FAILURE
    on_failure: int


class CostState(NamedTuple):
    """The part of a search's history that later costs depend on."""

    paid_mask: int = 0  # a bit for each gate or set-up with a cost
    previous: int | None = None  # the previous experiment, if some cost depends on it
    # The sequence so far and its cost, while a listed sequence begins with it.
    prefix: tuple[tuple[int, ...], float] | None = None


class StepCostModel:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.own_costs: list[float] = structure.costs.tolist()
        self.shared_costs: list[float] = []
        self.shared_masks = [0] * len(structure.ids)  # per experiment: its gates and set-ups
        self._add_gate(structure.goal, 0)
        for cost, experiments in structure.setups:
            mask = self._add_shared_cost(cost)
            for experiment in experiments:
                self.shared_masks[experiment] |= mask
        self._predecessors = {previous for previous, _ in structure.cost_following}
        self.prefixes = {s[:end] for s in structure.sequence_costs for end in range(len(s))}
        self.start = CostState(prefix=((), 0.0) if self.prefixes else None)

    def _add_shared_cost(self, cost: float) -> int:
        if not cost:
            return 0
        self.shared_costs.append(cost)
        return 1 << len(self.shared_costs) - 1

    def _add_gate(self, gate: Gate, ancestor_mask: int) -> None:
        ancestor_mask |= self._add_shared_cost(gate.cost)
        for child in gate.inputs:
            if isinstance(child, Gate):
                self._add_gate(child, ancestor_mask)
            else:
                self.shared_masks[child] |= ancestor_mask

    def compute_step(self, state: CostState, experiment: int) -> tuple[float, CostState]:
        cost = self.own_costs[experiment]
        if state.previous is not None:
            cost = self.structure.cost_following.get((state.previous, experiment), cost)
        unpaid_mask = self.shared_masks[experiment] & ~state.paid_mask
        while unpaid_mask:
            bit = unpaid_mask.bit_length() - 1
            cost += self.shared_costs[bit]
            unpaid_mask ^= 1 << bit
        prefix = None
        if state.prefix:
            sequence, spent = (*state.prefix[0], experiment), state.prefix[1]
            if sequence in self.structure.sequence_costs:
                cost = self.structure.sequence_costs[sequence] - spent
            if sequence in self.prefixes:
                prefix = (sequence, spent + cost)
        previous = experiment if experiment in self._predecessors else None
        return cost, CostState(state.paid_mask | self.shared_masks[experiment], previous, prefix)
