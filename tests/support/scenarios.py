"""Threshold tests with known means, for measuring sample sizes and error rates."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from murphy.procedures.interfaces import NONE, Procedure
from murphy.simulation.outcomes import compute_outcomes
from murphy.simulation.runs import RunResults
from murphy.stats.arrays import Floats
from tests.support.simulation import DelayFunction, create_procedure, simulate_runs


class Scenario(NamedTuple):
    outcome: Mapping[str, Any]
    threshold: float
    means: Sequence[float] | Floats
    of: str = "min"
    rule: str = "mixture"
    sampling: str = "murphy"
    delta: float = 0.05
    epsilon: float = 0.0
    delay: DelayFunction | None = None
    # From means and uniforms to outcomes, if not the family's own.
    source: Callable[[Floats, Floats], Floats] | None = None

    def build_procedure(self) -> Procedure:
        return create_procedure(
            {"type": "threshold", "of": self.of, "threshold": float(self.threshold)},
            len(self.means),
            outcome=self.outcome,
            delta=self.delta,
            epsilon=self.epsilon,
            sampling={"rule": self.sampling},
            stopping={"rule": self.rule},
        )

    def simulate_runs(
        self, runs: int, cap: int, seed: int = 1, procedure: Procedure | None = None
    ) -> RunResults:
        procedure = procedure or self.build_procedure()
        means = np.asarray(self.means, float)
        source = self.source or partial(compute_outcomes, procedure.hypotheses.family)
        return simulate_runs(
            procedure, lambda arms, noise: source(means[arms], noise), runs, seed, cap, self.delay
        )

    def compute_error_rates(self, results: RunResults) -> dict[str, float]:
        """The share of runs that gave each wrong verdict."""
        hypotheses, means = self.build_procedure().hypotheses, np.asarray(self.means, float)
        return {
            verdict: float(np.mean(results.verdict == index))
            for index, verdict in enumerate(hypotheses.verdicts)
            if hypotheses.is_wrong(means, verdict, NONE, {})
        }


def compute_revenue(means: Floats, uniforms: Floats, buyer_share: float = 0.05) -> Floats:
    """Mostly zeros, and with probability `buyer_share` a log-normal amount with σ = 1."""
    amounts = np.exp(ndtri(np.minimum(uniforms / buyer_share, 1 - 1e-16)) - 0.5)
    return np.where(uniforms < buyer_share, amounts * means / buyer_share, 0.0)
