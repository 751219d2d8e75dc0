"""Recognise a class of structure that has a fast exact solver, and solve it."""

from murphy.search.model import Order, Solution, Structure
from murphy.search.solvers.and_or_tree import solve_and_or_tree
from murphy.search.solvers.blocks import Block, build_order, join_blocks
from murphy.search.solvers.closed_sets import solve_closed_sets
from murphy.search.solvers.jobs import build_jobs, find_stopping_outcomes
from murphy.search.solvers.k_of_n import solve_k_of_n
from murphy.search.solvers.normal_form import Tree, is_independent, normalize_goal
from murphy.search.solvers.requires_forest import solve_requires_forest
from murphy.search.solvers.series_parallel import solve_series_parallel
from murphy.stats.arrays import Floats


def solve_special_case(structure: Structure, p: Floats, deadline: float) -> Solution | None:
    """A proved optimum; None if no class applies or a limit is hit. `deadline` is monotonic."""
    tree = normalize_goal(structure)
    if tree is None:
        return None
    stops = find_stopping_outcomes(tree)
    if stops is not None:
        return _solve_single_operator(structure, tree, stops, p, deadline)
    if not is_independent(structure, tree):
        return None
    if not tree.is_and_or():
        return None if tree.children else solve_k_of_n(structure, tree, p, deadline)
    # Greiner and others prove depth-first optimal for two alternating levels without gate costs.
    if not any(child.children or child.cost for child in tree.children):
        return _wrap_block(
            structure, _build_depth_first_block(structure, tree, p), "two_level_tree"
        )
    return solve_and_or_tree(structure, tree, p, deadline)


def _solve_single_operator(
    structure: Structure, tree: Tree, stops: dict[int, bool], p: Floats, deadline: float
) -> Solution | None:
    jobs = build_jobs(structure, tree, stops, p)
    if jobs is None:
        block = solve_requires_forest(structure, tree, stops, p, deadline)
        return _wrap_block(structure, block, "smith")
    block = solve_series_parallel(jobs)
    if block is not None:
        return _wrap_block(structure, block, "garey" if any(jobs.predecessors) else "ratio_order")
    return _wrap_block(structure, solve_closed_sets(jobs, deadline), "simon_kadane")


def _wrap_block(structure: Structure, block: Block | None, method: str) -> Solution | None:
    return block and Solution.from_optimum(
        build_order(structure, block.members), block.cost, method
    )


def solve_depth_first(structure: Structure, p: Floats) -> tuple[Order, float] | None:
    """Depth-first in the gates as written; None unless they form an independent and-or tree."""
    tree = normalize_goal(structure, merge=False)
    if tree is None or not tree.is_and_or() or not is_independent(structure, tree):
        return None
    block = _build_depth_first_block(structure, tree, p)
    return build_order(structure, block.members), block.cost


def _build_depth_first_block(structure: Structure, tree: Tree, p: Floats) -> Block:
    """Sorts inputs by rank: a completed gate acts as one experiment for its parent (Natarajan)."""
    inputs = [leaf.build_block(structure, p, bool(tree.stops_on)) for leaf in tree.leaves]
    for child in tree.children:
        block = _build_depth_first_block(structure, child, p)
        same_kind = child.stops_on == tree.stops_on
        inputs.append(block if same_kind else block._replace(p_stop=1 - block.p_stop))
    joined = join_blocks(*sorted(inputs, key=lambda block: block.rank))
    return joined._replace(cost=tree.cost + joined.cost)
