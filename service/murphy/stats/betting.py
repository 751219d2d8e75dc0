"""Additive betting scores, and their e-processes for contrasts (docs/ab-guarantees.md)."""

from typing import NamedTuple, Self

import numpy as np

from murphy.stats.arrays import TINY, Bools, Floats, Ints, log_sum_exp
from murphy.stats.contrasts import Coefficients, Contrasts

# A bet may lose at most this share of its wealth on one outcome.
_MAX_LOSS_FRACTION = 0.9
_CHUNK_CELLS = 1 << 16
MOMENT_COUNT = 5

# For a rate, a bet is about the log odds ratio that it suits. Most of the weight is on the lifts
# that experiments can find, of 10% to 60%; the rest reaches from a dead arm to a lift of 0.05%.
# Columns: bet, weight, and the centre guessed before any data (NaN: no bet until there is data).
_GRID = np.array(
    [
        [3.0, 0.02, 0.5],
        [1.0, 0.06, 0.5],
        [0.6, 0.14, np.nan],
        [0.4, 0.08, 0.02],
        [0.3, 0.2, np.nan],
        [0.25, 0.04, 0.5],
        [0.2, 0.08, 0.1],
        [0.15, 0.17, np.nan],
        [0.09, 0.12, np.nan],
        [0.05, 0.03, 0.5],
        [0.035, 0.03, np.nan],
        [0.012, 0.015, np.nan],
        [0.005, 0.005, 0.5],
        [0.002, 0.005, np.nan],
        [0.0004, 0.005, np.nan],
    ]
)


class Scale(NamedTuple):
    """Estimates from the outcomes before an allocation; each of shape (rows,)."""

    centre: Floats
    variance: Floats
    opening: Bools  # too few outcomes for an estimate


