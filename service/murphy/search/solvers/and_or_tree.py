"""The best strategy for an and-or tree without repeats (Greiner and others, 2006).

Leaves of one gate run in order of rank, so a state is the number of leaves left under each gate.

That holds with gate costs too. Let x and y be leaves of one gate, which stop it with
probabilities p_x and p_y in (0, 1), q = 1 − p, and Δ = c_y·p_x − c_x·p_y > 0: x has the lower rank.
The goal depends only on whether either stops. Suppose that an optimal S, in any state, runs y while
x is unrun. It pays G for the unpaid gates above y, which are those above x; the costs below exclude
G. If y stops, S continues at cost A, without x. Otherwise it follows a plan T, which spends D
before x or without it, reaches x with probability r, and then spends U if x stops and V if not
(both weighted by r). Write E = D + U − A and K = G + A + q_x·q_y·(V − U). Then

    S costs                                               K + c_y + q_y·r·c_x + q_y·E,
    S1, "x, then y, then T with x failed", costs          K + c_x + q_x·c_y + q_x·q_y·E,
    S2, "T with `x, then y` in place of x", at most       K + r·(c_x + q_x·c_y) + E,

where S1 continues as A once either stops, and S2 may save part of G. So

    p_y·(S − S1) + q_y·p_x·(S − S2) ≥ Δ·(p_y + q_y·p_x·r + q_y·(1 − r)) > 0,

and S1 or S2 beats S. Ties and probabilities of 0 or 1 follow by continuity of the costs.
"""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from murphy.search.model import FAILURE, SUCCESS, Graph, Node, Solution, Structure
from murphy.search.solvers.normal_form import Leaf, Tree
from murphy.stats.arrays import Floats

MAX_STATES = 1 << 25  # about 20 bytes each at the peak
MAX_NODES = 1_000_000
MAX_MOVES_PER_SECOND = 2e8  # faster than any core, so that only infeasible work is rejected
CHUNK_SIZE = 8192  # keeps the working arrays in cache

type States = NDArray[np.int32]


class Digit(NamedTuple):
    """A gate's digit in a state, which is a mixed-radix number; state 0 is the decided goal."""

    unit: int  # the positional weight of the gate's own digit
    span: int  # its subtree's digits have weights in [unit, span)
    parent: int | None
    stops_on: bool
    gate_cost: float
    leaves: list[Leaf]  # by descending rank: with d left, the next is leaves[d - 1]
    costs: Floats  # of the next leaf, by the number left; infinite at 0
    probabilities: Floats  # that the next leaf is true


class Move(NamedTuple):
    """Running one gate's next leaf, in each of a batch of states."""

    digit: Digit
    remaining: States
    cost: Floats
    on_true: States
    on_false: States


def solve_and_or_tree(
    structure: Structure, tree: Tree, p: Floats, deadline: float
) -> Solution | None:
    """None if the state count exceeds the time or memory limit."""
    radices = [len(gate.leaves) + 1 for gate in tree.iter_gates() if gate.leaves]
    total = math.prod(radices)
    time_left = deadline - time.monotonic()
    if total > MAX_STATES or total * len(radices) > time_left * MAX_MOVES_PER_SECOND:
        return None
    digits = _build_digits(structure, tree, p)
    layers = _group_states(digits)
    values = np.zeros(total)
    started, done = time.monotonic(), 0
    for layer in layers:
        for start in range(0, len(layer), CHUNK_SIZE):
            states = layer[start : start + CHUNK_SIZE]
            best = np.full(len(states), np.inf)
            for move in _generate_moves(digits, states, values):
                np.minimum(best, move.cost, out=best)
            values[states] = best
            done += len(states)
            now = time.monotonic()
            # Return early if the measured rate predicts a timeout, leaving time for a fallback.
            time_needed = (now - started) * (total - done) / done if done > total / 8 else 0.0
            if now + time_needed / 2 > deadline:
                return None
    graph = _build_graph(digits, layers, values, deadline)
    return graph and Solution.from_optimum(graph, float(values[-1]), "and_or_tree")


