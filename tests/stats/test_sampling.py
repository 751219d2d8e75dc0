import numpy as np
import pytest
from scipy import stats

from murphy.stats import sampling
from murphy.stats.sampling import Posterior
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, build_observations
from tests.support.scenarios import Scenario

DRAWS = range(1, 40_001)


def count_draws(sampler, gap, weight, active=None):
    posterior = Posterior(np.array([gap], float), np.array([weight], float))
    active = np.array([active or [True] * len(gap)])
    return np.bincount(
        sampler(posterior, active, Streams.from_seed(1), DRAWS)[0], minlength=len(gap)
    )


def draw_unconditionally(gap, weight):
    return np.random.default_rng(1).normal(gap, np.power(weight, -0.5), (400_000, len(gap)))


def have_same_distribution(counts, samples):
    chosen = np.bincount(samples.argmin(axis=-1), minlength=len(counts))
    return stats.chi2_contingency([counts, chosen]).pvalue > 0.001


@pytest.mark.parametrize(
    ("gap", "weight"),
    [
        ([0.5, 0.2, 1.0, 0.3], [4, 50, 3, 9]),
        ([-0.3, 0.1, -0.2], [9, 1, 30]),
        ([0, 0, 0], [1, 4, 9]),
    ],
)
def test_murphy_matches_rejection_sampling(gap, weight):
    samples = draw_unconditionally(gap, weight)
    assert have_same_distribution(
        count_draws(sampling.sample_murphy, gap, weight), samples[samples.min(axis=-1) < 0]
    )


def test_thompson_is_the_draw_without_the_condition():
    posterior = [0.5, 0.2, 1.0, 0.3], [4, 50, 3, 9]
    assert have_same_distribution(
        count_draws(sampling.sample_thompson, *posterior), draw_unconditionally(*posterior)
    )
    assert not have_same_distribution(
        count_draws(sampling.sample_murphy, *posterior), draw_unconditionally(*posterior)
    )


def test_murphy_stays_exact_when_every_probability_underflows():
    gap = np.array([100.01, 100.0, 100.02])
    assert not stats.norm.cdf(-gap).any()
    odds = np.exp((gap[1] ** 2 - gap**2) / 2) / gap  # Mills' ratio
    counts = count_draws(sampling.sample_murphy, gap, [1, 1, 1])
    assert stats.chisquare(counts, odds / odds.sum() * len(DRAWS)).pvalue > 0.001


@pytest.mark.parametrize("sampler", [sampling.sample_murphy, sampling.sample_thompson])
def test_finished_arms_are_not_drawn(sampler):
    counts = count_draws(sampler, [-5, 1, -5, 1], [1] * 4, [False, True, False, True])
    assert (counts > 0).tolist() == [False, True, False, True]


def test_lcb_spreads_a_batch_away_from_open_assignments():
    posterior = Posterior(np.zeros((1, 3)), np.ones((1, 3)))
    chosen = sampling.sample_lcb(
        posterior, np.ones((1, 3), bool), np.array([[4.0, 0, 0]]), 0.05, 11
    )
    assert np.bincount(chosen[0]).tolist() == [1, 5, 5]


@pytest.mark.parametrize("rule", ["murphy", "thompson", "lcb", "uniform"])
def test_draws_continue_after_every_arm_has_finished(rule):
    procedure = Scenario(OUTCOMES["gaussian"], 0, [1, 1], sampling=rule).build_procedure()
    state, observed = (
        procedure.create_state(1),
        build_observations(SufficientStats(50, 50), SufficientStats(50, 50)),
    )
    procedure.rule.evaluate_evidence(state, observed)
    assert state["finished"].all()
    assert set(
        procedure.sampler.draw_arms(state, observed, Streams.from_seed(1), range(1, 50))[0]
    ) == {0, 1}


def test_streams_are_distinct_and_uniform_over_many_runs():
    numbers = Streams.from_seed(7, 10_000).draw_uniforms(range(1, 6), 4)
    assert np.unique(numbers).size == numbers.size
    assert stats.kstest(numbers.ravel(), "uniform").pvalue > 0.001
    neighbours = np.hstack([numbers[1:], numbers[:-1]]).reshape(9999, -1)
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(40)).max() < 0.05


def test_a_draw_depends_only_on_seed_run_and_position():
    whole = Streams.from_seed(7, 100).draw_uniforms(range(1, 10), 3)
    part = Streams.from_seed(7, 50).select_at(np.array([41, 0])).draw_uniforms(range(4, 6), 3)
    np.testing.assert_array_equal(part, whole[[41, 0], 3:5])
    assert not np.isin(Streams.from_seed(8, 100).draw_uniforms(range(1, 10), 3), whole).any()


@pytest.mark.parametrize("centre", [-0.5, 0, 2])
def test_a_large_batch_draws_as_single_requests_do(centre):
    random, streams = np.random.default_rng(1), Streams.from_seed(1)
    posterior = Posterior(random.normal(centre, 0.3, (1, 300)), random.uniform(3, 60, (1, 300)))
    active = random.random((1, 300)) < 0.9
    one_by_one = [
        sampling.sample_murphy(posterior, active, streams, range(n, n + 1)).item()
        for n in range(400)
    ]
    assert sampling.sample_murphy(posterior, active, streams, range(400))[0].tolist() == one_by_one


def test_a_uniform_depends_only_on_its_index():
    streams = Streams.from_seed(1)
    every = streams.draw_uniforms(range(100), 5)
    for start, stop in [(0, 1), (30, 32), (31, 33), (64, 96)]:
        some = streams.draw_uniforms(range(start, stop), 3)
        np.testing.assert_array_equal(some, every[:, start:stop, :3])
        some[:] = 0
        assert streams.draw_uniforms(range(start, stop), 3).all()
