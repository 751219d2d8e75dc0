from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from murphy.stats import oracles, separation
from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson, Student
from murphy.stats.oracles import (
    compute_sample_size_bound,
    solve_maximin_oracle,
    solve_threshold_oracle,
)
from murphy.stats.separation import compute_divergences

NORMAL = Gaussian(1.0)


def build_levels(threshold, epsilon=0.0):
    return {BELOW: threshold + epsilon, ABOVE: threshold - epsilon}


def build_flat_groups(arms):
    return [[arm] for arm in range(arms)]


@pytest.mark.parametrize(
    ("family", "distribution", "mean", "level"),
    [
        (Bernoulli(), stats.bernoulli, 0.2, 0.5),
        (Bernoulli(), stats.bernoulli, 1.0, 0.5),
        (Bounded(2, 6), lambda mean: stats.bernoulli((mean - 2) / 4), 3, 5),
        (Poisson(), stats.poisson, 3, 2),
        (Exponential(), lambda mean: stats.expon(scale=mean), 3, 2),
        (Gaussian(2), lambda mean: stats.norm(mean, 2), 1, 4),
        (Student(), stats.norm, 1, 4),
    ],
)
def test_divergences_are_expected_log_likelihood_ratios(family, distribution, mean, level):
    true, other = distribution(mean), distribution(level)
    log_density = "logpmf" if hasattr(true, "pmf") else "logpdf"
    expected = -true.entropy() - true.expect(getattr(other, log_density))
    assert compute_divergences(family, [mean], level) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("means", "bound"),
    [(np.linspace(-1, 1, 10), 5), (np.linspace(0.5, 1, 5), 56), ([-0.1, 0.05, 0.1, 0.2], 530)],
)
def test_known_lower_bounds(means, bound):
    time, _ = solve_threshold_oracle(NORMAL, means, build_levels(0), BELOW)
    assert round(compute_sample_size_bound(time, 0.05)) == bound


@pytest.mark.parametrize("side", [BELOW, ABOVE])
@pytest.mark.parametrize(
    ("means", "epsilon", "time", "weights"),
    [
        ([-2, -1, 1], 0, 0.5, [1, 0, 0]),
        ([-1, -1, 1], 0, 2, [0.5, 0.5, 0]),
        ([1, 2], 0, 2.5, [0.8, 0.2]),
        # Both verdicts are correct in these two, and a different one is cheaper in each.
        ([0, 1], 1, 2, [1, 0]),
        ([0.5, 2], 1, 10 / 9, [0.8, 0.2]),
    ],
)
def test_threshold_closed_forms(side, means, epsilon, time, weights):
    actual = solve_threshold_oracle(NORMAL, -side * np.array(means), build_levels(0, epsilon), side)
    assert actual[0] == pytest.approx(time)
    assert actual[1] == pytest.approx(weights)


def test_no_oracle_where_no_test_ends_or_none_is_needed():
    assert solve_threshold_oracle(NORMAL, [0, 1], build_levels(0), BELOW) is None
    assert solve_maximin_oracle(Bernoulli(), build_flat_groups(3), [1, 1, 0], 0) is None
    assert solve_maximin_oracle(Bernoulli(), build_flat_groups(2), [1, 0], 1) is None
    assert solve_maximin_oracle(NORMAL, [[0, 1]], [1, 0], 0) is None


def test_the_bound_allows_for_two_correct_verdicts():
    time, _ = solve_threshold_oracle(NORMAL, [0], build_levels(0, 0.1), BELOW)
    fixed_size_test = (stats.norm.isf(0.05) / 0.1) ** 2
    assert (
        0
        < compute_sample_size_bound(time, 0.05, 2)
        < fixed_size_test
        < compute_sample_size_bound(time, 0.05)
    )


