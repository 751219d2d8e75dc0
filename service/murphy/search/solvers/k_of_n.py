"""The best strategy for "at least k of n" (the rule of Salloum, Breuer and Ben-Dov).

Proving the goal true is cheapest by ascending c/p, and proving it false by ascending c/(1−p). With
k successes or z failures still needed, the first k of one order and the first z of the other share
an experiment, since k + z exceeds the number left. Running it is optimal for either result.
"""

import time

from murphy.search.model import FAILURE, SUCCESS, Graph, Node, Solution, Structure
from murphy.search.solvers.blocks import compute_rank
from murphy.search.solvers.normal_form import Tree
from murphy.stats.arrays import Floats

MAX_NODES = 1_000_000

# The z best refuters, as a bitmask in order of c/p, and the number of successes so far.
type State = tuple[int, int]


def solve_k_of_n(structure: Structure, tree: Tree, p: Floats, deadline: float) -> Solution | None:
    """For one gate over independent experiments; None if the strategy would be too large."""
    failures = tree.width - tree.threshold + 1
    # Each count of successes and failures has at most two nodes.
    if 2 * tree.threshold * failures > MAX_NODES:
        return None
    leaves = sorted(tree.leaves, key=lambda leaf: leaf.build_block(structure, p, True).rank)
    costs = [leaf.get_cost(structure) for leaf in leaves]
    p_true = [leaf.get_probability(p, True) for leaf in leaves]
    refuting = sorted(range(tree.width), key=lambda i: compute_rank(costs[i], 1 - p_true[i]))

    layer = {(sum(1 << i for i in refuting[:failures]), 0): 0}
    reached = [1.0]
    nodes: list[Node] = []
    expected_cost = tree.cost
    while layer:
        if time.monotonic() > deadline:
            return None
        next_layer: dict[State, int] = {}
        for (window, successes), index in layer.items():
            i = (window & -window).bit_length() - 1
            rest = window ^ 1 << i
            expected_cost += reached[index] * costs[i]
            on_true, on_false = SUCCESS, FAILURE
            if successes + 1 < tree.threshold:
                state = rest | 1 << refuting[failures + successes], successes + 1
                on_true = _add_state(next_layer, state, reached, reached[index] * p_true[i])
            if rest:
                state = rest, successes
                on_false = _add_state(next_layer, state, reached, reached[index] * (1 - p_true[i]))
            nodes.append(leaves[i].build_node(on_true, on_false))
        layer = next_layer
    return Solution.from_optimum(Graph(0, tuple(nodes)), expected_cost, "k_of_n")


def _add_state(layer: dict[State, int], state: State, reached: list[float], mass: float) -> int:
    index = layer.setdefault(state, len(reached))
    if index == len(reached):
        reached.append(0.0)
    reached[index] += mass
    return index