class OutcomeGroups(NamedTuple):
    """Groups of outcomes, each of one arm under one allocation, sorted by allocation."""

    rows: Ints
    arms: Ints
    n: Floats
    mean: Floats
    variance: Floats

    def merge_groups(self, width: int, identical_only: bool) -> OutcomeGroups:
        """Sort, and merge by allocation and arm; with `identical_only`, also by their moments."""
        cells = self.rows * width + self.arms
        keys = np.array([self.variance, self.mean, cells] if identical_only else [cells])
        order = np.lexsort(keys)
        keys = keys[:, order]
        is_start = np.ones(len(order), bool)
        is_start[1:] = (keys[:, 1:] != keys[:, :-1]).any(axis=0)
        starts = is_start.nonzero()[0]
        n, mean, variance = self.n[order], self.mean[order], self.variance[order]
        counts = np.add.reduceat(n, starts)
        divisor = np.where(counts > 0.0, counts, 1.0)
        means = np.add.reduceat(n * mean, starts) / divisor
        deviation = mean - means[is_start.cumsum() - 1]
        variances = np.add.reduceat(n * (variance + deviation**2), starts) / divisor
        return OutcomeGroups(
            self.rows[order[starts]], self.arms[order[starts]], counts, means, variances
        )

    def split_chunks(self, width: int) -> list[OutcomeGroups]:
        size = max(_CHUNK_CELLS // width, 1)
        if len(self.rows) <= size:
            return [self]
        starts = range(0, len(self.rows), size)
        return [
            OutcomeGroups._make(field[start : start + size] for field in self) for start in starts
        ]

    def accumulate_scores(self, sums: Floats, scores: Floats) -> None:
        if len(sums) == 1:
            sums += scores.sum(axis=0)
            return
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        sums[self.rows[starts]] += np.add.reduceat(scores, starts)


class BetMixture(NamedTuple):
    """A fixed mixture. Each bet is a standardised part plus the Kelly bet on a stated effect."""

    standardised: Floats
    effects: Floats
    weights: Floats
    opening_centres: Floats

    @classmethod
    def from_grid(cls, effect: float | None = None, share: float = 0.0) -> Self:
        """The default grid of bets, with `share` of the weight moved to a bet on `effect`."""
        standardised, weights, centres = _GRID.T
        weights = weights / weights.sum()
        if not effect:
            return cls(standardised, np.zeros(len(weights)), weights, centres)
        return cls(
            np.append(standardised, 0),
            np.append(np.zeros(len(weights)), effect),
            np.append(weights * (1 - share), share),
            np.append(centres, np.nan),
        )

    @classmethod
    def from_effect(cls, effect: float) -> Self:
        return cls(np.zeros(1), np.array([effect]), np.ones(1), np.array([np.nan]))

    def skip_opening(self) -> Self:
        return self._replace(opening_centres=np.full(len(self.weights), np.nan))

    def compute_sizes(self, variance: Floats, max_variance: Floats | float) -> Floats:
        """Of shape (rows, 1, bets). `max_variance` is that of a rate with the same mean."""
        unit = np.sqrt(max_variance / variance)[:, np.newaxis, np.newaxis]
        return self.standardised * unit + self.effects / variance[:, np.newaxis, np.newaxis]

    def mix_log_wealth(self, log_wealth: Floats) -> Floats:
        """From (times, runs, contrasts, bets). Sums over a short last axis would be slow."""
        log_weights = np.log(self.weights).reshape(-1, 1, 1, 1)
        return log_sum_exp(np.add(log_wealth.transpose(3, 0, 1, 2), log_weights, order="C"))


class BetSizes:
    """The size λ of each bet on each contrast, fixed by an allocation before its outcomes."""

    def __init__(self, contrasts: Contrasts, bets: BetMixture, scale: Scale) -> None:
        opening, pooled = scale.opening.reshape(-1, 1, 1), scale.centre.reshape(-1, 1, 1)
        # One large first report would bankrupt a bet with a poor centre, so most wait for data.
        abstains = np.isnan(bets.opening_centres)
        self.contrasts = contrasts
        self.centre = np.where(opening & ~abstains, bets.opening_centres, pooled)
        sizes = bets.compute_sizes(scale.variance, scale.centre * (1 - scale.centre)) * ~(
            opening & abstains
        )
        # One factor for all the arms of a contrast, or the centre would no longer cancel.
        max_loss = np.maximum(contrasts.compute_max_loss(self.centre), 1e-100)
        self.sizes = np.minimum(sizes, _MAX_LOSS_FRACTION / max_loss)

    def compute_log_wealth(self, groups: OutcomeGroups) -> Floats:
        """Σ ln(1 + λz) for outcomes in [0, 1], of shape (rows, contrasts, bets).

        Of all data with a group's mean and variance, wealth is lowest on a two-point distribution:
        the worst endpoint and a peak. So this is exact for single outcomes and for 0s and 1s, and
        otherwise a lower bound.
        """
        sums = np.zeros(self.sizes.shape)
        for chunk in groups.split_chunks(sums[0].size):
            coefficients = self.contrasts.get_coefficients(chunk.rows, chunk.arms)
            coefficients = Coefficients._make(each[..., np.newaxis] for each in coefficients)
            n, mean, variance = (field[:, np.newaxis, np.newaxis] for field in chunk[2:])
            size, centre = self.sizes[chunk.rows], self.centre[chunk.rows]
            if not np.count_nonzero(variance):
                # The outcomes are all at the peak.
                chunk.accumulate_scores(
                    sums, n * np.log1p(size * coefficients.compute_score(mean, centre))
                )
                continue
            worst_end = coefficients.slope < 0
            distance = np.where(worst_end, 1 - mean, mean)
            peak = (distance + variance / np.maximum(distance, 1e-100)).clip(1e-100, 1.0)
            at_peak = n * distance / peak
            worst_return = size * coefficients.compute_score(worst_end, centre)
            log_at_peak = np.log1p(worst_return + size * (abs(coefficients.slope) * peak))
            chunk.accumulate_scores(
                sums, at_peak * log_at_peak + (n - at_peak) * np.log1p(worst_return)
            )
        return sums


def compute_score_moments(
    contrasts: Contrasts, scale: Scale, count: int, groups: OutcomeGroups
) -> Floats:
    """Σz and Σz², then the opening's Σc, Σcz and Σc² for c = slope − tilt, to recentre it."""
    sums = np.zeros((len(scale.centre), count, MOMENT_COUNT))
    for chunk in groups.split_chunks(sums[0].size):
        coefficients = contrasts.get_coefficients(chunk.rows, chunk.arms)
        n, mean, variance = (field[:, np.newaxis] for field in chunk[2:])
        z = coefficients.compute_score(mean, scale.centre[chunk.rows, np.newaxis])
        c = coefficients.slope - coefficients.tilt
        opening_c = n * c * scale.opening[chunk.rows, np.newaxis]
        columns = [
            n * z,
            n * (z**2 + coefficients.slope**2 * variance),
            opening_c,
            opening_c * z,
            opening_c * c,
        ]
        chunk.accumulate_scores(sums, np.array(columns).transpose(1, 2, 0))
    return sums


def recentre_moments(sums: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """Σz and Σz², had the opening's centre been higher by `shift`."""
    total, squares, sum_c, sum_cz, sum_cc = (sums[..., each] for each in range(MOMENT_COUNT))
    shifted = squares + shift * (shift * sum_cc - 2 * sum_cz)
    # Far from zero, the subtraction leaves only rounding, which must not count as a low variance.
    return total - shift * sum_c, np.maximum(shifted, 0) + 1e-14 * squares


def approximate_log_wealth(total: Floats, squares: Floats, sizes: Floats) -> Floats:
    """The normal limit of `BetSizes.compute_log_wealth` for many small bets."""
    return sizes * (total[..., np.newaxis] - sizes * squares[..., np.newaxis] / 2)


def compute_confidence_radius(
    squares: Floats, log_threshold: Floats, sizes: Floats, weights: Floats, exact: bool
) -> Floats:
    """The excess of Σz over its mean at which a mixture's log e-value reaches `log_threshold`.

    The exact form is for z ≥ −1 and bets under 1: ln(1 + λz) ≥ λz + (λ + ln(1 − λ))·z².
    """
    cost = -sizes - np.log1p(-sizes) if exact else sizes**2 / 2
    start = np.log(weights) - cost * squares[..., np.newaxis] - log_threshold[..., np.newaxis]
    # Newton's steps on a convex function, from above: every iterate is a valid radius.
    radius = (-start / sizes).min(axis=-1)
    for _ in range(4):
        by_bet = np.exp(start + sizes * radius[..., np.newaxis])
        wealth = np.maximum(by_bet.sum(axis=-1), TINY)
        radius -= np.log(wealth) * wealth / np.maximum((sizes * by_bet).sum(axis=-1), TINY)
    return radius


def solve_max_shift(log_terms: Floats, exposures: Floats) -> Floats:
    """The largest s with Σ exp(log_terms − s·exposures) ≥ 1 over the last axis, or -inf."""
    is_used = exposures > 1e-9 * exposures.max(axis=-1, keepdims=True)
    has_any = is_used.any(axis=-1)
    log_terms = np.where(is_used, log_terms, np.where(has_any[..., np.newaxis], -1e300, 0.0))
    exposures = np.where(is_used, exposures, 1.0)
    # Newton's steps on a convex function, from below: every iterate is a valid shift.
    shift = (log_terms / exposures).max(axis=-1)
    for _ in range(6):
        terms = np.exp(np.minimum(log_terms - shift[..., np.newaxis] * exposures, 0))
        total = np.maximum(terms.sum(axis=-1), TINY)
        shift += np.log(total) * total / np.maximum((exposures * terms).sum(axis=-1), TINY)
    return np.where(has_any, shift, -np.inf)
