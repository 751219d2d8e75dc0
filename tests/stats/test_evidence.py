"""Each step of the proof, against enumeration or quadrature."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import integrate, stats

from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.evidence import Mixture
from murphy.stats.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson, Student
from murphy.stats.observations import SKIP_BUDGET, Observations, compute_skip_cost
from murphy.stats.stopping import compute_log_subset_mean
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import build_observations, compute_stats

parametrize_sides = pytest.mark.parametrize("side", [BELOW, ABOVE])
LEVEL = 0.3


def compute_total_distribution(family, n, mean):
    """Values of the sum of n outcomes, and the log of each one's mass or quadrature weight."""
    match family:
        case Bernoulli():
            totals = np.arange(n + 1.0)
            return totals, stats.binom.logpmf(totals, n, mean)
        case Poisson():
            totals = np.arange(4000.0)
            return totals, stats.poisson.logpmf(totals, n * mean)
        case Exponential():
            logs, step = np.linspace(-30, 9, 4000, retstep=True)
            totals = np.exp(logs)
            return totals, stats.gamma.logpdf(totals, n, scale=mean) + logs + np.log(step)
    totals, step = np.linspace(-150, 150, 4000, retstep=True)
    return totals, stats.norm.logpdf(totals, n * mean, family.sigma * n**0.5) + np.log(step)


@parametrize_sides
@pytest.mark.parametrize("n", [1, 6])
@pytest.mark.parametrize("family", [Bernoulli(), Poisson(), Exponential(), Gaussian(2.0)], ids=type)
@pytest.mark.parametrize("options", [{}, {"epsilon": 0.05, "expected_effect": 0.1}], ids=len)
def test_expected_evidence_is_one_at_the_level_and_less_inside_the_null(family, n, side, options):
    def compute_log_expectation(mean):
        totals, log_mass = compute_total_distribution(family, n, mean)
        summary = SufficientStats(np.full_like(totals, n), totals)
        evidence = Mixture(family, LEVEL, **options).compute_log_evidence(summary, LEVEL, side)
        return np.logaddexp.reduce(evidence + log_mass)

    assert compute_log_expectation(LEVEL) == pytest.approx(0, abs=1e-7)
    assert (
        compute_log_expectation(LEVEL - side * 0.1)
        < 0
        < compute_log_expectation(LEVEL + side * 0.1)
    )


@parametrize_sides
@pytest.mark.parametrize(
    ("values", "probabilities"),
    [([-2, 3], [0.9, 0.1]), ([-2, 0.5, 3], [0.2, 0.5, 0.3]), ([0, 1, 2], [0.6, 0.3, 0.1])],
)
def test_expected_bounded_evidence_is_at_most_one(values, probabilities, side):
    paths = np.array(list(product(range(len(values)), repeat=6)))
    summary, mass = (
        compute_stats(np.take(values, paths)),
        np.take(probabilities, paths).prod(axis=-1),
    )
    mean = np.dot(values, probabilities)

    def compute_expectation(level):
        return (
            np.exp(Mixture(Bounded(-2, 3), level).compute_log_evidence(summary, level, side)) @ mass
        )

    assert (
        compute_expectation(mean + side * 0.2)
        < compute_expectation(mean)
        <= 1 + 1e-12
        < compute_expectation(mean - side * 0.2)
    )


@parametrize_sides
@pytest.mark.parametrize("bet", [0.01, 0.75, 3.0])
def test_bounded_wealth_is_below_the_exact_product_and_equal_on_two_values(bet, side):
    rng = np.random.default_rng(1)
    worst_value, level = (-2 if side == ABOVE else 3), 0.4

    def compute_bound_and_exact(values):
        returns = (values - worst_value) / (level - worst_value) - 1
        exact = np.log1p(-np.expm1(-bet) * returns).sum(axis=-1)
        return Bounded(-2, 3).compute_log_wealth(compute_stats(values), level, side, bet), exact

    bound, exact = compute_bound_and_exact(
        5 * rng.beta(*rng.uniform(0.1, 4, (2, 2000, 1)), (2000, 12)) - 2
    )
    assert (bound <= exact + 1e-10).all()
    other = rng.uniform(-2, 3, (200, 1))
    bound, exact = compute_bound_and_exact(
        np.where(rng.random((200, 12)) < 0.5, worst_value, other)
    )
    np.testing.assert_allclose(bound, exact, atol=1e-10)


@parametrize_sides
@pytest.mark.parametrize("n", [2, 5, 40])
@pytest.mark.parametrize("bet", [0.05, 0.75, 3.0])
def test_t_wealth_is_just_below_the_exact_likelihood_ratio(n, bet, side):
    radii, step = np.linspace(1e-9, 40, 20_000, retstep=True)
    values = np.random.default_rng(n).normal(np.linspace(-3, 3, 9)[:, np.newaxis], 2, (9, n))
    u = side * (values - LEVEL).sum(axis=-1) / np.linalg.norm(values - LEVEL, axis=-1)
    integrand = np.exp(bet * np.outer(u, radii) - n * bet**2 / 2 + stats.chi.logpdf(radii, n))
    exact = np.log(integrate.simpson(integrand, dx=step))
    bound = Student().compute_log_wealth(compute_stats(values), LEVEL, side, bet)
    assert (bound <= exact + 1e-9).all()
    assert (bound >= exact - bet**2 / 4).all()


