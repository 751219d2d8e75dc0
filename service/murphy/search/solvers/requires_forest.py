"""The best order for an `or` whose `requires` edges form a forest (Smith)."""

import time

import numpy as np

from murphy.search.model import Structure
from murphy.search.solvers.blocks import Block, Members, compute_rank, join_blocks
from murphy.search.solvers.normal_form import Tree
from murphy.search.strategies.progress import collect_ancestors
from murphy.stats.arrays import Floats

# The rows of a table that has a column for each block, in ascending rank. Cost and stop are
# conditional on the earlier blocks not stopping. That scales both alike, perhaps by 0, so the rank
# is stored separately. The last row identifies a block by its first experiment.
RANK, COST, STOP = range(3)


def solve_requires_forest(
    structure: Structure, tree: Tree, stops: dict[int, bool], p: Floats, deadline: float
) -> Block | None:
    """None unless any success in the goal ends the search and `requires` is the only dependency."""
    # Even the root gate's cost couples the branches: it is unpaid if all prerequisites fail.
    has_shared_costs = tree.cost or tree.children or structure.setups
    if has_shared_costs or any(structure.after) or not all(stops.values()):
        return None
    costs = structure.costs.tolist()
    for leaf in tree.leaves:
        costs[leaf.experiment] += leaf.gate_cost
    roots: list[int] = []
    dependents: list[list[int]] = [[] for _ in costs]
    for i in sorted(collect_ancestors(stops, structure.requires)):
        required = set(structure.requires[i])
        if len(required) > 1:
            return None
        (dependents[required.pop()] if required else roots).append(i)
    top_down = roots.copy()
    for i in top_down:
        # Dependents of a goal experiment never run: it either ends the search or fails.
        if i not in stops:
            top_down.extend(dependents[i])

    members: list[Members] = list(range(len(costs)))
    tables: dict[int, Floats] = {}

    def merge_tables(experiments: list[int]) -> Floats:
        table = np.concatenate([tables.pop(i) for i in experiments], axis=1)
        if len(experiments) == 1:
            return table
        return table.take(np.argsort(table[RANK], kind="stable"), axis=1)

    for i in reversed(top_down):
        if time.monotonic() > deadline:
            return None
        success = float(p[i])
        if i in stops:
            tables[i] = np.array([[compute_rank(costs[i], success)], [costs[i]], [success], [i]])
        else:
            tables[i] = _prepend_parent(i, costs[i], success, merge_tables(dependents[i]), members)
    columns = merge_tables(roots).T.tolist()
    return join_blocks(*(Block(cost, stop, members[int(i)]) for _, cost, stop, i in columns))


def _prepend_parent(
    parent: int, cost: float, success: float, table: Floats, members: list[Members]
) -> Floats:
    """Start a block at `parent`, and absorb its dependents' blocks while they lower its rank."""
    stop, reached, absorbed = 0.0, success, 0
    head: list[Members] = [parent]
    while absorbed < table.shape[1] and table[RANK, absorbed] <= compute_rank(cost, stop):
        _, block_cost, block_stop, first = table[:, absorbed].tolist()
        cost += reached * block_cost
        stop += reached * block_stop
        reached *= 1 - block_stop
        head.append(members[int(first)])
        absorbed += 1
    members[parent] = tuple(head)
    table = table[:, absorbed - 1 :]
    if success < 1:
        # Each block that fails to stop the search makes it likelier that `parent` failed.
        table[STOP, 0] = 0.0
        survival = reached * np.cumprod(1 - table[STOP, :-1])
        table[COST : STOP + 1, 1:] *= survival / (1 - success + survival)
    table[:, 0] = compute_rank(cost, stop), cost, min(stop, 1.0), parent
    return table
