"""Negation normal form (`not` on experiments only), from which a goal's class is detected."""

from collections.abc import Iterator
from typing import NamedTuple

from murphy.search.model import Gate, Node, Structure
from murphy.search.solvers.blocks import Block
from murphy.stats.arrays import Floats


class Leaf(NamedTuple):
    experiment: int
    true_on: bool  # the outcome that makes this leaf true
    gate_cost: float  # of the single-input gates directly above it

    def get_cost(self, structure: Structure) -> float:
        return float(structure.costs[self.experiment]) + self.gate_cost

    def get_probability(self, p: Floats, value: bool) -> float:
        success = float(p[self.experiment])
        return success if value == self.true_on else 1 - success

    def build_block(self, structure: Structure, p: Floats, value: bool) -> Block:
        """The leaf as a block that stops when the leaf has `value`."""
        return Block(self.get_cost(structure), self.get_probability(p, value), self.experiment)

    def build_node(self, on_true: int, on_false: int) -> Node:
        branches = (on_true, on_false) if self.true_on else (on_false, on_true)
        return Node(self.experiment, *branches)


class Tree(NamedTuple):
    threshold: int
    leaves: tuple[Leaf, ...]
    children: tuple[Tree, ...]
    cost: float

    @property
    def width(self) -> int:
        return len(self.leaves) + len(self.children)

    @property
    def stops_on(self) -> bool | None:
        """The value of one input that decides this gate: True for `or`, False for `and`."""
        if self.threshold == 1:
            return True
        return False if self.threshold == self.width else None

    def iter_gates(self) -> Iterator[Tree]:
        """Every gate, each before its children."""
        stack = [self]
        while stack:
            gate = stack.pop()
            yield gate
            stack.extend(gate.children)

    def list_experiments(self) -> list[int]:
        return [leaf.experiment for gate in self.iter_gates() for leaf in gate.leaves]

    def is_and_or(self) -> bool:
        return all(gate.stops_on is not None for gate in self.iter_gates())


def normalize_goal(structure: Structure, *, merge: bool = True) -> Tree | None:
    """The same goal at the same costs; None if costs depend on order or a gate is constant.

    With `merge`, a free `or` inside an `or` joins its parent, and likewise for `and`.
    """
    if structure.has_order_dependent_costs:
        return None
    root = _normalize_formula(structure.goal, False, merge)
    return Tree(1, (root,), (), 0.0) if isinstance(root, Leaf) else root


def is_independent(structure: Structure, tree: Tree) -> bool:
    """Whether only gates couple the experiments: there is no repeat, precedence or set-up."""
    experiments = tree.list_experiments()
    return len(set(experiments)) == len(experiments) and not (
        any(structure.after) or any(structure.requires) or structure.setups
    )


def _normalize_formula(goal: Gate | int, negated: bool, merge: bool) -> Tree | Leaf | None:
    if not isinstance(goal, Gate):
        return Leaf(goal, not negated, 0.0)
    width = len(goal.inputs)
    if not 1 <= goal.threshold <= width:
        return None
    negated ^= goal.negated
    threshold = width - goal.threshold + 1 if negated else goal.threshold
    leaves: list[Leaf] = []
    children: list[Tree] = []
    is_or, is_and = threshold == 1, threshold == width
    for source in goal.inputs:
        child = _normalize_formula(source, negated, merge)
        if child is None:
            return None
        if isinstance(child, Leaf):
            if width == 1:
                return child._replace(gate_cost=child.gate_cost + goal.cost)
            leaves.append(child)
        elif width == 1:
            return child._replace(cost=child.cost + goal.cost)
        elif merge and not child.cost and (is_or or is_and) and child.stops_on is is_or:
            leaves.extend(child.leaves)
            children.extend(child.children)
        else:
            children.append(child)
    if is_and:
        threshold = len(leaves) + len(children)
    return Tree(threshold, tuple(leaves), tuple(children), goal.cost)