@parametrize_sides
@pytest.mark.parametrize("n", [3, 20])
def test_expected_t_evidence_is_at_most_one(n, side):
    angles, step = np.linspace(-np.pi / 2, np.pi / 2, 2001, retstep=True)
    t = np.tan(angles[1:-1])
    summary = SufficientStats(np.full_like(t, n), t * n**0.5, np.full_like(t, n - 1), 0 * t)
    mass = stats.t.pdf(t, n - 1) * (1 + t**2) * step

    def compute_expectation(level):
        return np.exp(Mixture(Student(), 0).compute_log_evidence(summary, level, side)) @ mass

    assert (
        compute_expectation(side * 0.3)
        < compute_expectation(0)
        <= 1
        < compute_expectation(-side * 0.3)
    )


@pytest.mark.parametrize("arms", [1, 2, 7])
@pytest.mark.parametrize("spread", [0.0, 1.0, 300.0])
def test_subset_mean_matches_brute_force(arms, spread):
    logs = np.random.default_rng(arms).normal(0, spread, arms)
    logs[0] = abs(logs[0])
    terms = [
        sum(subset) + np.log(rho**size * (1 - rho) ** (arms - size) / (1 - (1 - rho) ** arms) / 2)
        for rho in (1 / (2 * arms), 1 / 2)
        for size in range(1, arms + 1)
        for subset in combinations(logs, size)
    ]
    assert compute_log_subset_mean(logs) == pytest.approx(np.logaddexp.reduce(terms), abs=1e-9)


def test_skip_probabilities_sum_to_the_budget():
    probabilities = np.exp(-compute_skip_cost(np.arange(1, 1_000_000)))
    assert 0.9999 * SKIP_BUDGET < probabilities.sum() <= SKIP_BUDGET


@parametrize_sides
@pytest.mark.parametrize("family", [Bernoulli(), Bounded(0, 1)], ids=type)
def test_selectively_withheld_outcomes_add_no_evidence(family, side):
    """Whatever is open, pooled evidence stays below the skipping mixture, whose mean is 1."""
    arm_indices = np.array([0, 1, 0, 0, 1, 1, 0])
    paths = np.array(list(product([0.0, 1.0], repeat=len(arm_indices))))
    costs = compute_skip_cost(np.arange(1, len(arm_indices) + 1))
    membership = np.eye(2)[arm_indices]
    mixture = Mixture(family, LEVEL)

    def compute_path_stats(included):
        n = np.tile(included @ membership, (len(paths), 1))
        ones = (paths * included) @ membership
        return SufficientStats(n, ones, ones * (n - ones) / np.maximum(n, 1), 0 * n)

    skipping, best_now = 0.0, -np.inf
    for hidden in paths:
        seen, prefix = compute_path_stats(1 - hidden), compute_path_stats(np.cumprod(1 - hidden))
        probability = np.where(hidden, np.exp(-costs), -np.expm1(-costs)).prod()
        skipping += probability * np.exp(
            compute_log_subset_mean(mixture.compute_log_evidence(seen, LEVEL, side))
        )
        open_, surcharge = (
            np.tile(x @ membership, (len(paths), 1)) for x in (hidden, hidden * costs)
        )
        by_time = mixture.compute_evidence_by_time(
            Observations(seen, prefix, open_, surcharge, 0 * open_, 0 * open_), LEVEL, side
        )
        best_now = np.maximum(best_now, compute_log_subset_mean(by_time[0]))

    mass = np.where(paths, LEVEL, 1 - LEVEL).prod(axis=-1)
    assert skipping @ mass == pytest.approx(1)
    assert ((1 - SKIP_BUDGET) * np.exp(best_now) <= skipping).all()


def test_an_open_assignment_after_large_totals_is_charged_by_its_index_in_the_arm():
    totals = build_observations(SufficientStats(1e6, 1e4, 1e6))
    second_position_open = totals._replace(open=np.ones((1, 1)), surcharge=compute_skip_cost(2))
    now, before = Mixture(Student(), 0).compute_evidence_by_time(second_position_open, 0, ABOVE)
    assert before - now == pytest.approx(compute_skip_cost(1e6 + 1))


@pytest.mark.parametrize("side", [ABOVE, BELOW])
@pytest.mark.parametrize(
    ("family", "distribution"),
    [
        (Bernoulli(), stats.bernoulli(LEVEL)),
        (Bounded(0, 1), stats.beta(LEVEL, 1 - LEVEL)),
        (Poisson(), stats.poisson(LEVEL)),
        (Exponential(), stats.expon(scale=LEVEL)),
        (Gaussian(2), stats.norm(LEVEL, 2)),
    ],
)
def test_selectively_lost_outcomes_add_at_most_the_skip_budget(family, distribution, side):
    """For each bet, E max(factor, factor when lost) − E factor is at most the position's share."""
    values, cost = (
        distribution.ppf((np.arange(20_000) + 0.5) / 20_000),
        compute_skip_cost(np.ones((1, 1))),
    )
    lost = Observations.zeros(1, 1)._replace(lost=np.ones((1, 1)), lost_surcharge=cost)
    for bet in (0.01, 0.3, 2.0):
        mixture = Mixture(family, LEVEL)
        mixture.bets, mixture.log_weights = np.array([bet]), np.zeros(1)
        floor = np.exp(mixture.compute_evidence_by_time(lost, LEVEL, side).item())
        factors = np.exp(
            mixture.compute_log_evidence(SufficientStats(np.ones_like(values), values), LEVEL, side)
        )
        assert np.maximum(floor - factors, 0).mean() <= np.exp(-cost.item()) <= floor + 1e-12
