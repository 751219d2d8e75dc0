"""Families that check their own assumptions against the data (docs/guarantees.md).

Each check can only lower the unchecked family's wealth, so that family's error bound still holds.
"""

from typing import Any, NamedTuple

import numpy as np

from murphy.stats.arrays import TINY, Bools, Floats, Sides
from murphy.stats.families import Exponential, Family, Gaussian, Level, Poisson, Student
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats

MIN_NORMAL_OUTCOMES = 30
# Kohavi, Deng, Longbotham and Xu (2014): a mean is near normal from 355·skewness² outcomes.
_OUTCOMES_PER_SQUARED_SKEWNESS = 355
# Until then, the unseen tail is taken to add this many outcomes at a distance of m3/m2.
_UNSEEN_TAIL_OUTCOMES = 100
# The rule of three: a kind of outcome that is absent from so many has a probability under 1%.
_MIN_TAIL_OUTCOMES = 300
# The most degrees of freedom that an arm's dispersion takes from the other arms.
_MAX_BORROWED_DF = 30
# With fewer, a t statistic has no finite kurtosis.
_MIN_DF = 5
# The log likelihood ratio of a one-sided test at 1%.
_REFUTATION_LOG_RATIO = 2.7


def compute_tail_allowance(stats: SufficientStats) -> Floats:
    """What outcomes too rare to have been seen may add to the total. Its sign is the skew's."""
    is_skewed = _OUTCOMES_PER_SQUARED_SKEWNESS * stats.m3**2 > stats.m2**3
    return is_skewed * _UNSEEN_TAIL_OUTCOMES * stats.m3 / np.maximum(stats.m2, TINY**0.5)


def _shift_total(stats: Any, allowance: Floats, side: Sides) -> SufficientStats:
    """A tail misleads only the claim that points away from it."""
    total = stats.total - side * np.maximum(-side * allowance, 0)
    return SufficientStats(stats.n, total, *stats[2:4])


class TailChecked(Family):
    def presume_m3(self, stats: SufficientStats) -> float:
        """Totals that could be of amounts get about the skewness of a gamma distribution."""
        deviation = (stats.m2 / stats.n) ** 0.5
        if not 0 < deviation <= abs(stats.mean) * stats.n**0.5:
            return 0.0
        ratio = deviation / abs(stats.mean)
        return float(np.sign(stats.mean)) * min(2 * ratio, ratio + 2) * stats.m2 * deviation


class CheckedStudent(TailChecked, Student):
    def is_approximate(self, observed: Observations) -> bool:
        """No sample shows that a distribution is normal."""
        return True

    def is_discounted(self, stats: SufficientStats, side: Sides) -> Bools:
        return self.is_unreliable(stats, side) | (side * compute_tail_allowance(stats) < 0)

    def _compute_normalized_sum(self, stats: SufficientStats, level: Level, side: Sides) -> Floats:
        allowance = compute_tail_allowance(stats)
        u = super()._compute_normalized_sum(_shift_total(stats, allowance, side), level, side)
        min_count = np.where(side * allowance < 0, _MIN_TAIL_OUTCOMES, MIN_NORMAL_OUTCOMES)
        return np.where(stats.n < min_count, np.minimum(u, 0), u)


class DispersionStats(NamedTuple):
    n: Any
    total: Any
    dispersion: Any  # the observed variance over the family's
    df: Any  # of that estimate. With none, there is no evidence
    allowance: Any  # see `compute_tail_allowance`


