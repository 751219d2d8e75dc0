from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats

from murphy.procedures.interfaces import NONE
from murphy.simulation.outcomes import compute_outcomes
from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.observations import SKIP_BUDGET
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, build_observations, compute_stats
from tests.support.scenarios import Scenario

EMPTY = SufficientStats(0, 0)


def evaluate_and_check(outcome, threshold, observed, of="min"):
    """Evaluate and draw, and check that the confidence sequence agrees with the verdict."""
    procedure = Scenario(outcome, threshold, observed.open[0], of=of).build_procedure()
    state = procedure.create_state(1)
    evaluation = procedure.rule.evaluate_evidence(state, observed)
    procedure.sampler.draw_arms(state, observed, Streams.from_seed(1), range(1, 3))
    intervals = procedure.rule.compute_intervals(state, observed)
    assert 0 <= evaluation.progress[0] <= 1
    assert (intervals.lower <= intervals.upper).all()
    low, high = intervals.overall
    assert evaluation.verdict[0] == (0 if high <= threshold else 1 if low >= threshold else NONE)
    return intervals, evaluation.verdict[0]


@pytest.mark.parametrize("name", OUTCOMES)
def test_an_empty_arm_may_lie_anywhere(name):
    family = Scenario(OUTCOMES[name], 0.5, [0]).build_procedure().hypotheses.family
    intervals, _ = evaluate_and_check(OUTCOMES[name], 0.5, build_observations(EMPTY, EMPTY))
    assert intervals.overall == (family.low, family.high)
    assert (intervals.lower[0], intervals.upper[0]) == (family.low, family.high)
    assert intervals.level == 0.9


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("of", ["min", "max"])
def test_all_zeros_and_all_ones_stay_inside_their_intervals(name, of):
    for n in (1, 40, 1e12):
        intervals, _ = evaluate_and_check(
            OUTCOMES[name],
            0.5,
            build_observations(SufficientStats(n, 0), SufficientStats(n, n), EMPTY),
            of,
        )
        assert intervals.lower[0] <= 0 <= intervals.upper[0]
        assert intervals.lower[1] <= 1 <= intervals.upper[1]


@pytest.mark.parametrize("name", ["gaussian", "student", "bounded", "poisson", "exponential"])
def test_extreme_scales_and_offsets(name):
    locations_and_scales = [
        (1e15, 1),
        (1e15, 1e14),
        (1e-15, 1e-16),
        (-1e15, 1e3),
        (0, 1e15),
        (0, 1e-15),
    ]
    for (mean, sd), n in product(locations_and_scales, (2, 1e4, 1e12)):
        if mean <= 0 and name in ("poisson", "exponential"):
            continue
        outcome = OUTCOMES[name] | {
            "gaussian": {"sigma": sd},
            "bounded": {"low": mean - 4 * sd, "high": mean + 4 * sd},
        }.get(name, {})
        intervals, verdict = evaluate_and_check(
            outcome, mean, build_observations(SufficientStats(n, n * mean, n * sd**2))
        )
        assert intervals.lower[0] <= mean <= intervals.upper[0]
        assert verdict == NONE


def test_a_huge_offset_only_moves_the_interval():
    def compute_bounds(offset):
        observed = build_observations(SufficientStats(100, 100 * offset, 99))
        return (
            np.array(evaluate_and_check(OUTCOMES["gaussian"], offset, observed)[0].overall) - offset
        )

    np.testing.assert_allclose(compute_bounds(1e11), compute_bounds(0), rtol=0.01)


@pytest.mark.parametrize("name", ["gaussian", "student"])
def test_rounding_in_a_huge_sum_is_not_evidence(name):
    mean = 1e15 + 37
    runs = Scenario(OUTCOMES[name], mean, [mean]).simulate_runs(40, 300)
    assert np.mean(runs.verdict != NONE) <= 0.1


def test_the_bound_is_where_the_likelihood_ratio_crosses():
    procedure = Scenario(OUTCOMES["gaussian"], 0, [0]).build_procedure()
    mixture = procedure.rule.mixture_test.mixture

    def compute_excess(level):
        ratios = stats.norm.pdf(0.7, level + mixture.bets, 0.2) / stats.norm.pdf(0.7, level, 0.2)
        return np.exp(mixture.log_weights) @ ratios * 0.05 * (1 - SKIP_BUDGET) - 1

    lower = optimize.brentq(compute_excess, -1, 0.7)
    intervals, _ = evaluate_and_check(
        OUTCOMES["gaussian"], 0, build_observations(SufficientStats(25, 25 * 0.7, 0.24))
    )
    assert intervals.overall == pytest.approx((lower, 1.4 - lower))


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("of", ["min", "max"])
def test_the_verdict_changes_exactly_at_the_ends_of_the_interval(name, of):
    family = Scenario(OUTCOMES[name], 0.5, [0]).build_procedure().hypotheses.family
    noise = np.random.default_rng(1).random((3, 1000))
    values = compute_outcomes(family, np.array([[0.4], [0.42], [0.45]]), noise)
    observed = build_observations(*np.transpose(compute_stats(values)))
    low, high = evaluate_and_check(OUTCOMES[name], 0.5, observed, of)[0].overall
    for threshold, verdict in [
        (low - 1e-3, 1),
        (low + 1e-3, NONE),
        (high - 1e-3, NONE),
        (high + 1e-3, 0),
    ]:
        assert evaluate_and_check(OUTCOMES[name], threshold, observed, of)[1] == verdict


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("arms", [4, 2100])
def test_every_bound_is_rejected_and_tight(name, arms):
    """Few arms share one evaluation, and many go in chunks. The check takes one level at a time."""
    procedure = Scenario(OUTCOMES[name], 0.5, [0] * arms).build_procedure()
    rule, random = procedure.rule.mixture_test, np.random.default_rng(arms)
    sizes = np.resize([3, 40, 12, 500], arms)
    values = [
        compute_outcomes(procedure.hypotheses.family, np.full(n, 0.4), random.random(n))
        for n in sizes
    ]
    pending = np.resize([0.0, 2, 0], (1, arms))
    before = (
        each[: len(each) // 2] if n else each for each, n in zip(values, *pending, strict=True)
    )
    observed = build_observations(*map(compute_stats, values))._replace(
        prefix=build_observations(*map(compute_stats, before)).seen,
        open=pending,
        surcharge=pending * 9,
    )
    intervals = procedure.rule.compute_intervals(procedure.create_state(1), observed)
    for arm, side in product(range(arms - 4, arms), (ABOVE, BELOW)):
        end = (intervals.lower if side == ABOVE else intervals.upper)[arm]
        if end in (procedure.hypotheses.family.low, procedure.hypotheses.family.high):
            assert sizes[arm] <= 40 or name == "student"
            continue
        at_end, inside = (
            rule.mixture.compute_evidence_by_time(observed, level, side)[..., arm].max()
            for level in (end, end + side * 1e-4 * max(end, 1))
        )
        assert at_end >= rule.log_threshold > inside
