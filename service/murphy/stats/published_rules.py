"""The Box, GLRT and Aggregate rules of Kaufmann, Koolen and Garivier (2018), for comparison.

They are evaluated on the settled prefix alone, at the whole δ.
"""

from collections.abc import Callable, Mapping
from functools import partial
from math import isfinite, log, pi
from typing import Any

import numpy as np
from scipy.special import gammaln

from murphy.stats.arrays import ABOVE, Floats, Ints, Side, flip_side
from murphy.stats.families import Family, Level
from murphy.stats.observations import Observations
from murphy.stats.stopping import AnyArmProgress
from murphy.stats.sufficient_stats import SufficientStats


def _invert_h(y: Any) -> Any:
    """The u ≥ 1 with u − ln u = y. Lambert's W would underflow on large subsets."""
    u = y + np.log(y) + 1
    for _ in range(40):
        u -= (u - np.log(u) - y) / (1 - 1 / u)
    return u


def calibrate_threshold(x: Any) -> Any:
    """T(x) = 2·h⁻¹(1 + (h⁻¹(1 + x) + ln ζ(2))/2), with h(u) = u − ln u."""
    return 2 * _invert_h(1 + (_invert_h(1 + x) + log(pi**2 / 6)) / 2)


class Box:
    eliminates_arms = False

    def __init__(self, family: Family, arms: int, delta: float) -> None:
        self.family = family
        self.each_threshold = calibrate_threshold(-log(delta))
        self.union_threshold = calibrate_threshold(log(arms / delta))

    def compute_glr(self, stats: SufficientStats, level: Level, side: Side) -> Floats:
        """n·d(mean, level) where the mean is on `side` of the level, else 0."""
        past = side * (stats.total - stats.n * level) > 0
        return np.where(past, stats.n * self.family.compute_divergence(stats, level), 0.0)

    def compute_penalized_glr(self, stats: SufficientStats, level: Level, side: Side) -> Floats:
        return np.maximum(self.compute_glr(stats, level, side) - self.compute_penalty(stats.n), 0)

    def compute_penalty(self, counts: Floats) -> Floats:
        """The paper's term for the number of observations. Its slides abbreviate it to ln ln N."""
        return 3 * np.log1p(np.log(np.maximum(counts, 1)))

    def _impute_prefix(self, observed: Observations, side: Side) -> SufficientStats:
        """With lost assignments at their worst value. If there is none, their arms are left out."""
        prefix, lost = observed.prefix, observed.lost
        if not lost.any():
            return prefix
        if isfinite(worst := self.family.low if side == ABOVE else self.family.high):
            return prefix.merge_with(SufficientStats(lost, lost * worst))
        return SufficientStats._make(field * (lost == 0) for field in prefix)

    def evaluate_any_and_each(
        self, observed: Observations, levels: Mapping[Side, float], side: Side
    ) -> tuple[AnyArmProgress, Floats]:
        other = flip_side(side)
        each = self.compute_penalized_glr(
            self._impute_prefix(observed, other), levels[other], other
        )
        return self.evaluate_any(observed, levels[side], side), each / self.each_threshold

    def evaluate_any(self, observed: Observations, level: Level, side: Side) -> AnyArmProgress:
        prefix = self._impute_prefix(observed, side)
        by_arm = self.compute_penalized_glr(prefix, level, side) / self.union_threshold
        return AnyArmProgress(self.compute_pooled_progress(prefix, level, side), by_arm)

    def compute_pooled_progress(self, stats: SufficientStats, level: Level, side: Side) -> Floats:
        return self.compute_penalized_glr(stats, level, side).max(axis=-1) / self.union_threshold


class Glrt(Box):
    def __init__(self, family: Family, arms: int, delta: float) -> None:
        super().__init__(family, arms, delta)
        self.sum_threshold = arms * calibrate_threshold(-log(delta) / arms)

    def compute_pooled_progress(self, stats: SufficientStats, level: Level, side: Side) -> Floats:
        return self.compute_penalized_glr(stats, level, side).sum(axis=-1) / self.sum_threshold


class Aggregate(Box):
    def __init__(self, family: Family, arms: int, delta: float) -> None:
        super().__init__(family, arms, delta)
        sizes = np.arange(1, arms + 1)
        log_subsets = gammaln(arms + 1) - gammaln(sizes + 1) - gammaln(arms - sizes + 1)
        self.subset_thresholds = calibrate_threshold(log(arms / delta) + log_subsets)
        self.argsort: Callable[[Floats], Ints] = partial(np.argsort, kind="stable")

    def compute_pooled_progress(self, stats: SufficientStats, level: Level, side: Side) -> Floats:
        strongest_first = self.argsort(-self.compute_glr(stats, level, side))

        def sum_nested_subsets(field: Floats) -> Floats:
            field = np.broadcast_to(field, strongest_first.shape)
            return np.take_along_axis(field, strongest_first, axis=-1).cumsum(axis=-1)

        subsets = SufficientStats(sum_nested_subsets(stats.n), sum_nested_subsets(stats.total))
        return (self.compute_penalized_glr(subsets, level, side) / self.subset_thresholds).max(
            axis=-1
        )


class AggregateV1(Aggregate):
    """The order of tied arms depends on the CPU. audit/tie_orders.py replays each order."""

    def __init__(self, family: Family, arms: int, delta: float) -> None:
        super().__init__(family, arms, delta)
        self.argsort = np.argsort


PUBLISHED_RULES = {"aggregate": Aggregate, "glrt": Glrt, "box": Box}
PUBLISHED_RULES_V1 = PUBLISHED_RULES | {"aggregate": AggregateV1}
