"""Stopping rules on trees. docs/trees.md proves their error bounds."""

from collections.abc import Mapping
from math import log
from typing import Any, NamedTuple

import numpy as np

from murphy.stats.arrays import SIDES, Bools, Floats, Ints, Side, flip_side, max_over_time
from murphy.stats.evidence import Mixture
from murphy.stats.families import Level
from murphy.stats.intervals import find_bounds, guess_bounds, stack_bounds
from murphy.stats.observations import Observations
from murphy.stats.stopping import compute_log_threshold
from murphy.stats.trees import MAX_LOG_EVIDENCE, Forest

# The weight of each move's evidence alone, which settles the levels far from both moves.
_MARGINAL_WEIGHT = 0.02
# The first grid, in gaps between the two best moves from the level midway between them.
_HALF_GRID = np.array([0.08, 0.25, 0.45, 0.75, 1.5, 4.0, 30.0, 1e4])
_GRID = np.concatenate([-_HALF_GRID[::-1], _HALF_GRID])
_REFINEMENTS = 4
# Until a claim is shown its progress stays short of 1, whatever a grid's points suggest.
MAX_UNDECIDED_PROGRESS = 0.99
_CHUNK_LEAVES = 1 << 10


class TreeRule:
    """Is the value of a tree past a level? All the leaves of one tree have the same level."""

    def __init__(self, mixture: Mixture, delta: float, forest: Forest) -> None:
        self.mixture, self.forest = mixture, forest
        self.log_threshold = compute_log_threshold(delta)

    def _propagate_evidence(self, by_leaf: Floats, side: Side) -> Floats:
        return self.forest.compute_log_evidence(
            by_leaf, side, self.mixture.family.is_multiplicative
        )

    def compute_evidence_by_time(self, observed: Observations, level: Level, side: Side) -> Floats:
        return self._propagate_evidence(
            self.mixture.compute_evidence_by_time(observed, level, side), side
        )

    def compute_progress(
        self, observed: Observations, levels: Mapping[Side, Any]
    ) -> dict[Side, Floats]:
        """For each side and tree: its value is on that side of that side's level."""
        leaves = self.mixture.compute_two_sided_evidence(observed, levels)
        return {
            side: max_over_time(self._propagate_evidence(leaves[side], side)) / self.log_threshold
            for side in SIDES
        }

    def compute_intervals(self, observed: Observations) -> Floats:
        """The lower and upper bounds of each tree's value, for a single run."""
        family, forest = self.mixture.family, self.forest

        def evaluate_levels(levels: Mapping[Side, Floats]) -> dict[Side, Floats]:
            by_leaf = {side: levels[side][..., forest.tree_of_leaf] for side in SIDES}
            return self.compute_progress(observed, by_leaf)

        guesses = guess_bounds(family, observed.seen, self.log_threshold)
        by_tree = {side: forest.compute_root_values(guesses[side]) for side in SIDES}
        return stack_bounds(find_bounds(evaluate_levels, family, by_tree))


class Bracket(NamedTuple):
    """Bounds on the minimum log e-value, over all levels, that the leader beats each move."""

    lower: Floats
    upper: Floats


class MoveRule:
    """Does the leader come within ε of each other move, or beat it?

    Levels here are scores: values times `side`, so that higher is better for either player.
    """

    def __init__(self, trees: TreeRule, side: Side, epsilon: float) -> None:
        self.trees, self.side, self.epsilon = trees, side, epsilon
        self.family = trees.mixture.family
        self.log_threshold = trees.log_threshold + log(len(trees.forest.roots) - 1)

    def _compute_score_evidence(self, observed: Observations, scores: Floats, side: Side) -> Floats:
        """Of shape (times, levels, runs, moves)."""
        levels = self.side * scores[..., np.newaxis]
        low, high = self.family.low, self.family.high
        evidence = self.trees.compute_evidence_by_time(observed, levels.clip(low, high), side)
        beyond_range = levels < low if side > 0 else levels > high
        return np.where(beyond_range, MAX_LOG_EVIDENCE, evidence)

    def compute_pair_evidence(
        self, observed: Observations, leader: Ints, scores: Floats
    ) -> tuple[Floats, Floats]:
        """Evidence that the leader is over each score less ε, and that each move is under it."""
        over = self._compute_score_evidence(observed, scores - self.epsilon, self.side)
        under = self._compute_score_evidence(observed, scores, flip_side(self.side))
        return over[..., np.arange(len(leader)), leader, np.newaxis], under

    def combine_evidence(self, over: Floats, under: Floats) -> Floats:
        """The two are combined within one time, and the better time counts."""
        marginal = np.maximum(over, under)
        if not self.family.is_multiplicative:
            return max_over_time(marginal) - log(2)
        return max_over_time(
            np.logaddexp(
                over + under + log(1 - 2 * _MARGINAL_WEIGHT), marginal + log(_MARGINAL_WEIGHT)
            )
        )

    def compare_moves(
        self, observed: Observations, leader: Ints, rivals: Bools, middle: Floats, gap: Floats
    ) -> Bracket:
        """`middle` and `gap` place the first grid. Any choice of them is safe."""
        grid = middle + gap * _GRID[:, np.newaxis]
        size = max(_CHUNK_LEAVES // self.trees.forest.leaf_count, 1)
        chunks = (slice(start, start + size) for start in range(0, len(leader), size))
        parts = [
            self._refine_grid(observed.select_at(runs), leader[runs], rivals[runs], grid[:, runs])
            for runs in chunks
        ]
        return Bracket(*map(np.concatenate, zip(*parts, strict=True)))

    def _refine_grid(
        self, observed: Observations, leader: Ints, rivals: Bools, grid: Floats
    ) -> Bracket:
        """Refine the cells that fall short, while a rival's comparison could go either way."""
        lower, upper = np.full(rivals.shape, -np.inf), np.full(rivals.shape, np.inf)
        runs = np.arange(len(leader))
        over, under = self.compute_pair_evidence(observed, leader, grid)
        no_evidence = np.full_like(under[:, :1], -MAX_LOG_EVIDENCE)
        # The bound over all levels outside the grid.
        outside = np.minimum(
            self.combine_evidence(over[:, :1], no_evidence),
            self.combine_evidence(no_evidence, under[:, -1:]),
        )[0]
        for remaining in reversed(range(_REFINEMENTS + 1)):
            # Each side is taken at the end of the cell where it is weakest.
            cells = self.combine_evidence(over[:, 1:], under[:, :-1])
            lower[runs] = np.maximum(lower[runs], np.minimum(outside, cells.min(axis=0)))
            upper[runs] = np.minimum(upper[runs], self.combine_evidence(over, under).min(axis=0))
            undecided = rivals[runs] & (np.minimum(upper[runs], outside) >= self.log_threshold)
            weak = (
                (cells < self.log_threshold) & undecided & (lower[runs] < self.log_threshold)
            ).any(axis=-1)
            active = np.flatnonzero(weak.any(axis=0))
            if not (active.size and remaining):
                break
            first, last = weak.argmax(axis=0), len(weak) - weak[::-1].argmax(axis=0)
            index = np.arange(len(weak))[:, np.newaxis]
            refined = ((first <= index) & (index < last))[..., np.newaxis]
            outside = np.minimum(outside, np.where(refined, np.inf, cells).min(axis=0))[active]
            grid = np.linspace(grid[first[active], active], grid[last[active], active], len(grid))
            runs = runs[active]
            over, under = self.compute_pair_evidence(observed.select_at(runs), leader[runs], grid)
        return Bracket(lower, upper)
