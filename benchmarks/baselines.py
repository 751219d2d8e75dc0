"""The published rules in the strongest reading of Kaufmann, Koolen and Garivier's slides.

The slides subtract ln ln N from the statistic, where the service's rules subtract 3·ln(1 + ln N).
They do not give T, so it is the paper's. The declared variance is trusted, as in the slides.
"""

import numpy as np

from murphy.procedures.interfaces import Procedure
from murphy.procedures.registry import build_procedure
from murphy.stats.arrays import Floats
from tests.support.scenarios import Scenario


def compute_slides_penalty(counts: Floats) -> Floats:
    """ln ln N, and 0 for N ≤ 2, where ln ln N is negative or undefined."""
    return np.log(np.log(np.maximum(counts, np.e)))


def build_benchmark_procedure(scenario: Scenario) -> Procedure:
    """The service's own procedure for the rule `mixture`, and otherwise the baseline."""
    procedure = scenario.build_procedure()
    if scenario.rule == "mixture":
        return procedure
    # Version 1 does not require a variance check to agree.
    baseline = build_procedure(procedure.design, 1)
    baseline.rule.test = procedure.rule.test
    baseline.rule.test.family = baseline.hypotheses.family
    baseline.rule.test.compute_penalty = compute_slides_penalty
    return baseline
