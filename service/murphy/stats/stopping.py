"""Tests of means against levels. Progress is log e-value / log threshold: 1 or more rejects."""

from collections.abc import Mapping
from functools import lru_cache
from math import log
from typing import Any, NamedTuple, Protocol

import numpy as np

from murphy.stats.arrays import SIDES, Floats, Side, flip_side, log_expm1, max_over_time
from murphy.stats.evidence import Mixture
from murphy.stats.families import Level
from murphy.stats.observations import SKIP_BUDGET, Observations


def compute_log_threshold(delta: float) -> float:
    """The log e-value for a type I error of `delta`, less the budget for open assignments."""
    return -log(delta * (1 - SKIP_BUDGET))


class AnyArmProgress(NamedTuple):
    pooled: Floats  # for each run: "some arm is past the level"
    by_arm: Floats  # for each arm: "this arm is", allowing for the choice among all arms


class ThresholdTest(Protocol):
    # Whether an arm, once shown past a level, stays shown and needs no more observations.
    eliminates_arms: bool

    def evaluate_any(self, observed: Observations, level: Level, side: Side) -> AnyArmProgress:
        """At least one arm's mean is on `side` of `level`."""

    def evaluate_any_and_each(
        self, observed: Observations, levels: Mapping[Side, float], side: Side
    ) -> tuple[AnyArmProgress, Floats]:
        """`evaluate_any`, and whether each arm alone is on the other side of that side's level."""


@lru_cache(maxsize=64)
def _compute_subset_constants(arms: int, ndim: int) -> tuple[Floats, Floats]:
    """For each ρ, the log odds of joining, and the log of twice the non-empty subsets' weight."""
    rho = np.array([1 / (2 * arms), 1 / 2]).reshape((2,) + (1,) * ndim)
    return np.log(rho / (1 - rho)), log_expm1(-arms * np.log1p(-rho[..., 0])) + log(2)


def compute_log_subset_mean(log_evidence: Floats) -> Floats:
    """The mean of the arms' product over all non-empty subsets, in O(arms).

    Each arm joins the subset with probability ρ; one ρ suits a single arm, the other many arms.
    """
    log_odds, log_total = _compute_subset_constants(log_evidence.shape[-1], log_evidence.ndim)
    by_rho = log_expm1(np.logaddexp(0.0, log_evidence + log_odds).sum(axis=-1)) - log_total
    return np.logaddexp(by_rho[0], by_rho[1])


class MixtureRule:
    """The default rule. docs/guarantees.md proves its error bound."""

    eliminates_arms = True

    def __init__(self, mixture: Mixture, delta: float) -> None:
        self.mixture = mixture
        self.log_threshold = compute_log_threshold(delta)

    def evaluate_any(self, observed: Observations, level: Level, side: Side) -> AnyArmProgress:
        return self._pool_evidence(self.mixture.compute_evidence_by_time(observed, level, side))

    def evaluate_any_and_each(
        self, observed: Observations, levels: Mapping[Side, float], side: Side
    ) -> tuple[AnyArmProgress, Floats]:
        evidence = self.mixture.compute_two_sided_evidence(observed, levels)
        return self._pool_evidence(evidence[side]), max_over_time(
            evidence[flip_side(side)]
        ) / self.log_threshold

    def _pool_evidence(self, evidence: Floats) -> AnyArmProgress:
        by_arm = (max_over_time(evidence) - log(evidence.shape[-1])) / self.log_threshold
        if not self.mixture.family.is_multiplicative:
            return AnyArmProgress(by_arm.max(axis=-1), by_arm)
        return AnyArmProgress(
            max_over_time(compute_log_subset_mean(evidence)) / self.log_threshold, by_arm
        )

    def compute_progress(
        self, observed: Observations, levels: Mapping[Side, Any]
    ) -> dict[Side, Floats]:
        """For each side and each arm alone: its mean is on that side of that side's level."""
        evidence = self.mixture.compute_two_sided_evidence(observed, levels)
        return {side: max_over_time(evidence[side]) / self.log_threshold for side in SIDES}
