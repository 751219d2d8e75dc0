import numpy as np
import pytest
from scipy import stats

from murphy.design import Outcome
from murphy.simulation import estimates, runs
from murphy.simulation.outcomes import compute_outcomes, compute_outcomes_with_sigma
from murphy.simulation.reporters import DelayedReporter, ImmediateReporter
from murphy.stats.evidence import Mixture
from murphy.stats.observations import compute_skip_cost
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, compute_stats
from tests.support.scenarios import Scenario, compute_revenue

QUANTILES = (np.arange(20_000) + 0.5) / 20_000


@pytest.mark.parametrize(
    ("name", "distribution"),
    [
        ("bernoulli", stats.bernoulli(0.3)),
        ("bounded", stats.bernoulli(0.3)),
        ("poisson", stats.poisson(0.3)),
        ("exponential", stats.expon(scale=0.3)),
        ("gaussian", stats.norm(0.3)),
        ("student", stats.norm(0.3)),
    ],
)
def test_simulated_outcomes_follow_their_family(name, distribution):
    values = compute_outcomes(Outcome(**OUTCOMES[name]).create_family(), 0.3, QUANTILES)
    np.testing.assert_allclose(np.sort(values), distribution.ppf(QUANTILES), atol=1e-9)


def test_revenue_is_mostly_zeros_with_the_given_mean():
    values = compute_revenue(3.0, QUANTILES)
    assert np.mean(values == 0) == 0.95
    assert values.mean() == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("batch", [1, 5])
def test_delayed_reports_match_a_recount(batch):
    rng = np.random.default_rng(1)
    arms, values = rng.integers(2, size=(4, 30)), rng.integers(6, size=(4, 30)).astype(float)
    positions = np.arange(1, 31)
    reporter = DelayedReporter(4, 2)
    for now in range(batch, 31, batch):
        new = np.s_[:, now - batch : now]
        reporter.add_assignments(
            range(now - batch + 1, now + 1), arms[new], values[new], values[new], 0
        )
        reporter.report_due(now)
        arrived = positions + values <= now
        pending = ~arrived & (positions <= now)
        observed = reporter.observed
        for actual, terms in [
            (observed.seen.total, values * arrived),
            (observed.prefix.total, values * arrived.cumprod(axis=-1)),
            (observed.open, pending),
            (observed.surcharge, pending * compute_skip_cost(positions)),
        ]:
            recount = np.einsum("rp,rpa->ra", terms, np.eye(2)[arms])
            np.testing.assert_allclose(actual, recount, atol=1e-9)
        if now == 15:
            reporter.retain_runs(np.array([1, 3]))
            arms, values = arms[[1, 3]], values[[1, 3]]


@pytest.mark.parametrize("name", ["student", "bounded"])
def test_a_given_sigma_is_the_standard_deviation_of_the_outcomes(name):
    values = compute_outcomes_with_sigma(
        Outcome(**OUTCOMES[name]).create_family(), 0.2, 0.3, QUANTILES
    )
    assert (values.mean(), values.std()) == pytest.approx((0.3, 0.2), rel=1e-3)


def test_batches_add_up_to_the_moments_of_their_values():
    rng, reporter = np.random.default_rng(1), ImmediateReporter(3, 2)
    arms, values = rng.integers(2, size=(3, 40)), 1e6 + rng.exponential(size=(3, 40))
    for part in np.split(np.arange(40), [1, 3, 20]):
        reporter.add_outcomes(arms[:, part], values[:, part])
    for run, arm in np.ndindex(3, 2):
        expected = compute_stats(values[run, arms[run] == arm])
        np.testing.assert_allclose(
            reporter.observed.seen.select_at((run, arm)), expected, rtol=1e-6
        )


@pytest.mark.parametrize("name", OUTCOMES)
def test_cached_evidence_equals_recomputed_evidence(name):
    family, rng, reporter = (
        Outcome(**OUTCOMES[name]).create_family(),
        np.random.default_rng(1),
        ImmediateReporter(60, 4),
    )
    mixture = Mixture(family, 0.4)
    for count in range(60, 30, -1):
        values = compute_outcomes(family, 0.6, rng.random((count, 1)))
        reporter.add_outcomes(rng.integers(4, size=(count, 1)), values)
        seen = reporter.observed.seen
        for side in (-1, 1):
            cached, fresh = (
                mixture.compute_log_evidence(each, 0.4, side)
                for each in (seen, SufficientStats(*seen))
            )
            np.testing.assert_allclose(cached, fresh, atol=1e-12)
        reporter.retain_runs(np.arange(1, count))


def test_runs_do_not_depend_on_their_blocks(monkeypatch):
    scenario = Scenario(OUTCOMES["bernoulli"], 0.5, [0.1, 0.6], delay=lambda values: 4 * values)
    together = scenario.simulate_runs(20, 200)
    monkeypatch.setattr(runs, "_MAX_CELLS", 14)
    np.testing.assert_array_equal(scenario.simulate_runs(20, 200).counts, together.counts)


def test_a_quantile_is_unknown_once_a_run_was_cut_short_below_it():
    sizes = np.arange(1.0, 101)
    actual = estimates.summarize_sizes(sizes, sizes == 70)
    assert (actual["mean"], actual["median"], actual["p90"]) == (None, 50, None)
    assert sum(each["share"] for each in actual["histogram"]) == pytest.approx(0.99)


def test_the_error_rates_interval_is_exact():
    for wrong in (0, 3, 50):
        exact = stats.binomtest(wrong, 50).proportion_ci()
        assert estimates.compute_share_interval(wrong, wrong, 50) == pytest.approx(list(exact))
