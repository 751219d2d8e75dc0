"""Confidence sequences: the furthest level that the e-process still rejects."""

from collections.abc import Callable, Mapping
from math import sqrt

import numpy as np

from murphy.stats.arrays import ABOVE, BELOW, SIDES, Floats, Side
from murphy.stats.families import Family
from murphy.stats.observations import Observations
from murphy.stats.stopping import MixtureRule, ThresholdTest
from murphy.stats.sufficient_stats import SufficientStats

type BySide = Mapping[Side, Floats]

# Past every value that an outcome may take.
_MAX_LEVEL = 1e30
# The relative excess over the log threshold that a bound may have; it never has less. Rounding
# makes the e-value of a huge sample noisy, so later iterations allow more.
_TOLERANCES = [1e-11] * 8 + [1e-10, 1e-9, 1e-8, 1e-7, 1e-6]
# Where the evidence is steeper still, the bracket ends at this share of the guesses' distance.
_MIN_BRACKET = 1e-10
# Seven iterations are usual. From the 16th, every second one bisects the bracket.
_SECANT_ITERATIONS = 16
_MAX_ITERATIONS = 200
# The approximate loss of log e-value from mixing the bets.
_MIXTURE_PENALTY = 3.0


def guess_bounds(family: Family, seen: SufficientStats, log_threshold: float) -> dict[Side, Floats]:
    """Two levels near each arm's bound, the weaker first. A poor guess costs only time."""
    n, mean = np.maximum(seen.n, 1), seen.mean
    if family.needs_variance:
        prior_m2 = (family.high - family.low) ** 2 / n if family.is_bounded else 0.0
        variance = (seen.m2 + prior_m2) / n
    else:
        # A count of zero has no variance of its own.
        smoothed = family.add_repeated_value(seen, float(family.is_discrete), 0.5)
        variance = family.compute_variance(smoothed.mean)
    error = np.maximum(np.sqrt(variance / n), 1e-15 * abs(mean) + 1 / _MAX_LEVEL)
    error = np.where(seen.n > 0, error, _MAX_LEVEL)
    radius = np.multiply.outer([1.1, 0.9], error * sqrt(2 * (log_threshold + _MIXTURE_PENALTY)))
    return {side: mean - side * radius for side in SIDES}


def _find_highest_rejected(
    compute_progress: Callable[[Floats], Floats], low: Floats, high: Floats, guesses: Floats
) -> Floats:
    """For each cell, the highest point with progress ≥ 1, else `low`. Progress is non-increasing.

    Secant steps inside a bracket, for all cells at once. The result was evaluated and rejected,
    so it errs only towards a wider interval. SciPy's optimisers guarantee no side, and are
    too large to load in every request worker.
    """
    active = compute_progress(low) >= 1
    lower, upper = low, high
    stride = guesses[1] - guesses[0]
    min_width = _MIN_BRACKET * stride
    point, previous, previous_surplus = guesses[0], low, low
    for iteration in range(_MAX_ITERATIONS):
        outside = ~((lower < point) & (point < upper))
        if (outside & active).any():
            # Split the bracket instead: near the range's end, where bounds crowd, until a point is
            # rejected. It may be very wide, so move by growing strides from the guess.
            split = lower + (upper - lower) * np.where(lower == low, 1 / 8, 1 / 2)
            anchor = guesses[1].clip(lower, upper)
            stride = np.where(outside, np.maximum(4 * stride, abs(anchor - guesses[1])), stride)
            point = np.where(outside, split.clip(anchor - stride, anchor + stride), point)
        active &= (lower < point) & (point < upper) & (upper - lower > min_width)
        if not active.any():
            break
        point = np.where(active, point, lower)
        surplus = compute_progress(point) - 1
        rejected, tolerance = surplus >= 0, _TOLERANCES[min(iteration, len(_TOLERANCES) - 1)]
        lower = np.where(active & rejected, point, lower)
        upper = np.where(rejected, upper, point)
        active &= ~rejected | (surplus > tolerance)
        with np.errstate(all="ignore"):
            step = (surplus - tolerance / 2) * (point - previous) / (previous_surplus - surplus)
        previous, previous_surplus = point, surplus
        if iteration >= _SECANT_ITERATIONS and iteration % 2:
            step = np.zeros_like(step)
        point = point + step if iteration else guesses[1]
    return lower


def find_bounds(
    compute_progress: Callable[[BySide], BySide], family: Family, guesses: BySide
) -> dict[Side, Floats]:
    """For each side in `guesses`, the strongest levels for which "on that side of it" is shown."""
    sides = list(guesses)
    # Times its side, a higher level is a stronger claim.
    initial = np.stack([side * guesses[side] for side in sides], axis=1)
    ranges = np.sort(np.multiply.outer(sides, [family.low, family.high]))
    weakest, strongest = ranges.T.reshape(2, -1, *[1] * (initial.ndim - 2))
    low = np.broadcast_to(weakest.clip(-_MAX_LEVEL, _MAX_LEVEL), initial.shape[1:])
    high = np.broadcast_to(strongest.clip(-_MAX_LEVEL, _MAX_LEVEL), initial.shape[1:])

    def get_levels(points: Floats) -> dict[Side, Floats]:
        return {side: side * each + 0.0 for side, each in zip(sides, points, strict=True)}

    def compute_stacked(points: Floats) -> Floats:
        result = compute_progress(get_levels(points))
        return np.array([result[side] for side in sides])

    highest = _find_highest_rejected(compute_stacked, low, high, initial)
    return get_levels(np.where(highest == low, weakest, highest))


def compute_arm_intervals(
    rule: MixtureRule, family: Family, observed: Observations
) -> dict[Side, Floats]:
    """Each arm's lower bound (ABOVE) and upper bound (BELOW)."""
    guesses = guess_bounds(family, observed.seen, rule.log_threshold)
    return find_bounds(lambda levels: rule.compute_progress(observed, levels), family, guesses)


def compute_pooled_bound(
    rule: ThresholdTest, family: Family, observed: Observations, side: Side
) -> Floats:
    """For each run, an upper bound on the lowest mean (BELOW) or a lower one on the highest."""

    def compute_progress(levels: BySide) -> BySide:
        return {side: rule.evaluate_any(observed, levels[side][..., np.newaxis], side).pooled}

    by_arm = guess_bounds(family, observed.seen, _MIXTURE_PENALTY)[side]
    return find_bounds(compute_progress, family, {side: side * (side * by_arm).max(axis=-1)})[side]


def stack_bounds(by_side: BySide) -> Floats:
    """A single run's lower and upper bounds, as two rows."""
    return np.sort([by_side[ABOVE][0], by_side[BELOW][0]], axis=0)
