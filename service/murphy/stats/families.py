"""Outcome families: the log wealth of a bet against a level, and the KL divergence from it."""

from abc import ABC, abstractmethod
from math import inf, log, sqrt
from typing import Any

import numpy as np
from scipy.special import entr, kl_div, poch, xlog1py

from murphy.stats.arrays import ABOVE, TINY, Bools, Floats, Side, Sides
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats

type Level = Floats | float

# Larger counts arrive as totals, and a total is one addition.
_MAX_ADDITIONS = 1e8


class Family(ABC):
    low = -inf
    high = inf
    is_discrete = False
    # Whether the e-process needs the sample variance, so that reported totals must give it.
    needs_variance = False
    # Whether e-values may be multiplied across arms.
    is_multiplicative = True
    # What `prepare_observations` gives `compute_log_wealth`.
    stats_type: Any = SufficientStats

    @abstractmethod
    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        """The log wealth of each bet (> 0) on "the mean is on `side` of `level`".

        It is bounded by a supermartingale when the claim is false, and never falls as the level
        moves to make the claim weaker.
        """

    @abstractmethod
    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        """The KL divergence: the log wealth per outcome of the optimal bet against `level`."""

    @abstractmethod
    def compute_optimal_bet(self, level: float, gap: float) -> float | None:
        """The near-optimal bet on a mean `gap` from `level`; None if it depends on the data."""

    @abstractmethod
    def compute_variance(self, mean: Floats) -> Floats | float:
        """Of an outcome with this mean. An unknown σ is 1, and a range has all at its ends."""

    def add_repeated_value(
        self, stats: SufficientStats, count: Level, value: Level
    ) -> SufficientStats:
        """Add `count` outcomes of `value`. The result has m2 and m3 only if `needs_variance`."""
        if self.needs_variance:
            return stats.merge_with(SufficientStats(count, count * value))
        return SufficientStats(stats.n + count, stats.total + count * value)

    def get_bet_scale(self, level: float) -> float:
        """The bet that suits a large effect at this level."""
        return 1.0

    def is_unreliable(self, stats: SufficientStats, side: Sides) -> Bools | None:
        """Arms whose data is too far from the family's model to count as evidence yet."""
        return None

    def is_discounted(self, stats: SufficientStats, side: Sides) -> Bools | None:
        """Arms whose evidence is reduced, or ignored, for the shape of their data."""
        return self.is_unreliable(stats, side)

    def prepare_observations(self, observed: Observations) -> Observations:
        return observed

    def is_approximate(self, observed: Observations) -> bool:
        """Whether a single run's data leaves the family's assumption in doubt."""
        return False

    def presume_m3(self, stats: SufficientStats) -> float:
        """For totals without a skewness: the least that non-negative amounts can have."""
        variance = stats.m2 / stats.n
        could_be_amounts = stats.mean > 0 and variance <= stats.n * stats.mean**2
        return stats.m2 * max(variance / stats.mean - stats.mean, 0.0) if could_be_amounts else 0.0

    def compute_tail_bound(self, level: Level, side: Side, surprisal: Floats) -> Level | None:
        """A value that outcomes pass, away from `side`, with probability ≤ e^−surprisal.

        That is at the mean `level`. Its distance from the level is concave in the surprisal.
        """
        end = self.low if side == ABOVE else self.high
        return end if abs(end) < inf else None

    @property
    def is_bounded(self) -> bool:
        return self.high < inf

    @property
    def default_level(self) -> float:
        """A level to size bets for, where the design gives none."""
        return (self.low + self.high) / 2 if self.is_bounded else 1.0

    def clip_to_interior(self, levels: Floats) -> Floats:
        """Keep `levels` off the ends of the range, where a divergence is infinite."""
        margin = 1e-9 * (self.high - self.low) if self.is_bounded else 1e-30
        return np.minimum(np.maximum(levels, self.low + margin), self.high - margin)


def _compute_excess(stats: SufficientStats, level: Level, side: Sides) -> Floats:
    """How far the total lies on `side` of n·level, less what rounding may have added to it.

    Far from zero, the rounding of a running sum is larger than the noise and would pass for signal.
    """
    rounding = np.minimum(stats.n, _MAX_ADDITIONS) * abs(stats.total) * 2.0**-53
    return side * (stats.total - stats.n * level) - rounding


