"""The fewest observations that show each of some means to be above each rival's, less ε.

A convex programme: minimise Σ n subject to, for every own mean a and rival b,
min over x of n_a·d(a, x) + n_b·d(b, x + ε) ≥ 1. SciPy's general solvers are too slow for
1,000 leaves, and too large to load in every request worker.
"""

from typing import Any, NamedTuple

import numpy as np

from murphy.stats.arrays import TINY, Floats, Ints, Side
from murphy.stats.families import Bernoulli, Family, Gaussian, Level, Student
from murphy.stats.sufficient_stats import SufficientStats

_TOLERANCE = 1e-6
_MAX_STEPS = 100
_BISECTIONS = 32
# Past this many pairs of distinct means, each side is rounded to the square root of it.
_MAX_PAIRS = 10_000


class Separation(NamedTuple):
    time: float  # from a dual solution, so never above the optimum
    own: Floats
    rivals: Floats


def compute_divergences(family: Family, means: Floats, level: Level) -> Floats:
    """d(mean, level) for true means. As in simulations, an unknown σ is 1, and bounded outcomes
    fall on the two ends."""
    means = np.asarray(means, float)
    if family.is_bounded:
        width = family.high - family.low
        means, level = (means - family.low) / width, (level - family.low) / width
        family = Bernoulli()
    elif isinstance(family, Student):
        family = Gaussian(1.0)
    if family.low == 0:
        # Keeps the result finite for a level at the end of the range.
        level = np.clip(level, 1e-100, family.high - 2.0**-53)
    return np.maximum(family.compute_divergence(SufficientStats(1.0, means), level), 0)