class VarianceChecked(TailChecked):
    """For a family that fixes the variance: evidence never exceeds that of a t statistic."""

    stats_type = DispersionStats
    # The variance of the estimated dispersion, times its degrees of freedom.
    dispersion_variance = 2.0

    def measure_dispersion(self, stats: SufficientStats, unmeasured: Floats) -> tuple[Any, Any]:
        """Each arm's Pearson statistic and its degrees of freedom."""
        df = np.maximum(stats.n - 1 - unmeasured, 0)
        pearson = stats.m2 / np.maximum(self.compute_variance(stats.mean), TINY**0.5)
        # A short run of equal values may be all that a rare outcome has shown so far.
        is_constant = stats.m2 <= stats.n * (1e-12 * stats.mean) ** 2
        is_long = df >= np.where(stats.total == 0, _MIN_TAIL_OUTCOMES, MIN_NORMAL_OUTCOMES)
        df = np.where(is_constant & ~is_long, 0, df)
        return np.where(is_constant, df, pearson), df

    def _estimate_dispersion(self, stats: SufficientStats, unmeasured: Floats) -> tuple[Any, ...]:
        """For each arm: the estimate, its degrees of freedom, and whether it refutes the family."""
        pearson, own_df = self.measure_dispersion(stats, unmeasured)
        others_df = own_df.sum(axis=-1, keepdims=True) - own_df
        others = np.maximum(pearson.sum(axis=-1, keepdims=True) - pearson, 0)
        borrowed = np.minimum(others_df, _MAX_BORROWED_DF)
        df = own_df + borrowed
        dispersion = (pearson + others * borrowed / np.maximum(others_df, 1)) / np.maximum(df, 1)
        excess = np.maximum(dispersion, 1)
        log_ratio = df * (excess - 1 - np.log(excess)) / self.dispersion_variance
        return dispersion, df, log_ratio > _REFUTATION_LOG_RATIO

    def _prepare_stats(self, stats: SufficientStats, unmeasured: Floats) -> Any:
        dispersion, df, is_refuted = self._estimate_dispersion(stats, unmeasured)
        allowance = np.zeros(df.shape)
        if is_refuted.any():
            # The rules for an unknown variance apply.
            allowance = is_refuted * compute_tail_allowance(stats)
            df = np.where(is_refuted & (stats.n < MIN_NORMAL_OUTCOMES), 0, df)
        if self.low == 0:
            # A few overdispersed amounts look like a lower mean with no overdispersion.
            min_df = MIN_NORMAL_OUTCOMES * self.dispersion_variance / 2
            is_few = (df > 0) & (df < min_df) & (stats.n < _MIN_TAIL_OUTCOMES)
            allowance = np.where(is_few, np.inf, allowance)
        return DispersionStats(stats.n, stats.total, np.maximum(dispersion, 1e-12), df, allowance)

    def prepare_observations(self, observed: Observations) -> Observations:
        seen = prefix = self._prepare_stats(observed.seen, observed.unmeasured)
        if not observed.is_complete:
            prefix = self._prepare_stats(observed.prefix, observed.unmeasured)
        return Observations(seen, prefix, *observed[2:])

    def is_approximate(self, observed: Observations) -> bool:
        is_refuted = self._estimate_dispersion(observed.seen, observed.unmeasured)[2]
        return bool(is_refuted.any() or observed.unmeasured.any())

    def compute_log_wealth(self, stats: Any, level: Level, side: Sides, bets: Floats) -> Floats:
        compute_declared = super().compute_log_wealth  # type: ignore[safe-super]
        declared = wealth = compute_declared(stats, level, side, bets)
        if not isinstance(stats, DispersionStats):
            return declared
        if np.count_nonzero(stats.allowance):
            wealth = compute_declared(_shift_total(stats, stats.allowance, side), level, side, bets)
        # From the normal likelihood ratio z²/2 to Student's, (df + 1)/2·ln(1 + t²/df).
        scaled = np.maximum(wealth, 0) * (2 / (stats.dispersion * np.maximum(stats.df, 1)))
        return np.minimum(declared, (stats.df >= _MIN_DF) * (stats.df + 1) / 2 * np.log1p(scaled))


class CheckedGaussian(VarianceChecked, Gaussian):
    pass


class CheckedPoisson(VarianceChecked, Poisson):
    pass


class CheckedExponential(VarianceChecked, Exponential):
    dispersion_variance = 4.0


def add_checks(family: Family) -> Family:
    """A bounded family has no assumption that valid outcomes could contradict."""
    match family:
        case Gaussian():
            return CheckedGaussian(family.sigma)
        case Student():
            return CheckedStudent()
        case Poisson():
            return CheckedPoisson()
        case Exponential():
            return CheckedExponential()
    return family