def _compute_bernoulli_kl(p: Floats, q: Level) -> Floats:
    return kl_div(p, q) + kl_div(1 - p, 1 - q)


class Bernoulli(Family):
    low, high = 0.0, 1.0
    is_discrete = True

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        tilt = side * bets
        return tilt * stats.total - stats.n * np.log1p(level * np.expm1(tilt))

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        return _compute_bernoulli_kl(stats.mean, level)

    def compute_optimal_bet(self, level: float, gap: float) -> float:
        variance = level * (1 - level)
        return log(1 + gap / variance) if gap > variance else gap / variance

    def compute_variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def get_bet_scale(self, level: float) -> float:
        return 2.0


class Poisson(Family):
    low = 0.0
    is_discrete = True

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        tilt = side * bets
        return tilt * stats.total - stats.n * level * np.expm1(tilt)

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        # kl_div loses every digit when both means are large and close.
        mean = stats.mean
        gap = mean - level
        return xlog1py(mean, np.maximum(gap / level, 1e-16 - 1)) - gap

    def compute_optimal_bet(self, level: float, gap: float) -> float:
        return log(1 + gap / level)

    def compute_variance(self, mean: Floats) -> Floats:
        return mean

    def get_bet_scale(self, level: float) -> float:
        return 1 / max(sqrt(level), 0.5)


class Exponential(Family):
    low = 0.0

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        # The likelihood ratio of the mean level·e^tilt to the mean level.
        tilt = side * bets
        return -np.expm1(-tilt) * (stats.total / np.maximum(level, 1e-200)) - stats.n * tilt

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        ratio = np.maximum(stats.mean / level, TINY)
        return ratio - 1 - np.log(ratio)

    def compute_tail_bound(self, level: Level, side: Side, surprisal: Floats) -> Level:
        return 0.0 if side == ABOVE else level * surprisal

    def compute_optimal_bet(self, level: float, gap: float) -> float:
        return log(1 + gap / level)

    def compute_variance(self, mean: Floats) -> Floats:
        return mean * mean


class Gaussian(Family):
    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        return bets * (_compute_excess(stats, level, side) / self.sigma - stats.n * (bets / 2))

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        return ((stats.mean - level) / self.sigma) ** 2 / 2

    def compute_tail_bound(self, level: Level, side: Side, surprisal: Floats) -> Level:
        return level - side * self.sigma * np.sqrt(2 * surprisal)

    def compute_optimal_bet(self, level: float, gap: float) -> float:
        return gap / self.sigma

    def compute_variance(self, mean: Floats) -> float:
        return self.sigma**2


