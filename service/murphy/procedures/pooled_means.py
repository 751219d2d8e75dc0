"""Comparisons with no published allocation. They test pooled means, which must be constant."""

from dataclasses import dataclass
from math import log

import numpy as np

from murphy import log_messages
from murphy.errors import ValidationError
from murphy.procedures.cohorts import add_safety_rules
from murphy.procedures.comparison import (
    EXPECTED_EFFECT_SHARE,
    ComparisonHypotheses,
    ComparisonRule,
    Lifts,
)
from murphy.procedures.interfaces import Procedure, ProcedureState, Sampler
from murphy.procedures.samplers import WeightedSampler
from murphy.stats.arrays import Floats, flip_side
from murphy.stats.evidence import Mixture
from murphy.stats.families import Bernoulli, Gaussian
from murphy.stats.intervals import compute_arm_intervals
from murphy.stats.observations import Observations
from murphy.stats.stopping import MixtureRule

# The bet for an expected effect depends on the base rate, which the design does not give.
_BASE_RATES = (0.5, 0.1, 0.03, 0.01)


@dataclass(frozen=True)
class DeclaredSplitProcedure(Procedure):
    """The caller's own randomiser is declared to give the arms these shares."""

    split: Floats


class PooledMeansRule[H: ComparisonHypotheses](ComparisonRule[H]):
    def create_pair_mixture(self) -> Mixture:
        """Each of two arms covers about half of the gap between them."""
        hypotheses = self.hypotheses
        family, mixture = hypotheses.family, hypotheses.create_arm_mixture()
        if not hypotheses.effect:
            return mixture
        if not (family.is_bounded or isinstance(family, Gaussian)):
            raise ValidationError(
                "Remove expected_effect. When you assign, it needs a range or outcome.sigma.",
                ["stopping", "expected_effect"],
            )
        levels = _BASE_RATES if isinstance(family, Bernoulli) else _BASE_RATES[:1]
        gap = (hypotheses.effect + hypotheses.epsilon) / 2
        planned = [family.compute_optimal_bet(level, gap) or 0.0 for level in levels]
        mixture.bets = np.append(mixture.bets, planned)
        mixture.log_weights = np.append(
            mixture.log_weights + log(1 - EXPECTED_EFFECT_SHARE),
            np.full(len(levels), log(EXPECTED_EFFECT_SHARE / len(levels))),
        )
        return mixture

    def compute_lifts(self, state: ProcedureState, observed: Observations) -> Lifts:
        """Each bound fails with probability at most δ/2."""
        side, control = self.hypotheses.side, self.hypotheses.control
        test = MixtureRule(self.create_pair_mixture(), self.hypotheses.delta / 4)
        bounds = compute_arm_intervals(test, self.hypotheses.family, observed)
        lower, upper = (side * bounds[each][0] for each in (side, flip_side(side)))
        scores = np.where(observed.seen.n > 0, side * observed.seen.mean, np.nan)[0]
        return Lifts(scores - scores[control], lower - upper[control], upper - lower[control])

    def list_assumptions(self, observed: Observations) -> list[str]:
        is_guarded = self.hypotheses.design.is_guarded
        assigned = log_messages.COHORT_ASSIGNED if is_guarded else log_messages.CALLER_ASSIGNED
        return [*super().list_assumptions(observed), assigned]


def build_pooled_procedure[H: ComparisonHypotheses](
    rule: PooledMeansRule[H], adaptive: Sampler
) -> Procedure:
    """Where the caller assigns, only simulations use the sampler."""
    split = rule.hypotheses.split
    if rule.hypotheses.design.is_guarded:
        sampler = adaptive if split is None else WeightedSampler(split)
        return add_safety_rules(Procedure(sampler, rule))
    if split is None:
        return Procedure(WeightedSampler(np.ones(len(rule.hypotheses.arms))), rule)
    return DeclaredSplitProcedure(WeightedSampler(split), rule, split)
