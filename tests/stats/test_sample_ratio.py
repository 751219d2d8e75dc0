import numpy as np
import pytest
from scipy.stats import multinomial

from murphy.stats.sample_ratio import compute_srm_scores, find_mismatched_arm

SHARES = np.array([0.6, 0.3, 0.1])


def test_every_bet_has_expectation_one_when_the_shares_hold():
    outcomes = np.array([(a, b, 6 - a - b) for a in range(7) for b in range(7 - a)], float)
    wealth = np.exp([compute_srm_scores(counts, SHARES) for counts in outcomes])
    assert np.tensordot(multinomial.pmf(outcomes, 6, SHARES), wealth, 1) == pytest.approx(1)


def test_the_mismatched_arm_is_identified():
    assert find_mismatched_arm(compute_srm_scores(np.array([6030.0, 2980, 990]), SHARES)) is None
    assert find_mismatched_arm(compute_srm_scores(np.array([6000.0, 3000, 700]), SHARES)) == 2