class _PairConstraints:
    """Own means down the rows and rivals across, both multiplied by `side`."""

    def __init__(self, family: Family, own: Floats, rivals: Floats, epsilon: float, side: Side):
        self.family, self.epsilon, self.side = family, epsilon, side
        self.own, self.rivals = own[:, np.newaxis], rivals
        low, high = sorted((side * family.low, side * family.high))
        self.first = np.maximum(rivals - epsilon, low)
        self.last = np.minimum(self.own, high - epsilon)

    def _compute_variances(self, x: Floats) -> tuple[Any, Any]:
        """The v for which d(m, x) has the slope (x − m)/v(x) in x."""
        own, rival = self.side * x, self.side * (x + self.epsilon)
        return self.family.compute_variance(own), self.family.compute_variance(rival)

    def _compute_gradients(self, x: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The two opposing terms of the objective's slope in x, each times both variances."""
        own, rival = self._compute_variances(x)
        return a * (self.own - x) * rival, b * (x + self.epsilon - self.rivals) * own

    def _find_minimiser(self, a: Floats, b: Floats) -> Floats:
        if self.epsilon == 0 or self.family.low == -np.inf:
            return self.last + (self.first - self.last) * (b / (a + b))
        step = (self.last - self.first) / 2
        x = self.first + step
        for _ in range(_BISECTIONS):
            up, down = self._compute_gradients(x, a, b)
            step = step / 2
            x += np.copysign(step, up - down)
        return x

    def compute_nearest_alternatives(
        self, own: Floats, rivals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """At these counts: both divergences to each pair's nearest alternative, and the
        curvature of the pair's evidence in the log of the ratio of its counts."""
        a, b = own[:, np.newaxis], rivals
        x = self._find_minimiser(a, b)
        to_own = compute_divergences(self.family, self.side * self.own, self.side * x)
        to_rival = compute_divergences(
            self.family, self.side * self.rivals, self.side * (x + self.epsilon)
        )
        moved = self._find_minimiser(a * 1.01, b)
        slope = (self.own - x) / np.maximum(self._compute_variances(x)[0], TINY)
        return to_own, to_rival, a * np.maximum(slope * (moved - x), 0) / 0.01


def _solve_blocks(
    rows: Floats, columns: Floats, cross: Floats, for_rows: Floats, for_columns: Floats
) -> tuple[Floats, Floats]:
    """Solve [[diag(rows), cross], [crossᵀ, diag(columns)]], by eliminating the longer side."""
    if len(rows) > len(columns):
        return _solve_blocks(columns, rows, cross.T, for_columns, for_rows)[::-1]
    scaled = cross / columns
    reduced = np.diag(rows * (1 + 1e-13)) - scaled @ cross.T
    first = np.asarray(np.linalg.solve(reduced, for_rows - scaled @ for_columns), np.float64)
    return first, (for_columns - first @ cross) / columns


def _minimise_counts(pairs: _PairConstraints, own_repeats: Ints, rival_repeats: Ints) -> Separation:
    """A primal-dual interior-point method, with steps relative to the present counts."""
    to_own, to_rival, _ = pairs.compute_nearest_alternatives(
        np.ones(len(own_repeats)), np.ones(len(rival_repeats))
    )
    pair_counts = 2 / np.maximum(to_own + to_rival, 1e-30)
    a, b = pair_counts.max(axis=1), pair_counts.max(axis=0)
    slack = np.maximum(a[:, np.newaxis] * to_own + b * to_rival - 1, 1)
    dual = (a @ own_repeats + b @ rival_repeats) / slack.size / slack
    lower, upper, best, length = 0.0, np.inf, (a, b), 0.0
    for _ in range(_MAX_STEPS):
        to_own, to_rival, curvature = pairs.compute_nearest_alternatives(a, b)
        from_a, from_b = a[:, np.newaxis] * to_own, b * to_rival
        evidence, cost_a, cost_b = from_a + from_b, a * own_repeats, b * rival_repeats
        if (total := (cost_a.sum() + cost_b.sum()) / max(evidence.min(), 1e-30)) < upper:
            upper, best = total, (a, b)
        # Feasible dual variables prove a lower bound; scale each pair's down until feasible.
        dual_a, dual_b = (dual * from_a).sum(axis=1), (dual * from_b).sum(axis=0)
        excess = np.maximum((dual_a / cost_a)[:, np.newaxis], dual_b / cost_b)
        lower = max(lower, float((dual / np.maximum(excess, 1e-30)).sum()))
        if upper - lower <= _TOLERANCE * lower:
            break
        gap = max((dual * slack).sum(), _TOLERANCE * lower / 10)
        barrier = max(0.1, (1 - length) ** 2) * gap / slack.size
        scaling, hessian = dual / slack, dual * curvature
        rhs = barrier / slack + scaling * (1 + slack - evidence)
        # The last terms are the barrier that keeps each count positive.
        step_a, step_b = _solve_blocks(
            (scaling * from_a**2 + hessian).sum(axis=1) + np.maximum(cost_a - dual_a, barrier),
            (scaling * from_b**2 + hessian).sum(axis=0) + np.maximum(cost_b - dual_b, barrier),
            scaling * from_a * from_b - hessian,
            (rhs * from_a).sum(axis=1) - cost_a + barrier,
            (rhs * from_b).sum(axis=0) - cost_b + barrier,
        )
        step_slack = from_a * step_a[:, np.newaxis] + from_b * step_b + evidence - 1 - slack
        step_dual = barrier / slack - dual - scaling * step_slack
        max_decrease = -min(step_a.min() * 1.3, step_b.min() * 1.3, (step_slack / slack).min())
        length = 0.99 / max(max_decrease, 0.99)
        a, b = a * (1 + length * step_a), b * (1 + length * step_b)
        slack = slack + length * step_slack
        dual = dual + step_dual * 0.99 / max(-(step_dual / dual).min(), 0.99)
    return Separation(lower, *best)


def _round_up_to_grid(means: Floats, origin: float) -> Floats:
    """Onto a geometric grid of distances above `origin`, which only makes the problem easier."""
    distances = means - origin
    grid = np.geomspace(distances.min(), distances.max(), int(_MAX_PAIRS**0.5))
    cells = np.searchsorted(grid, distances).clip(max=len(grid) - 1)
    tops = np.full(len(grid), -np.inf)
    np.maximum.at(tops, cells, means)
    return tops[cells]


def solve_separation(
    family: Family, own: Floats, rivals: Floats, epsilon: float, side: Side
) -> Separation:
    """The means come multiplied by `side`, and each of `own` exceeds each rival less ε.

    The counts are correct up to a common factor.
    """
    if len(np.unique(own)) * len(np.unique(rivals)) > _MAX_PAIRS:
        own_origin, rival_origin = rivals.max() - epsilon, -own.min() - epsilon
        own, rivals = _round_up_to_grid(own, own_origin), -_round_up_to_grid(-rivals, rival_origin)
    own, own_cells, own_repeats = np.unique(own, return_inverse=True, return_counts=True)
    rivals, rival_cells, rival_repeats = np.unique(rivals, return_inverse=True, return_counts=True)
    result = _minimise_counts(
        _PairConstraints(family, own, rivals, epsilon, side), own_repeats, rival_repeats
    )
    return Separation(result.time, result.own[own_cells], result.rivals[rival_cells])
