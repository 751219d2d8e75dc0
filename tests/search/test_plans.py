from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import exp, log, sqrt

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom

from murphy.search.costs import compute_min_run_cost
from murphy.search.model import Order
from murphy.search.plans import (
    build_kl_plan,
    build_sample_plans,
    build_sensitivity_plan,
    compute_kl_quantile,
    compute_sensitivities,
    compute_theorem_sample_size,
)
from murphy.search.strategies.expected_cost import compute_expected_cost
from tests.search.brute_force import compute_max_total_cost, compute_optimum, evaluate_strategy
from tests.search.generators import KINDS, build_and, build_or, build_structure, generate_structures

REFERENCE_STRUCTURE = build_structure(
    build_or(build_and(0, 1, cost=1), build_or(2, 3, cost=2)), [0.6, 0.7, 0.3, 0.5], [1, 2, 2, 3]
)


def test_plans_match_the_reference_values():
    plans = build_sample_plans(REFERENCE_STRUCTURE, 11, 0.55, 0.05)
    assert plans["theorem"] == {"per_experiment": 64_963, "total": 259_852}
    per_experiment = dict.fromkeys(REFERENCE_STRUCTURE.ids, 2_291)
    assert plans["tight"] == {"per_experiment": per_experiment, "total": 9_164, "method": "kl"}


@pytest.mark.parametrize(
    ("n", "total"), [(3, 103_410), (5, 529_835), (6, 947_058), (8, 2_362_712), (10, 4_793_180)]
)
def test_theorem_totals_match_the_reference_values(n, total):
    assert n * compute_theorem_sample_size(n, 11, 0.55, 0.05) == total


@pytest.mark.parametrize(("n", "samples"), [(4, 5_656), (10, 9_306)])
def test_kl_plan_with_zero_min_run_cost(n, samples):
    structure = build_structure(build_or(*range(n)), [0.5] * n, [0] * (n - 1) + [1])
    assert build_kl_plan(structure, 1, 0.05, 0.05) == [samples] * n


def test_a_huge_sample_size_is_exact():
    ln_4 = 2 * sum(Fraction(1, k * 2**k) for k in range(1, 800))
    assert compute_theorem_sample_size(1, 1, 1e-100, 0.5) == int(2 * 10**200 * ln_4) + 1


def test_subnormal_epsilon_and_delta_give_integer_sizes():
    plans = build_sample_plans(REFERENCE_STRUCTURE, 11, 5e-324, 5e-324)
    assert 10**600 < plans["tight"]["total"] < plans["theorem"]["total"]


def test_nothing_unknown_needs_no_samples():
    plans = build_sample_plans(replace(REFERENCE_STRUCTURE, unknown=()), 11, 0.55, 0.05)
    assert plans["theorem"]["per_experiment"] == plans["tight"]["total"] == 0


@pytest.mark.parametrize("n", range(4, 11))
def test_the_tight_plan_needs_a_tenth_of_the_samples_even_at_the_widest_range(n):
    structure = build_structure(
        build_or(0, build_and(*range(1, n))), [0.5] * n, [0] * (n - 1) + [1]
    )
    plans = build_sample_plans(structure, 1, 0.05, 0.05)
    assert 10 * plans["tight"]["total"] <= plans["theorem"]["total"]


@pytest.mark.parametrize("kind", KINDS)
def test_min_run_cost_and_sensitivities_hold_at_every_corner(kind):
    for structure in generate_structures(kind, 6, sizes=(3, 4)):
        n = len(structure.ids)
        corners = np.array(list(product([0.0, 1.0], repeat=n)))
        assert (
            compute_min_run_cost(structure)
            <= min(compute_optimum(structure, p) for p in corners) + 1e-9
        )
        forward, backward = Order(tuple(range(n))), Order(tuple(reversed(range(n))))
        gaps = [
            evaluate_strategy(structure, forward, p) - evaluate_strategy(structure, backward, p)
            for p in corners
        ]
        for i, weight in enumerate(
            compute_sensitivities(structure, compute_max_total_cost(structure))
        ):
            assert abs(np.diff(np.reshape(gaps, [2] * n), axis=i)).max() <= weight + 1e-9


def enumerate_estimates(p, sizes):
    """All the estimates that samples of these sizes can give, and their exact probabilities."""
    counts = np.array(list(product(*(range(size + 1) for size in sizes))))
    return counts / sizes, binom.pmf(counts, sizes, p).prod(axis=1)


TRUE_PROBABILITIES = [(0.5, 0.5), (0.02, 0.9), (0.3, 0.999)]


@pytest.mark.parametrize(("p", "size"), list(product(TRUE_PROBABILITIES, [1, 7, 60])))
def test_kl_plan_tail_bounds_hold(p, size):
    p = np.array(p)
    estimates, probabilities = enumerate_estimates(p, [size, size])
    kl = (rel_entr(estimates, p) + rel_entr(1 - estimates, 1 - p)).sum(axis=1)
    structure = build_structure(build_or(build_and(0, 1), 2), [*p, 0], [0, 0, 1])
    rows = np.column_stack([estimates, np.zeros(len(kl))])
    errors = compute_expected_cost(structure, Order((0, 1, 2)), rows) - (1 - p.prod())
    assert (abs(errors) <= np.sqrt(abs(kl) / 2) + 1e-9).all()
    for delta in (0.5, 0.05, 1e-4):
        assert probabilities[size * kl > compute_kl_quantile(2, delta)].sum() <= delta / 2
        assert probabilities[errors > sqrt(log(2 / delta) / (2 * size))].sum() <= delta / 2


@pytest.mark.parametrize("p", TRUE_PROBABILITIES)
def test_sensitivity_plan_tail_bound_holds(p):
    structure = build_structure(build_or(0, 1), p, [1, 3])
    estimates, probabilities = enumerate_estimates(
        p, build_sensitivity_plan(structure, 4, 0.5, 0.1)
    )
    assert probabilities[abs(estimates - p) @ [3, 1] > 0.5].sum() <= 0.1


def test_kl_quantile_is_conservative_for_a_tiny_delta():
    x = compute_kl_quantile(2, 1e-301) - 2 * log(2)
    assert exp(log(1 + x) - x + 301 * log(10)) <= 0.5
