"""The steps of the proofs for periods, the opening and lifts, by exact enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from murphy.procedures.periods import compute_shares
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats
from tests.support.simulation import create_procedure

QUESTION = {"type": "beats_control", "control": "0"}


def enumerate_first_period(counts, rates):
    """The probability, state and observations of each result."""
    procedure = create_procedure(QUESTION, 2, assigned_by="caller")
    n = np.array(counts, float)
    for successes in product(*(range(count + 1) for count in counts)):
        total = np.array(successes, float)
        stats = SufficientStats(n, total, total * (1 - total / n), np.zeros(2))
        state = procedure.create_state(1) | {"opening_probabilities": compute_shares(stats)}
        parameters = procedure.sampler.get_parameters(state)
        state["scores"] = procedure.score_period(state, parameters, stats)
        observed = Observations.from_stats(stats.select_at(np.newaxis))
        yield binom.pmf(successes, counts, rates).prod(), procedure.rule, state, observed


def compute_mean_evidence(counts, rates):
    return sum(
        probability * np.exp(rule.scorer.compute_log_evidence(state, observed)[0][0, 0, 1])
        for probability, rule, state, observed in enumerate_first_period(counts, rates)
    )


@pytest.mark.parametrize("counts", [(10, 10), (18, 3)])
def test_a_period_has_mean_evidence_at_most_1_for_equal_arms(counts):
    for rate in (0.03, 0.5, 0.9):
        assert 0.1 < compute_mean_evidence(counts, [rate, rate]) <= 1 + 1e-9
    assert compute_mean_evidence(counts, [0.2, 0.7]) > 1.3


def test_lift_bounds_hold_and_clear_zero_exactly_at_the_verdict():
    miss_rates, verdict_count = np.zeros(2), 0
    for probability, rule, state, observed in enumerate_first_period((20, 20), [0.2, 0.7]):
        _, lower, upper = (each[1] for each in rule.compute_lifts(state, observed))
        miss_rates += probability * np.array([lower > 0.5, upper < 0.5])
        has_won = rule.evaluate_evidence(state, observed).verdict.item() == 0
        assert has_won == (lower > 0)
        verdict_count += has_won
    assert verdict_count
    assert (miss_rates <= 0.05).all()
