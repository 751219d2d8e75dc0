"""A goal of one kind of gate, reduced to a job sequencing problem.

The first stopping outcome ends such a search and no other outcome is informative, so a fixed order
is optimal. A gate or set-up cost becomes a job that never stops the search and precedes its
experiments: delaying it until the first of them costs nothing, so both problems have one optimum.
"""

from graphlib import TopologicalSorter
from typing import NamedTuple

from murphy.search.model import Structure
from murphy.search.solvers.blocks import Block
from murphy.search.solvers.normal_form import Tree
from murphy.search.strategies.progress import collect_ancestors
from murphy.stats.arrays import Floats


class Jobs(NamedTuple):
    blocks: list[Block]
    predecessors: list[list[int]]  # each job's direct predecessors, all of lower index


def find_stopping_outcomes(tree: Tree) -> dict[int, bool] | None:
    """For each experiment in the goal, the outcome that decides it, or None for a mixed goal."""
    outcomes: dict[int, bool] = {}
    for gate in tree.iter_gates():
        if gate.stops_on is None or gate.stops_on != tree.stops_on:
            return None
        for leaf in gate.leaves:
            outcome = leaf.true_on == tree.stops_on
            if outcomes.setdefault(leaf.experiment, outcome) != outcome:
                return None
    return outcomes


def build_jobs(structure: Structure, tree: Tree, stops: dict[int, bool], p: Floats) -> Jobs | None:
    """None when a failed `requires` could leave the search running."""
    # Where failure ends the search, so does the failure of anything that it requires.
    critical = collect_ancestors((i for i in stops if not stops[i]), structure.requires)
    if any(stops.get(i) for i in critical):
        return None
    stops = stops | dict.fromkeys(critical, False)
    predecessors = [{*a, *r} for a, r in zip(structure.after, structure.requires, strict=True)]
    if any(structure.requires[i] for i in collect_ancestors(stops, predecessors) - critical):
        return None

    blocks = [Block(cost, 0.0, i) for i, cost in enumerate(structure.costs.tolist())]
    for i, outcome in stops.items():
        blocks[i] = blocks[i]._replace(p_stop=float(p[i] if outcome else 1 - p[i]))

    stack: list[tuple[Tree, set[int]]] = [(tree, set())]
    while stack:
        gate, above = stack.pop()
        if gate.cost:
            blocks.append(Block(gate.cost, 0.0, ()))
            predecessors.append(above)
            above = {len(blocks) - 1}
        for leaf in gate.leaves:
            block = blocks[leaf.experiment]
            blocks[leaf.experiment] = block._replace(cost=block.cost + leaf.gate_cost)
            predecessors[leaf.experiment] |= above
        stack.extend((child, above) for child in gate.children)
    for setup in structure.setups:
        if setup.cost:
            for i in setup.experiments:
                predecessors[i].add(len(blocks))
            blocks.append(Block(setup.cost, 0.0, ()))
            predecessors.append(set())

    relevant = {job: predecessors[job] for job in sorted(collect_ancestors(stops, predecessors))}
    index = {job: i for i, job in enumerate(TopologicalSorter(relevant).static_order())}
    return Jobs(
        [blocks[job] for job in index],
        _remove_transitive_edges([[index[other] for other in predecessors[job]] for job in index]),
    )


def _remove_transitive_edges(predecessors: list[list[int]]) -> list[list[int]]:
    """Transitive reduction: implied edges would hide a series-parallel order."""
    if all(len(jobs) <= 1 for jobs in predecessors):
        return predecessors
    ancestors: list[int] = []
    direct: list[list[int]] = []
    for jobs in predecessors:
        seen, kept = 0, []
        for job in sorted(jobs, reverse=True):
            if not seen >> job & 1:
                kept.append(job)
                seen |= ancestors[job] | 1 << job
        ancestors.append(seen)
        direct.append(kept)
    return direct
