"""An anytime-valid test for sample ratio mismatch (SRM): do arms get their stated shares?"""

from math import log

import numpy as np

from murphy.stats.arrays import ABOVE, BELOW, Floats, log_sum_exp
from murphy.stats.families import Bernoulli
from murphy.stats.stopping import compute_log_threshold
from murphy.stats.sufficient_stats import SufficientStats

FALSE_ALARM_RATE = 0.001

_BETS = np.tile(2.0 ** -np.arange(8.0), 2)[:, np.newaxis]
_SIDES = np.repeat([ABOVE, BELOW], 8).astype(float)[:, np.newaxis]
_LOG_THRESHOLD = compute_log_threshold(FALSE_ALARM_RATE)


def compute_srm_scores(counts: Floats, shares: Floats) -> Floats:
    """Log wealth from betting that each arm gets more, or less, than its share.

    Scores of different allocations add. The shape is (bets, arms).
    """
    return Bernoulli().compute_log_wealth(
        SufficientStats(counts.sum(), counts), shares, _SIDES, _BETS
    )


def compute_srm_log_evidence(scores: Floats) -> float:
    """The log of the mean wealth, which is a martingale if the shares hold."""
    return float(log_sum_exp(scores.ravel())) - log(scores.size)


def is_below_alarm(scores: Floats) -> bool:
    """A cheap check: no bet's wealth has reached the threshold, so neither has their mean."""
    return bool(scores.max() < _LOG_THRESHOLD)


def find_mismatched_arm(scores: Floats) -> int | None:
    if compute_srm_log_evidence(scores) < _LOG_THRESHOLD:
        return None
    return int(scores.max(axis=0).argmax())
