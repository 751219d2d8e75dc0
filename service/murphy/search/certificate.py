"""Upper bounds on a strategy's regret over a box of probability vectors."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from murphy.errors import ValidationError
from murphy.json_values import Json
from murphy.search.costs import compute_max_cost, compute_min_run_cost, find_terminating_experiments
from murphy.search.model import Strategy, Structure
from murphy.search.solve import compute_optimal_costs
from murphy.search.solvers.exhaustive import compute_optimistic_cost
from murphy.search.strategies.expected_cost import compute_cost_upper_bound, compute_expected_cost
from murphy.stats.arrays import ABOVE, BELOW, Bools, Floats
from murphy.stats.evidence import Mixture
from murphy.stats.families import Bernoulli
from murphy.stats.intervals import compute_arm_intervals
from murphy.stats.observations import Observations
from murphy.stats.stopping import MixtureRule
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats

MAX_CORNER_UNKNOWNS = 12
_MAX_CORNER_CELLS = 1 << 19  # corner count × experiment count
_SAMPLED_CORNERS = 6
_REL_TOLERANCE = 1e-12

type CornerSampler = Callable[[Floats, int], Bools]


class Certificate(NamedTuple):
    bound: float
    worst_corner: Floats  # for "one_pass", the worst of a few sampled corners
    method: str


def _find_max_regret(
    structure: Structure, strategy: Strategy, points: Floats, time_limit: float
) -> tuple[float, Floats]:
    costs = compute_expected_cost(structure, strategy, points)
    regrets = costs * (1 + _REL_TOLERANCE) - compute_optimal_costs(structure, points, time_limit)
    index = int(regrets.argmax())
    return max(float(regrets[index]), 0.0), points[index]


def compute_corner_bound(
    structure: Structure, strategy: Strategy, lower: Floats, upper: Floats, time_limit: float
) -> Certificate:
    free = np.flatnonzero(lower < upper)
    is_upper = np.zeros((1 << len(free), len(lower)), dtype=bool)
    is_upper[:, free] = np.arange(len(is_upper))[:, np.newaxis] >> np.arange(len(free)) & 1
    corners = np.where(is_upper, upper, lower)
    return Certificate(*_find_max_regret(structure, strategy, corners, time_limit), "corners")


def _bound_cost_range(
    cost: float, min_cost: float, max_cost: float, lower: Floats, upper: Floats
) -> tuple[float, float]:
    """The minimum and maximum expected cost in the box, given `cost` at its midpoint."""
    if max_cost <= min_cost:
        return min_cost, max_cost
    ends, mid = np.stack([lower, upper]), (lower + upper) / 2
    distances = (np.sqrt(ends) - np.sqrt(mid)) ** 2 + (np.sqrt(1 - ends) - np.sqrt(1 - mid)) ** 2
    max_angle = np.arcsin(np.sqrt(-np.expm1(2 * np.log1p(-distances.max(axis=0) / 2).sum())))
    angle = np.arcsin(np.sqrt(np.clip((cost - min_cost) / (max_cost - min_cost), 0, 1)))
    fractions = np.sin(np.clip([angle - max_angle, angle + max_angle], 0, np.pi / 2)) ** 2
    low, high = min_cost + (max_cost - min_cost) * fractions
    return float(low), float(high)


def compute_one_pass_bound(
    structure: Structure, strategy: Strategy, lower: Floats, upper: Floats, time_limit: float
) -> float:
    """An upper bound on the strategy's cost in the box, minus a lower bound on the optimum."""
    deadline = time.monotonic() + time_limit
    midpoint = (lower + upper) / 2
    min_cost, max_cost = compute_min_run_cost(structure), compute_max_cost(structure)[0]
    stop_outcome, terminating = find_terminating_experiments(structure)
    if terminating.issuperset(np.flatnonzero(lower < upper)):
        best_case, worst_case = (upper, lower) if stop_outcome else (lower, upper)
        lowest = float(compute_optimal_costs(structure, best_case[np.newaxis], time_limit)[0])
    else:
        worst_case = None
        lowest = compute_optimistic_cost(structure, lower, upper, deadline - time_limit / 4)
        time_left = max(deadline - time.monotonic(), 0.0)
        midpoint_cost = float(compute_optimal_costs(structure, midpoint[np.newaxis], time_left)[0])
        lowest = max(lowest, _bound_cost_range(midpoint_cost, min_cost, max_cost, lower, upper)[0])

    highest = max_cost
    with suppress(ValidationError):  # a strategy over the step budget keeps the looser bound
        if worst_case is not None:
            highest = float(compute_expected_cost(structure, strategy, worst_case))
        else:
            midpoint_cost = float(compute_expected_cost(structure, strategy, midpoint))
            highest = _bound_cost_range(midpoint_cost, min_cost, max_cost, lower, upper)[1]
            highest = min(highest, compute_cost_upper_bound(structure, strategy, lower, upper))
    return max(highest * (1 + _REL_TOLERANCE) - max(lowest, min_cost), 0.0)


