"""Evaluating a test's stopping rule on projected data."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import ceil, inf, log, sqrt

import numpy as np

from murphy.engine.state import LiveTest
from murphy.procedures.interfaces import NONE, ProcedureState, StoppingRule
from murphy.stats.arrays import Floats
from murphy.stats.observations import Observations, compute_skip_cost
from murphy.stats.sufficient_stats import SufficientStats

_MAX_ADDED = 1e12
_STRIDE = 16
# Estimates are far less precise than this ratio, so a finer search would add nothing.
_PRECISION = 1.15
# Adaptive samplers keep assigning some observations where the oracle would not.
_OBSERVED_SHARE = 0.2
# The optimistic effect is the favourable end of its 95% confidence interval. Future outcomes are
# at their 95th percentile for that effect, which is about 5% conditional power.
_EFFECT_Z, _NOISE_Z = 1.96, 1.645
# About how far a mixture's log e-value is below that of its best bet.
_MIXTURE_PENALTY = 2.0


def compute_optimistic_shift(count: Floats | float, added: Floats | float) -> Floats | float:
    """How far the mean of `added` outcomes exceeds that of `count`, in standard deviations."""
    return _EFFECT_Z / np.sqrt(count) + _NOISE_Z / np.sqrt(np.maximum(added, 1))


class Projection(ABC):
    """Sizes are numbers of observations after `size`."""

    size: float

    @abstractmethod
    def is_decided(self, added: float, is_optimistic: bool) -> bool:
        """Whether the rule has a verdict after `added` more observations."""

    def estimate_remaining(self) -> int | None:
        """If the sample means are the true means. None if no size gives a verdict."""
        # From below: later losses cost more, so a rule that decides soon may not decide far ahead.
        low, high = 0.5, max(self.size, 1)
        while not self.is_decided(high, is_optimistic=False):
            low, high = high, high * _STRIDE
            if high > _MAX_ADDED:
                return None
        while high > low * _PRECISION:
            middle = sqrt(low * high)
            is_decided = self.is_decided(middle, is_optimistic=False)
            low, high = (low, middle) if is_decided else (middle, high)
        return ceil(sqrt(low * high))

    def is_verdict_plausible(self, capacity: float, has_losses: bool) -> bool:
        """Whether the optimistic projection has a verdict within `capacity` more observations."""
        limit = min(capacity, _MAX_ADDED)
        # Only losses can make a verdict at a smaller size fail at `limit`.
        added = max(self.size, 1) if has_losses else limit
        while added < limit:
            if self.is_decided(added, is_optimistic=True):
                return True
            added *= _STRIDE
        return self.is_decided(limit, is_optimistic=True)


class StatsProjection(Projection):
    """Extends each arm's sufficient statistics and losses. Open assignments are future data."""

    def __init__(
        self, test: LiveTest, observed: Observations, rule: StoppingRule, state: ProcedureState
    ) -> None:
        self.rule, self.state, self.observed = rule, state, observed
        self.hypotheses, outcome = rule.hypotheses, test.design.outcome
        # Where defaults arrive only as windows end, the outcomes after the prefix are biased.
        self.uses_prefix = outcome.default != "missing" and outcome.window_seconds is not None
        self.stats = stats = observed.prefix if self.uses_prefix else observed.seen
        self.size = float(observed.seen.n.sum())
        self.counts, total_count = np.maximum(stats.n, 1), max(stats.n.sum(), 1)
        self.means = np.where(stats.n > 0, stats.mean, stats.total.sum() / total_count)
        # One more degree of freedom, from the family or the other arms, covers an arm with none.
        degrees = np.maximum(stats.n - 1 - observed.unmeasured, 0)
        prior_variance = self.hypotheses.family.compute_variance(self.means)
        if self.hypotheses.family.needs_variance:
            prior_variance = stats.m2.sum() / max(degrees.sum(), 1)
        self.variances = (stats.m2 + prior_variance) / (degrees + 1)

    @cached_property
    def deviations(self) -> Floats:
        """Each arm's standard deviation. A pseudo-observation keeps a rare event's above zero."""
        family = self.hypotheses.family
        variances = self.variances
        if not family.needs_variance:
            variances = np.maximum(variances, family.compute_variance(self.means))
        if family.is_bounded or family.is_discrete:
            step = family.high - family.low if family.is_bounded else 1.0
            variances = variances + step**2 / self.counts
        return np.sqrt(variances)

    @cached_property
    def shares(self) -> Floats:
        return self.predict_shares(self.means)

    def predict_shares(self, means: Floats) -> Floats:
        """Each arm's share of future outcomes, if `means` are the true means."""
        design, shares = self.hypotheses.design, self.counts / self.counts.sum()
        is_fixed = design.assigned_by == "caller" or design.sampling.rule in ("uniform", "fixed")
        if is_fixed or not (oracle := self.hypotheses.solve_oracle(means[0])):
            return shares
        return _OBSERVED_SHARE * shares + (1 - _OBSERVED_SHARE) * oracle.weights

    def project_state(self, counts: Floats, means: Floats, lost: Floats) -> ProcedureState:
        """A copy of the rule's state after `counts` outcomes with `means`, and `lost` losses."""
        return dict(self.state)

    def estimate_remaining(self) -> int | None:
        """The median: noise takes most paths over the boundary before the mean path reaches it.

        Near a boundary of z standard errors, the first passage time is inverse Gaussian, with
        shape ÷ mean = z²/4 × remaining ÷ total. Its median is about mean ÷ (1 + mean/(2·shape)).
        """
        if (remaining := super().estimate_remaining()) is None:
            return None
        squared_z = 2 * (_MIXTURE_PENALTY - log(self.hypotheses.delta))
        return ceil(remaining / (1 + 2 * (self.size + remaining) / (squared_z * remaining)))

    def is_decided(self, added: float, is_optimistic: bool) -> bool:
        if not self.stats.n.any():
            return is_optimistic
        added += self.size - self.stats.n.sum()
        if not is_optimistic:
            return self._evaluate_future(added * self.shares, self.means)
        for direction in self.hypotheses.list_decisive_directions(self.means[0]):
            shares = self.predict_shares(self._shift_means(direction, inf))
            if self._evaluate_future(added * shares, self._shift_means(direction, added * shares)):
                return True
        return False

    def _shift_means(self, direction: Floats, added: Floats | float) -> Floats:
        shift = direction * self.deviations * compute_optimistic_shift(self.counts, added)
        family = self.hypotheses.family
        return family.clip_to_interior(self.means + shift)

    def build_stats(self, counts: Floats, means: Floats) -> SufficientStats:
        family, variances = self.hypotheses.family, self.variances
        if family.is_bounded:
            max_variances = np.maximum(family.compute_variance(means), 0)
            variances = np.minimum(variances, max_variances)
        third_moments = self.stats.m3 / self.counts
        return SufficientStats(counts, counts * means, counts * variances, counts * third_moments)

    def _evaluate_future(self, counts: Floats, means: Floats) -> bool:
        observed, extra = self.observed, self.build_stats(counts, means)
        lost = counts * observed.lost / self.counts
        position = self.size + observed.lost.sum() + (counts.sum() + lost.sum()) / 2
        projected = Observations.from_stats(self.stats.merge_with(extra))._replace(
            lost=observed.lost + lost,
            lost_surcharge=observed.lost_surcharge + lost * compute_skip_cost(position),
            unmeasured=observed.unmeasured,
        )
        evaluation = self.rule.evaluate_evidence(self.project_state(counts, means, lost), projected)
        return evaluation.verdict.item() != NONE
