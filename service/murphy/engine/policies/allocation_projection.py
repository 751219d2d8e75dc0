"""Projecting a comparison whose rule reads scores as well as the sufficient statistics."""

from functools import cached_property

import numpy as np

from murphy.engine.projection import StatsProjection
from murphy.engine.state import LiveTest
from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import ProcedureState
from murphy.stats.arrays import Floats
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats


class AllocationProjection(StatsProjection):
    """All future outcomes are drawn from the current allocation, and scored under it."""

    def __init__(
        self, test: LiveTest, observed: Observations, procedure: AllocationProcedure
    ) -> None:
        super().__init__(test, observed, procedure.rule, test.state.procedure)
        self._scorer = procedure.rule.scorer
        self._parameters = procedure.sampler.get_parameters(self.state)

    def predict_shares(self, means: Floats) -> Floats:
        return self.state["probabilities"]

    def score_outcomes(self, stats: SufficientStats) -> Floats:
        rows, arms = cells = np.nonzero(stats.n)
        parameters = self._parameters | {"probabilities": self.shares}
        return self._scorer.score_outcomes(parameters, rows, arms, stats.select_at(cells))

    @cached_property
    def past_scores(self) -> Floats:
        return self.state["prefix_scores" if self.uses_prefix else "scores"]

    @cached_property
    def _scores_per_outcome(self) -> Floats:
        """At the sample means. Scoring is slow with many arms, but linear in the counts."""
        return (
            self.score_outcomes(self.build_stats(self.size * self.shares, self.means)) / self.size
        )

    def project_state(self, counts: Floats, means: Floats, lost: Floats) -> ProcedureState:
        if means is self.means:
            added = counts.sum() * self._scores_per_outcome
        else:
            added = self.score_outcomes(self.build_stats(counts, means))
        state = self.state | {"scores": self.past_scores + added}
        if lost.any():
            growth = 1 + lost.sum() / self.observed.lost.sum()
            state["lost_scores"] = growth * state["lost_scores"]
        return state
