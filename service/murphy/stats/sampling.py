"""Sampling rules: which arm to observe next. None of them can affect the error bound.

Posteriors are of each arm's gap: its distance from the level in standard units, signed so that
the side that one arm can decide alone is negative.
"""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from murphy.stats.arrays import ABOVE, TINY, Bools, Floats, Ints, Side
from murphy.stats.families import Family, Level
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats

# The prior is this many pseudo-observations at the level itself.
PRIOR_OUTCOMES = 3.0
# Murphy sampling's condition forces exploration, so a short test gains from a narrower posterior.
# The extra precision fades as an arm gathers outcomes, or an arm that starts badly would starve.
_EXTRA_PRECISION = 5.0
_HALVED_AT_WEIGHT = 8.0
_CHUNK_CELLS = 1 << 16
# With this many arms and positions, it is faster to first find the arms that can be lowest.
_MIN_PRUNING_SIZE = 100
_EXPECTED_CANDIDATES = 12


class Posterior(NamedTuple):
    """Independent normals with mean `gap` and variance 1/`weight`, of shape (runs, arms)."""

    gap: Floats
    weight: Floats

    def increase_precision(self) -> Posterior:
        decay = _HALVED_AT_WEIGHT + self.weight.max(axis=-1, keepdims=True)
        factor = 1.0 + _EXTRA_PRECISION * _HALVED_AT_WEIGHT / decay
        return Posterior(self.gap, self.weight * factor)


def compute_gap_posterior(
    family: Family, seen: SufficientStats, level: Level, side: Side
) -> Posterior:
    """The conjugate posterior for normal outcomes, and the signed-root likelihood for others.

    Both put about exp(−n·divergence) on the far side of the level, as a posterior does. Gaps on
    `side` are negative.
    """
    stats = family.add_repeated_value(seen, PRIOR_OUTCOMES, level)
    mean = stats.total / stats.n
    # Without the variance, one outcome at the mean has the same divergence.
    summary = stats if family.needs_variance else SufficientStats(1.0, mean)
    divergence = family.compute_divergence(summary, level)
    distance = np.sqrt(np.maximum(divergence + divergence, 0.0))
    gap = np.copysign(distance, level - mean if side == ABOVE else mean - level)
    return Posterior(gap, stats.n)


def compute_posterior(family: Family, seen: SufficientStats, level: Level, side: Side) -> Posterior:
    posterior = compute_gap_posterior(family, seen, level, side)
    if (unreliable := family.is_unreliable(seen, side)) is not None:
        # An arm that cannot give evidence yet must not take all the observations.
        np.maximum(posterior.gap, 0.0, out=posterior.gap, where=unreliable)
    return posterior


