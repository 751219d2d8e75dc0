from math import comb, exp, log, pi

import numpy as np
import pytest
from scipy.special import lambertw

from benchmarks.baselines import build_benchmark_procedure
from murphy.stats.arrays import BELOW
from murphy.stats.published_rules import calibrate_threshold
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, build_observations
from tests.support.scenarios import Scenario


def test_calibration_has_its_known_value():
    assert calibrate_threshold(log(20)) == pytest.approx(11.790, abs=5e-4)


@pytest.mark.parametrize("x", [0.001, 1, 300])
def test_calibration_matches_lambert_w(x):
    def invert_h(y):
        return -lambertw(-exp(-y), -1).real

    assert calibrate_threshold(x) == pytest.approx(
        2 * invert_h(1 + (invert_h(1 + x) + log(pi**2 / 6)) / 2)
    )


def compute_penalized_glr(n, mean):
    return n * mean**2 / 2 - 3 * log(1 + log(n))


@pytest.mark.parametrize(
    ("rule", "share"),
    [
        ("box", compute_penalized_glr(30, -1) / calibrate_threshold(log(3 * 20))),
        (
            "glrt",
            (compute_penalized_glr(30, -1) + compute_penalized_glr(20, -1))
            / (3 * calibrate_threshold(log(20) / 3)),
        ),
        (
            "aggregate",
            compute_penalized_glr(50, -1) / calibrate_threshold(log(3 * comb(3, 2) * 20)),
        ),
    ],
)
def test_rules_follow_their_formulas(rule, share):
    procedure = Scenario(OUTCOMES["gaussian"], 0, [0, 0, 0], rule=rule).build_procedure()
    observed = build_observations(
        SufficientStats(20, -20), SufficientStats(40, 40), SufficientStats(30, -30)
    )
    assert procedure.rule.test.evaluate_any(observed, 0, BELOW).pooled == pytest.approx([share])
    unsettled = observed._replace(prefix=SufficientStats.zeros(1, 3))
    assert procedure.rule.test.evaluate_any(unsettled, 0, BELOW).pooled == [0]


def test_the_constants_exceed_those_of_a_peeling_bound():
    """For any r in (1, 3/2], slices of N with ratio r give 2r·ln(1 + ln N) + this threshold."""
    ratios = 1 + np.geomspace(1e-4, 0.5, 1000)
    for x in np.geomspace(1e-3, 1e4, 200):
        peeling = ratios * (x + log(pi**2 / 6) - 2 * np.log(np.log(ratios)))
        assert peeling.min() <= calibrate_threshold(x)


def test_the_benchmark_baseline_subtracts_ln_ln_n():
    scenario = Scenario(OUTCOMES["gaussian"], 0, [0], rule="aggregate")
    baseline, observed = (
        build_benchmark_procedure(scenario),
        build_observations(SufficientStats(20, -20)),
    )
    progress = baseline.rule.evaluate_evidence(baseline.create_state(1), observed).progress
    assert progress == pytest.approx([(10 - log(log(20))) / 11.790], rel=1e-4)
