"""Comparisons that the caller assigns. Arms are compared within periods, never on pooled means.

Given a period's counts, its outcomes are scored as if drawn with the shares that the arms had.
"""

from dataclasses import dataclass

import numpy as np

from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import ProcedureState
from murphy.stats.arrays import Floats
from murphy.stats.sufficient_stats import SufficientStats


@dataclass(frozen=True)
class PeriodProcedure(AllocationProcedure):
    def upgrade_state(self, earlier: ProcedureState) -> ProcedureState:
        return self.create_state(1)

    def score_period(
        self, state: ProcedureState, parameters: ProcedureState, stats: SufficientStats
    ) -> Floats:
        """`parameters` were fixed before the period began. `stats` is by arm.

        A period whose arms may be from different times scores nothing.
        """
        arms = np.flatnonzero(stats.n * ("is_unmatched" not in parameters))
        parameters = self.rule.scorer.anchor_opening(state, parameters, stats)
        parameters = parameters | {"probabilities": compute_shares(stats)}
        return self.rule.scorer.score_outcomes(parameters, 0 * arms, arms, stats.select_at(arms))


def compute_shares(stats: SufficientStats) -> Floats:
    return stats.n[np.newaxis] / max(stats.n.sum(), 1)