class Student(Family):
    """Normal outcomes of unknown variance. A bet is an effect size."""

    needs_variance = True
    is_multiplicative = False
    # Cochran's rule for trusting a normal approximation: n > 25·skewness².
    OUTCOMES_PER_SQUARED_SKEWNESS = 25

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        return self._bound_log_ratio(stats, self._compute_normalized_sum(stats, level, side), bets)

    def compute_log_wealth_with_losses(
        self,
        stats: SufficientStats,
        lost: Floats,
        surprisal: Floats,
        level: Level,
        side: Side,
        bets: Floats,
    ) -> Floats:
        """A lower bound with up to `lost` more outcomes. It fails with probability e^−surprisal.

        No small subset of normal outcomes has much of the sum of squares (docs/guarantees.md).
        """
        n, lost = np.maximum(stats.n, 1), np.maximum(lost, 1)
        entropy = (n + lost) * (entr(n / (n + lost)) + entr(lost / (n + lost)))
        surprisal = surprisal + np.log(n * (n + 1) * lost * (lost + 1))
        seen_share = np.exp(-(3 * entropy + 2 * surprisal) / n)
        u = self._compute_normalized_sum(stats, level, side) * np.sqrt(seen_share)
        u -= np.sqrt(lost * (1 - seen_share))
        # The bound needs u ≥ 0. At 0 the wealth is under 1, which shows nothing.
        return self._bound_log_ratio(stats, u.clip(min=0), bets) - lost * bets**2 / 2

    def _compute_normalized_sum(self, stats: SufficientStats, level: Level, side: Sides) -> Floats:
        """u = Σ(x − level) / √Σ(x − level)², towards `side`."""
        excess = _compute_excess(stats, level, side)
        return excess / np.sqrt(np.maximum(stats.m2 + excess**2 / np.maximum(stats.n, 1), TINY))

    @staticmethod
    def _bound_log_ratio(stats: SufficientStats, u: Floats, bets: Floats) -> Floats:
        """A lower bound on the t likelihood ratio E[exp(bet·u·R − n·bet²/2)], with R ~ χ_n.

        It is Gibbs' inequality at the best rescaled χ_n, which has a closed form.
        """
        n = np.maximum(stats.n, 1)
        drift = bets * (u * sqrt(2) * poch(n / 2, 0.5) / (2 * n))
        log_scale = np.arcsinh(drift)
        return stats.n * (drift * np.exp(log_scale) + log_scale - bets**2 / 2)

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        squared_gap = stats.n * (stats.mean - level) ** 2
        return np.log1p(squared_gap / np.maximum(stats.m2, 1e-200)) / 2

    def compute_optimal_bet(self, level: float, gap: float) -> None:
        return None

    def compute_variance(self, mean: Floats) -> float:
        return 1.0

    def is_unreliable(self, stats: SufficientStats, side: Sides) -> Bools:
        # Rounding leaves a run of equal values a trace of variance.
        constant = stats.m2 <= stats.n * (1e-12 * stats.mean) ** 2 + 1e-90
        # An unseen tail misleads only the claim that points away from it.
        tail = np.maximum(-side * stats.m3, 0)
        return constant | (self.OUTCOMES_PER_SQUARED_SKEWNESS * tail**2 > stats.m2**3)


class Bounded(Family):
    """Any distribution on a range. A bet b stakes the share 1 − e⁻ᵇ of its wealth."""

    needs_variance = True

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def _fit_two_points(
        self, stats: SufficientStats, level: Level, side: Sides
    ) -> tuple[Floats, Floats, Floats]:
        """Rescale to [0, 1], with 0 the endpoint where the bet loses.

        Of all data with this mean and variance, wealth is lowest on the one with two values,
        0 and `peak`. Returns the share of outcomes at the peak, the peak and the level.
        """
        width = self.high - self.low
        origin = np.where(side == ABOVE, self.low, self.high)
        n = np.maximum(stats.n, 1)
        mean = (_compute_excess(stats, origin, side) / n / width).clip(0.0, 1.0)
        variance = stats.m2 / n / width**2
        peak = (mean + variance / np.maximum(mean, 1e-100)).clip(1e-100, 1.0)
        return mean / peak, peak, np.maximum(side * (level - origin) / width, 1e-100)

    def compute_log_wealth(
        self, stats: SufficientStats, level: Level, side: Sides, bets: Floats
    ) -> Floats:
        share, peak, level = self._fit_two_points(stats, level, side)
        return stats.n * (share * np.log1p(np.expm1(bets) * (peak / level)) - bets)

    def compute_divergence(self, stats: SufficientStats, level: Level) -> Floats:
        share, peak, level = self._fit_two_points(
            stats, level, np.where(stats.mean < level, -1.0, 1.0)
        )
        return _compute_bernoulli_kl(share, np.minimum(level / peak, 1 - 1e-15))

    def compute_optimal_bet(self, level: float, gap: float) -> float:
        return 2 * gap / (self.high - self.low)

    def compute_variance(self, mean: Floats) -> Floats:
        return (mean - self.low) * (self.high - mean)


def get_family(
    name: str, sigma: float | None = None, low: float | None = None, high: float | None = None
) -> Family:
    """The family for the fields of a design's `outcome` block."""
    match name:
        case "gaussian":
            return Student() if sigma is None else Gaussian(sigma)
        case "bounded":
            assert low is not None  # the schema requires both bounds
            assert high is not None
            return Bounded(low, high)
        case "poisson":
            return Poisson()
        case "exponential":
            return Exponential()
        case _:
            return Bernoulli()
