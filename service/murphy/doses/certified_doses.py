"""Certified doses: those whose toxicity is shown to be under the target.

Doses are certified from the lowest up, stopping at the first gap. A wrong set must then include
the lowest dose that is not under the target, so one test's error bound covers them all.
"""

from math import log

from murphy.stats.arrays import BELOW, Array, Bools
from murphy.stats.evidence import Mixture
from murphy.stats.families import Bernoulli
from murphy.stats.sufficient_stats import SufficientStats


def find_certified(n: Array, y: Array, target: float, delta: float) -> Bools:
    """Whether each dose alone is shown, now, to be under the target.

    `n` and `y` must both count every patient whose toxicity is unknown. The evidence is then at
    most that of the full data, which by Ville's inequality ever reaches 1/δ with probability ≤ δ.
    """
    evidence = Mixture(Bernoulli(), target).compute_log_evidence(
        SufficientStats(n, y), target, BELOW
    )
    return evidence >= -log(delta)