def sample_in_chunks(
    streams: Streams, positions: range, width: int, choose_arms: Callable[[Floats], Ints]
) -> Ints:
    size = max(1, _CHUNK_CELLS // (width * len(streams.keys)))
    if len(positions) <= size:
        return choose_arms(streams.draw_uniforms(positions, width))
    chunks = (positions[start : start + size] for start in range(0, len(positions), size))
    return np.concatenate(
        [choose_arms(streams.draw_uniforms(chunk, width)) for chunk in chunks], axis=1
    )


def choose_weighted(weights: Floats, uniforms: Floats) -> Ints:
    """An arm for each of (runs, positions), in proportion to its weight. Never one with none."""
    cumulative = weights.cumsum(axis=-1)
    points = uniforms * cumulative[:, -1:]
    if len(cumulative) == 1:
        return cumulative[0].searchsorted(points)
    if len(cumulative) > uniforms.shape[-1]:
        return (cumulative[:, np.newaxis] < points[..., np.newaxis]).sum(axis=-1)
    return np.array([np.searchsorted(*run) for run in zip(cumulative, points, strict=True)])


def sample_murphy(posterior: Posterior, active: Bools, streams: Streams, positions: range) -> Ints:
    """Draw the gaps given that one is negative, and choose the lowest.

    The first negative arm is a with probability ∝ p_a·Π_{b<a}(1 − p_b). Earlier arms are then
    positive and cannot be lowest, a is drawn below zero, and later arms are drawn freely.
    """
    arms = np.arange(active.shape[-1])
    root = np.sqrt(posterior.weight)
    log_first = np.where(active, log_ndtr(-posterior.gap * root), -np.inf)
    negative = np.exp(log_first)
    log_first[:, 1:] += np.log(np.maximum(1.0 - negative[:, :-1], TINY)).cumsum(axis=-1)
    first_weights = np.exp(log_first - log_first.max(axis=-1, keepdims=True))
    negative = negative[:, np.newaxis]
    cutoffs = (
        _compute_tail_cutoffs(posterior, active)
        if min(len(arms), len(positions)) >= _MIN_PRUNING_SIZE
        else None
    )

    def choose_arms(uniforms: Floats) -> Ints:
        first = choose_weighted(first_weights, uniforms[..., -1])[..., np.newaxis]
        quantiles, gap = uniforms[..., :-1], posterior.gap
        np.multiply(quantiles, negative, out=quantiles, where=arms == first)
        eligible = arms >= first
        # If each draw has a gap far below zero, only the arms with such a gap can be lowest.
        if cutoffs is not None and (low := eligible & (quantiles <= cutoffs)).any(-1).all():
            candidates = np.flatnonzero(low.any(axis=(0, 1)))
            return candidates[
                _find_lowest_draw(
                    gap[:, candidates],
                    root[:, candidates],
                    quantiles[..., candidates],
                    low[..., candidates],
                )
            ]
        return _find_lowest_draw(gap, root, quantiles, eligible & (quantiles <= negative))

    return sample_in_chunks(streams, positions, len(arms) + 1, choose_arms)


def _find_lowest_draw(gap: Floats, root: Floats, quantiles: Floats, eligible: Bools) -> Ints:
    normals = np.full(quantiles.shape, np.inf)
    normals[eligible] = ndtri(quantiles[eligible])
    return (gap[:, np.newaxis] + normals / root[:, np.newaxis]).argmin(axis=-1)


def _compute_tail_cutoffs(posterior: Posterior, active: Bools) -> Floats:
    """P(gap < x) for each arm, at an x ≤ 0 with about `_EXPECTED_CANDIDATES` arms below it."""
    gap, root = np.where(active, posterior.gap, np.inf), np.sqrt(posterior.weight)
    point = np.zeros((len(gap), 1))
    step = np.maximum(5 / root - gap, 0).max(axis=-1, keepdims=True)
    for _ in range(12):
        step /= 2
        point -= step * (
            ndtr((point - step - gap) * root).sum(-1, keepdims=True) >= _EXPECTED_CANDIDATES
        )
    return ndtr((point - gap) * root)[:, np.newaxis]


def sample_by_weight(weights: Floats, streams: Streams, positions: range) -> Ints:
    return choose_weighted(weights, streams.draw_uniforms(positions, 1)[..., 0])


def sample_thompson(
    posterior: Posterior, active: Bools, streams: Streams, positions: range
) -> Ints:
    """Draw the gaps freely, and choose the lowest."""
    gap = np.where(active, posterior.gap, np.inf)[:, np.newaxis]
    root = np.sqrt(posterior.weight)[:, np.newaxis]
    return sample_in_chunks(
        streams, positions, active.shape[-1], lambda u: (gap + ndtri(u) / root).argmin(axis=-1)
    )


def sample_lcb(
    posterior: Posterior, active: Bools, pending: Floats, delta: float, count: int
) -> Ints:
    """Choose the lowest lower confidence bound. Open assignments narrow it, to spread the draws."""
    gap = np.where(active, posterior.gap, np.inf)
    weight = posterior.weight + pending
    runs = np.arange(len(gap))

    def compute_lcb(gap: Floats, weight: Floats) -> Floats:
        return gap - np.sqrt(2 * (np.log1p(np.log1p(weight)) - log(delta)) / weight)

    bounds = compute_lcb(gap, weight)
    chosen = np.empty((len(runs), count), np.int64)
    for draw in range(count):
        chosen[:, draw] = bounds.argmin(axis=-1)
        cells = runs, chosen[:, draw]
        weight[cells] += 1
        bounds[cells] = compute_lcb(gap[cells], weight[cells])
    return chosen


def sample_uniform(arms: int, streams: Streams, positions: range) -> Ints:
    return (streams.draw_uniforms(positions, 1)[..., 0] * arms).astype(np.int64)
