"""Whole tests at the boundary, each beside a broken rule that the same check must catch."""

from copy import replace

import numpy as np
import pytest

from murphy.procedures.interfaces import NONE
from murphy.procedures.threshold import ThresholdRule
from murphy.stats.families import Student
from murphy.stats.observations import Observations
from tests.stats.support import OUTCOMES
from tests.support.scenarios import Scenario, compute_revenue

# A large δ leaves the rule little slack, so a small bug shows in few runs.
DELTA = 0.2
RUNS = 400
MAX_ERROR_RATE = DELTA + 2 * (DELTA * (1 - DELTA) / RUNS) ** 0.5


class ArrivalOrderRule(ThresholdRule):
    def evaluate_evidence(self, state, observed):
        return super().evaluate_evidence(state, Observations.from_stats(observed.seen))


def build_boundary_scenario(name, arms, **options):
    return Scenario(OUTCOMES[name], 0.3, [0.3] * arms, delta=DELTA, **options)


def measure_error_rate(scenario, cap, procedure=None):
    return max(
        scenario.compute_error_rates(
            scenario.simulate_runs(RUNS, cap, procedure=procedure)
        ).values()
    )


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize(("arms", "of"), [(1, "min"), (3, "min"), (3, "max")])
def test_error_at_the_boundary(name, arms, of):
    scenario = build_boundary_scenario(name, arms, of=of)
    lowered = scenario.build_procedure()
    test, is_bounded = lowered.rule.test, lowered.hypotheses.family.is_bounded
    # The checks of an unbounded family wait for up to 60 outcomes, and leave the rule more slack.
    test.log_threshold, cap = (test.log_threshold / 8, 120) if is_bounded else (-1.0, 800)
    assert (
        measure_error_rate(scenario, cap)
        <= MAX_ERROR_RATE
        < measure_error_rate(scenario, cap, lowered)
    )


@pytest.mark.parametrize("rule", ["box", "glrt", "aggregate"])
def test_error_of_the_published_rules(rule):
    assert (
        measure_error_rate(build_boundary_scenario("bernoulli", 3, rule=rule), 120)
        <= MAX_ERROR_RATE
    )
    runs = Scenario(OUTCOMES["bernoulli"], 0.5, [0.1, 0.6], rule=rule).simulate_runs(50, 1000)
    assert (runs.verdict == 0).all()


def delay_low_values(values):
    return 60.0 * (values <= 0.3)


def withhold_lowest_values(values):
    return np.where(values <= 0.1, np.inf, 0)


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("delay", [delay_low_values, withhold_lowest_values])
def test_late_outcomes_mislead_only_arrival_order(name, delay):
    scenario = build_boundary_scenario(name, 2, delay=delay)
    procedure = scenario.build_procedure()
    broken = replace(procedure, rule=ArrivalOrderRule(procedure.hypotheses))
    assert (
        measure_error_rate(scenario, 120)
        <= MAX_ERROR_RATE
        < measure_error_rate(scenario, 120, broken)
    )


@pytest.mark.parametrize("name", OUTCOMES)
def test_an_unreported_assignment_does_not_block_the_verdict(name):
    delays = iter([np.inf])
    scenario = Scenario(
        OUTCOMES[name], 0.6, [0.1, 0.8], delay=lambda x: np.full_like(x, next(delays, 0))
    )
    assert np.mean(scenario.simulate_runs(40, 600).verdict == 0) >= 0.9


def test_zero_inflated_revenue_is_ignored_until_approximately_normal():
    scenario = Scenario(OUTCOMES["student"], 1.0, [1.0], delta=DELTA, source=compute_revenue)
    unguarded = scenario.build_procedure()
    unguarded.rule.test.mixture.family = family = Student()
    family.is_unreliable = lambda summary, side: None
    assert (
        measure_error_rate(scenario, 2000)
        <= MAX_ERROR_RATE
        < measure_error_rate(scenario, 100, unguarded)
    )


def test_a_named_arm_is_rarely_on_the_wrong_side():
    runs = Scenario(OUTCOMES["gaussian"], 0, [0, 0, 0, 0, -0.7], delta=DELTA).simulate_runs(
        RUNS, 200
    )
    assert np.mean((runs.answer != NONE) & (runs.answer != 4)) <= MAX_ERROR_RATE
    assert np.mean(runs.answer == 4) > 0.1


@pytest.mark.parametrize("mean", [-0.3, 0.0, 0.3])
def test_a_tolerance_ends_every_test_and_keeps_the_bound(mean):
    scenario = Scenario(OUTCOMES["gaussian"], 0, [mean, 1], delta=DELTA, epsilon=0.3)
    runs = scenario.simulate_runs(RUNS, 1000)
    assert (runs.verdict != NONE).all()
    assert sum(scenario.compute_error_rates(runs).values()) <= MAX_ERROR_RATE