def _build_digits(structure: Structure, tree: Tree, p: Floats) -> list[Digit]:
    """The gates, each before its children."""
    digits: list[Digit] = []

    def add_gate(gate: Tree, parent: int | None, unit: int) -> int:
        stops_on = bool(gate.stops_on)
        leaves = sorted(gate.leaves, key=lambda x: -x.build_block(structure, p, stops_on).rank)
        costs = np.array([np.inf, *(leaf.get_cost(structure) for leaf in leaves)])
        probabilities = np.array([0.0, *(leaf.get_probability(p, True) for leaf in leaves)])
        index, span = len(digits), unit * len(costs)
        digits.append(Digit(unit, span, parent, stops_on, gate.cost, leaves, costs, probabilities))
        for child in gate.children:
            span = add_gate(child, index, span)
        digits[index] = digits[index]._replace(span=span)
        return span

    add_gate(tree, None, 1)
    return digits


def _group_states(digits: list[Digit]) -> list[States]:
    """The undecided states, grouped by the number of leaves left: every move lowers it."""
    dtype = np.min_scalar_type(sum(len(digit.leaves) for digit in digits))
    remaining = np.zeros(1, dtype)
    for digit in digits:
        remaining = np.add.outer(np.arange(len(digit.costs), dtype=dtype), remaining).ravel()
    ends = np.cumsum(np.bincount(remaining))
    return np.split(np.argsort(remaining, kind="stable").astype(np.int32), ends[:-1])[1:]


def _generate_moves(digits: list[Digit], states: States, values: Floats) -> Iterator[Move]:
    # For each gate: its subtree's digits of the state, the next states if it is false
    # and if it is true, and the unpaid cost of the gates down to it.
    gates: list[tuple[States, tuple[States, States], Floats | float]] = []

    def get_next_states(parent: int, substate: States) -> tuple[States, States]:
        """Next states once an input is false or true: it decides its gate or is removed."""
        parent_substate, decided, _ = gates[parent]
        stops_on = digits[parent].stops_on
        otherwise = np.where(parent_substate == substate, decided[not stops_on], states - substate)
        return (otherwise, decided[True]) if stops_on else (decided[False], otherwise)

    for index, digit in enumerate(digits):
        shifted = states // digit.unit
        size = digit.span // digit.unit
        own = shifted - shifted // size * size  # NumPy divides far faster than it takes remainders
        substate = own * digit.unit
        unpaid: Floats | float = 0.0
        if digit.parent is None:
            decided = np.zeros_like(states), np.zeros_like(states)
        else:
            decided, unpaid = get_next_states(digit.parent, substate), gates[digit.parent][2]
        if digit.gate_cost:
            unpaid = unpaid + digit.gate_cost * (own == size - 1)
        gates.append((substate, decided, unpaid))
        if digit.leaves:
            remaining = own - own // len(digit.costs) * len(digit.costs)
            # With no leaf left the cost is infinite, and the states that follow do not matter.
            on_false, on_true = get_next_states(index, np.minimum(remaining, 1) * digit.unit)
            if_false = values.take(on_false)
            cost = values.take(on_true)
            cost -= if_false
            cost *= digit.probabilities.take(remaining)
            cost += if_false
            cost += digit.costs.take(remaining)
            cost += unpaid
            yield Move(digit, remaining, cost, on_true, on_false)


def _build_graph(
    digits: list[Digit], layers: list[States], values: Floats, deadline: float
) -> Graph | None:
    """The optimal move in each state that optimal moves reach, even with probability 0."""
    reached = np.zeros(len(values), dtype=bool)
    reached[-1] = True
    steps: dict[int, tuple[Leaf, int, int]] = {}
    for layer in reversed(layers):
        reachable = layer[reached[layer]]
        for start in range(0, len(reachable), CHUNK_SIZE):
            if len(steps) > MAX_NODES or time.monotonic() > deadline:
                return None
            states = reachable[start : start + CHUNK_SIZE]
            moves = list(_generate_moves(digits, states, values))
            choices = np.argmin([move.cost for move in moves], axis=0)
            for row, (state, choice) in enumerate(zip(states.tolist(), choices, strict=True)):
                move = moves[choice]
                on_true, on_false = int(move.on_true[row]), int(move.on_false[row])
                steps[state] = move.digit.leaves[move.remaining[row] - 1], on_true, on_false
                reached[on_true] = reached[on_false] = True
    # With no `not` above the leaves, the leaf that decides the goal gives it its own value.
    index = {state: i for i, state in enumerate(steps)}
    nodes: list[Node] = [
        leaf.build_node(index[true] if true else SUCCESS, index[false] if false else FAILURE)
        for leaf, true, false in steps.values()
    ]
    return Graph(0, tuple(nodes))