@pytest.mark.parametrize(("rivals", "gap", "epsilon"), [(1, 1, 0), (9, 1e-4, 0), (999, 0, 0.1)])
def test_equal_rivals_follow_the_square_root_rule(rivals, gap, epsilon):
    time, weights = solve_maximin_oracle(
        NORMAL, build_flat_groups(rivals + 1), [gap] + [0] * rivals, epsilon
    )
    assert time == pytest.approx(2 * ((1 + rivals**0.5) / (gap + epsilon)) ** 2, rel=1e-5)
    assert weights[0] == pytest.approx(1 / (1 + rivals**0.5), rel=1e-2)


def test_published_best_arm_weights():
    # Garivier and Kaufmann (2016), Optimal Best Arm Identification with Fixed Confidence.
    _, weights = solve_maximin_oracle(Bernoulli(), build_flat_groups(4), [0.5, 0.45, 0.43, 0.4], 0)
    assert weights == pytest.approx([0.417, 0.390, 0.136, 0.057], abs=1e-3)


def compute_alternative_divergences(family, groups, means, epsilon, side, move):
    """Rows of divergences to alternatives, on a grid, in which a rival beats `move` by ε."""
    rows = []
    grid = np.linspace(1e-9, 1 - epsilon - 1e-9, 250) + (epsilon if side == BELOW else 0)
    for leaf, rival in product(groups[move], groups[:move] + groups[move + 1 :]):
        row = np.zeros((len(grid), len(means)))
        for arm in [leaf, *rival]:
            level, pushed = (grid, -side) if arm == leaf else (grid + side * epsilon, side)
            row[:, arm] = compute_divergences(family, means[arm], level) * (
                pushed * (level - means[arm]) > 0
            )
        rows.append(row)
    return np.concatenate(rows)


@pytest.mark.parametrize(
    ("family", "means", "epsilon", "side"),
    [
        (Bernoulli(), [0.6, 0.7, 0.9, 0.3, 0.35, 0.2, 0.8], 0, ABOVE),
        (Bernoulli(), [1, 1, 1, 0, 1, 0, 0], 0, ABOVE),
        (Bernoulli(), [0, 0, 0, 0, 1, 0, 0], 0.2, ABOVE),
        (Bernoulli(), [0, 0, 0.1, 0, 1, 0, 0.1], 0.2, BELOW),
        (Poisson(), [0.3, 0.4, 0, 0.35, 0.5, 0.7, 0.1], 0.15, BELOW),
        (Exponential(), [0.6, 0.7, 0.9, 0.3, 0.35, 0.55, 0.8], 0.1, ABOVE),
        # The second-best move is the cheapest to prove.
        (NORMAL, [0.6, 0.6, 0.6, 0.59, 0.95, 0.3, 0.4], 0.2, ABOVE),
    ],
)
def test_trees_against_a_linear_programme(family, means, epsilon, side):
    groups = [[0, 1, 2], [3, 4], [5, 6]]
    alternatives = [
        compute_alternative_divergences(family, groups, means, epsilon, side, move)
        for move in range(3)
    ]
    solved = [linprog(np.ones(7), -rows, -np.ones(len(rows))) for rows in alternatives]
    time, weights = solve_maximin_oracle(family, groups, means, epsilon, side)
    assert time == pytest.approx(min(each.fun for each in solved if each.success), rel=2e-3)
    assert max((rows @ weights).min() for rows in alternatives) * time == pytest.approx(1, rel=2e-3)


def test_large_problems_are_underestimated(monkeypatch):
    means = np.random.default_rng(1).uniform(0.4, 0.6, 400)
    wide = (NORMAL, [list(range(200)), *build_flat_groups(400)[200:]], np.sort(means)[::-1], 0)
    many_correct = (NORMAL, np.arange(400).reshape(-1, 4).tolist(), means, 0.2)
    monkeypatch.setattr(oracles, "_MAX_WORK", 0)
    approximate = [solve_maximin_oracle(*problem)[0] for problem in (wide, many_correct)]
    monkeypatch.setattr(oracles, "_MAX_WORK", np.inf)
    monkeypatch.setattr(separation, "_MAX_PAIRS", np.inf)
    for time, problem in zip(approximate, (wide, many_correct), strict=True):
        assert 0.8 < time / solve_maximin_oracle(*problem)[0] < 1 + 1e-5
