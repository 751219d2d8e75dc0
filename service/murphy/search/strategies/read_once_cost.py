"""An order's expected cost on a read-once goal (no repeats), without its exponential graph.

A leaf runs when no gate above it is decided by its other inputs, and those are independent. A
cursor moves from leaf to leaf and refreshes only the gates that it passes.
"""

from typing import Any

import numpy as np

from murphy.search.model import Gate, Order, Structure
from murphy.search.strategies.progress import MAX_STEPS, StepBudget, sort_by_precedence
from murphy.search.strategies.step_costs import StepCostModel

type Probability = Any  # a float, or an array with one for each row of probabilities


class _Node:
    """A leaf, or a gate's base class: P(true) and P(false) given the leaves visited so far."""

    def __init__(self, first: int, inputs: list[_Node]) -> None:
        self.first = first  # the position in the order of its earliest leaf
        self.inputs = inputs
        self.true: Probability = 0.0
        self.false: Probability = 0.0
        self.negated = False
        self.parent: _Node | None = None
        self.reach: Probability | None = None  # on the cursor: P(no ancestor decided)
        for node in inputs:
            node.parent = self

    def set_probabilities(self, true: Probability, false: Probability) -> None:
        self.true, self.false = (false, true) if self.negated else (true, false)


class _BinaryGate(_Node):
    """An `or` or `and` of two. Wider ones are balanced trees of these."""

    def __init__(self, is_or: bool, left: _Node, right: _Node) -> None:
        super().__init__(min(left.first, right.first), [left, right])
        self.is_or = is_or

    def compute_undecided_probability(self, node: _Node, budget: StepBudget) -> Probability:
        other = self.inputs[self.inputs[0] is node]
        return 1 - (other.true if self.is_or else other.false)

    def update_probabilities(self) -> None:
        a, b = self.inputs
        if self.is_or:
            self.set_probabilities(a.true + b.true * (1 - a.true), a.false * b.false)
        else:
            self.set_probabilities(a.true * b.true, a.false + b.false * (1 - a.false))


class _ThresholdGate(_Node):
    """Holds the distributions of the true and false input counts, excluding the current input."""

    def __init__(self, threshold: int, inputs: list[_Node], shape: tuple[int, ...]) -> None:
        super().__init__(inputs[0].first, inputs)
        self.sizes, self.shape = (threshold, len(inputs) - threshold + 1), shape
        self.visited: dict[_Node, None] = {}
        self.current = inputs[0]
        self._reset_counts()

    def _reset_counts(self) -> None:
        self.below = [np.zeros((size, *self.shape)) for size in self.sizes]
        for counts in self.below:
            counts[0] = 1
        self.met: list[Probability] = [0.0, 0.0]

    def _count_input(self, node: _Node, budget: StepBudget) -> None:
        budget.consume(4 + sum(self.sizes) / 400)
        for side, probability in enumerate((node.true, node.false)):
            moved = self.below[side] * probability
            self.below[side] -= moved
            self.below[side][1:] += moved[:-1]
            self.met[side] = self.met[side] + moved[-1]

    def compute_undecided_probability(self, node: _Node, budget: StepBudget) -> Probability:
        if node is not self.current:
            self.visited[self.current] = None
            if node in self.visited:
                self._reset_counts()
                for other in self.visited:
                    if other is not node:
                        self._count_input(other, budget)
            else:
                self._count_input(self.current, budget)
            self.current = node
        return np.maximum(1 - self.met[0] - self.met[1], 0)

    def update_probabilities(self) -> None:
        self.set_probabilities(
            self.met[0] + self.below[0][-1] * self.current.true,
            self.met[1] + self.below[1][-1] * self.current.false,
        )


def _build_gate(threshold: int, nodes: list[_Node], shape: tuple[int, ...] = ()) -> _Node:
    nodes = sorted(nodes, key=lambda node: node.first)
    if 1 < threshold < len(nodes):
        return _ThresholdGate(threshold, nodes, shape)
    while len(nodes) > 1:
        pairs = zip(nodes[::2], nodes[1::2], strict=False)
        odd = nodes[-1:] if len(nodes) % 2 else []
        nodes = [*(_BinaryGate(threshold == 1, a, b) for a, b in pairs), *odd]
    return nodes[0]


def _build_formula(gate: Gate, unused: dict[int, _Node], shape: tuple[int, ...]) -> _Node | None:
    """None if a leaf repeats or a gate is constant."""
    nodes = []
    for child in gate.inputs:
        if isinstance(child, Gate):
            node = _build_formula(child, unused, shape)
        else:
            node = unused.pop(child, None)
        if node is None:
            return None
        nodes.append(node)
    if not 0 < gate.threshold <= len(nodes):
        return None
    joined = _build_gate(gate.threshold, nodes, shape)
    joined.negated ^= gate.negated
    return joined


def _build_requires_forest(structure: Structure, leaves: dict[int, _Node]) -> _Node | None:
    """An `or` with a `requires` forest: v becomes "v and one of those that require it"."""
    goal = structure.goal
    if goal.threshold != 1 or any(isinstance(node, Gate) for node in goal.inputs):
        return None
    if any(len(required) > 1 for required in structure.requires):
        return None
    goal_inputs = set(goal.inputs)
    children: dict[int, list[_Node]] = {}
    for experiment, node in reversed(leaves.items()):
        if experiment not in goal_inputs:
            if experiment not in children:
                continue
            node = _build_gate(2, [node, _build_gate(1, children[experiment])])
        (parent,) = structure.requires[experiment] or (-1,)
        children.setdefault(parent, []).append(node)
    return _build_gate(1, children[-1]) if -1 in children else None


def compute_read_once_cost(
    structure: Structure, order: Order, p: list[Probability]
) -> Probability | None:
    """None unless the goal is read-once or a `requires` forest, and has only own and gate costs."""
    if structure.setups or structure.has_order_dependent_costs or any(structure.after) or not p:
        return None
    sequence = sort_by_precedence(structure, order.experiments)
    leaves = {experiment: _Node(position, []) for position, experiment in enumerate(sequence)}
    cost_model = StepCostModel(structure)
    has_requires = any(structure.requires)
    if has_requires:
        # A goal's cost is paid at its first leaf that runs, which here depends on the outcomes.
        root = None if cost_model.shared_costs else _build_requires_forest(structure, leaves)
    else:
        root = _build_formula(structure.goal, dict(leaves), np.shape(p[0]))
    if root is None:
        return None

    budget = StepBudget(steps=10 * MAX_STEPS)
    root.reach = 1.0
    cursor = [root]
    total: Probability = 0.0
    cost_state = cost_model.start
    for experiment, leaf in leaves.items():
        path = []
        top: _Node | None = leaf
        while top is not None and top.reach is None:
            path.append(top)
            top = top.parent
        if top is None:
            continue  # the goal does not use it
        while cursor[-1] is not top:
            exited = cursor.pop()
            exited.reach = None
            if isinstance(exited, _BinaryGate | _ThresholdGate):
                exited.update_probabilities()
        budget.consume(len(path))
        for node in reversed(path):
            gate: Any = cursor[-1]
            node.reach = gate.reach * gate.compute_undecided_probability(node, budget)
            cursor.append(node)
        cost, cost_state = cost_model.compute_step(cost_state, experiment)
        total = total + cost * cursor[-1].reach  # type: ignore[operator]
        leaf.set_probabilities(p[experiment], 1 - p[experiment])
    return total