def _is_slow_to_solve(structure: Structure, p: Floats, seconds: float) -> bool:
    """Whether 32 solves nearly exhaust `seconds`, so that hundreds of corners would time out."""
    start = time.monotonic()
    compute_optimal_costs(structure, np.tile(p, (32, 1)), seconds)
    return time.monotonic() - start > 0.8 * seconds


def _select_bound(
    structure: Structure, strategy: Strategy, lower: Floats, upper: Floats, time_limit: float
) -> tuple[float, Floats | None, str]:
    free_count = int((lower < upper).sum())
    too_many = free_count > MAX_CORNER_UNKNOWNS or len(lower) << free_count > _MAX_CORNER_CELLS
    if too_many or (free_count > 8 and _is_slow_to_solve(structure, upper, time_limit / 8)):
        bound = compute_one_pass_bound(structure, strategy, lower, upper, time_limit)
        return bound, None, "one_pass"
    start = time.monotonic()
    corners = compute_corner_bound(structure, strategy, lower, upper, 0.75 * time_limit)
    if time.monotonic() - start > 0.5 * time_limit:
        # Corners that timed out have only loose lower bounds.
        bound = compute_one_pass_bound(structure, strategy, lower, upper, 0.25 * time_limit)
        if bound < corners.bound:
            return bound, corners.worst_corner, "one_pass"
    return corners


def draw_corners_v1(seed_values: Floats, count: int) -> Bools:
    """For rule version 1. The seed depends on the last bits of `seed_values`, and so on the CPU."""
    # NumPy promises PCG64's raw stream. This equals `default_rng(seed).random() < 0.5` in NumPy 2.
    words = np.random.PCG64(np.frombuffer(seed_values.astype("<f8").tobytes(), "<u4"))
    return words.random_raw((count, len(seed_values))) < 1 << 63


def draw_corners(seed_values: Floats, count: int) -> Bools:
    """`count` random corners, as masks of their lower ends. Rounding errors do not change them."""
    streams = Streams.from_seed(",".join(f"{value:.4f}" for value in seed_values))
    return streams.draw_uniforms(range(count), len(seed_values))[0] < 0.5


def compute_regret_bound(
    structure: Structure,
    strategy: Strategy,
    lower: Floats,
    upper: Floats,
    time_limit: float,
    draw_corners: CornerSampler = draw_corners,
) -> Certificate:
    """`lower` and `upper` cover all experiments, and are equal for a known one."""
    deadline = time.monotonic() + time_limit
    bound, worst_corner, method = _select_bound(structure, strategy, lower, upper, time_limit)
    if worst_corner is None:
        # Seeded by the box, so that a replay agrees and later calls try other corners.
        sampled = np.where(draw_corners(lower + upper, _SAMPLED_CORNERS), lower, upper)
        time_left = max(deadline - time.monotonic(), 0.0)
        worst_corner = _find_max_regret(structure, strategy, sampled, time_left)[1]
    return Certificate(bound, worst_corner, method)


def compute_confidence_box(structure: Structure, delta: float) -> tuple[Floats, Floats]:
    """Covers all true probabilities with probability 1 − δ, at any stopping time."""
    lower, upper = structure.probabilities.copy(), structure.probabilities.copy()
    lower[list(structure.unknown)], upper[list(structure.unknown)] = 0.0, 1.0
    counted = [e for e, (_, trials) in structure.counts.items() if trials]
    if counted:
        successes, trials = np.array([[structure.counts[e] for e in counted]], dtype=float).T
        family = Bernoulli()
        rule = MixtureRule(Mixture(family, 0.5), delta / (2 * len(structure.unknown)))
        observations = Observations.from_stats(SufficientStats(trials.T, successes.T))
        ends = compute_arm_intervals(rule, family, observations)
        lower[counted], upper[counted] = ends[ABOVE][0].clip(0, 1), ends[BELOW][0].clip(0, 1)
    return lower, upper


def report_regret(
    structure: Structure, strategy: Strategy, delta: float, time_limit: float
) -> Json:
    lower, upper = compute_confidence_box(structure, delta)
    bound, _, method = _select_bound(structure, strategy, lower, upper, time_limit)
    return {"bound": bound, "confidence": 1 - delta, "method": method}
